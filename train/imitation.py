"""The warm start: learning what the planner would do, from views scattered through many worlds.

Nothing is flown. In a flight, one frame is much like the last, and carrying on is nearly always right, so a
network learns to trust its velocity over its eyes. Scattered views are all different, and many are on a
collision course.
"""

from dataclasses import dataclass, field

from torch import Tensor
from torch.nn import functional as F

import numpy as np
import torch
from icarus_mj.env import EnvConfig
from icarus_mj.episodes import generate
from icarus_mj.rendering.renderer import Renderer
from icarus_mj.scene.corridor import MAX_GEOMS
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks import navigate
from randomization.streams import episode_keys
from train.scatter import scatter
from icarus_mj.planning.planner import Advice, Planner
from icarus_mj.policy.actor import split_cells
from icarus_mj.policy.heads import Mixture, Steering, cell_rays
from icarus_mj.rendering import nearness

POOL = 256  # layouts at a time, and so views in a lesson
VIEWS_OF_A_LAYOUT = 256
MAX_REGRET_M = 3.0  # any crash is as bad as another


@dataclass
class ImitationConfig:
    share: float = field(default=0.7, metadata={"min": 0, "max": 1})  # of `steps`; 0 is PPO from scratch
    learning_rate: float = field(default=1e-2, metadata={"above": 0})
    temperature_m: float = field(default=0.1, metadata={"above": 0})  # regret that divides a label by e
    regret_weight: float = field(default=3.0, metadata={"min": 0})
    nearness_weight: float = field(default=10.0, metadata={"min": 0})


class Teacher:
    """Makes lessons. It asks the planner about four directions in each cell of the image."""

    def __init__(self, cfg: ImitationConfig, env: EnvConfig, radius: float, head: Steering) -> None:
        self._cfg, self._env, self._radius, self._head = cfg, env, radius, head
        self._worlds = Worlds(POOL, MAX_GEOMS)
        self._renderer = Renderer(self._worlds, env.looks, "train")
        self._planner = Planner(self._worlds, radius, env.task.cruise_m_s)
        self._layouts = np.full(POOL, -1)
        rays = split_cells(cell_rays(env.camera, nearness.CELL).permute(2, 0, 1)).permute(1, 2, 0)
        self._offsets = (rays[0] - head.rays[0])[:, 1:]  # (4, 2), the same in every cell
        self._directions = F.normalize(rays, dim=2).transpose(0, 1).flatten(0, 1)

    def lesson(self, number: int) -> dict[str, Tensor]:
        """A view in each world of the pool, with new looks, and its labels. It depends on `number` alone."""
        ids, env = np.arange(POOL), self._env
        layouts = (number + ids) // VIEWS_OF_A_LAYOUT  # staggered, so that a few are replaced each time
        new = np.flatnonzero(layouts != self._layouts)
        self._worlds.put(new, generate(env.world, episode_keys(env.seed, "train/pool", new, layouts[new])))
        self._layouts = layouts

        keys = episode_keys(env.seed, "train/lesson", ids, number)
        pos, quat, vel_w, rate_b, command = scatter(self._worlds, keys, self._radius, env.task.cruise_m_s)
        self._renderer.dress(ids, keys)
        frames = self._renderer.draw(env.camera, ids, pos, quat, segmentation=False)
        known = (np.hstack([pos, quat, vel_w, rate_b]), self._worlds.goal, command[:, : len(self._head.log_std)])
        return {
            "image": torch.from_numpy(frames.rgb),
            "state": navigate.state(*map(torch.from_numpy, known)).float(),
            "nearness": split_cells(torch.from_numpy(nearness.nearness(frames.depth))),
            **self._labels(self._planner.advise(self._directions, pos, quat, vel_w)),
        }

    def _labels(self, advice: Advice) -> dict[str, Tensor]:
        """For each cell (N, K): how likely it is the best, what it would cost, and how to fly through it."""
        regret, speed, yaw_rate = (x.unflatten(1, (len(self._offsets), -1)) for x in advice)
        logits = (-regret / self._cfg.temperature_m).clamp(min=-60.0)  # denormal numbers are slow
        values = self._head.values_for(logits.softmax(1).mT @ self._offsets, speed.mean(1), yaw_rate.mean(1))
        best = logits.flatten(1).softmax(1).view_as(logits).sum(1)
        return {"best": best, "regret": regret.clamp(max=MAX_REGRET_M).mean(1), "values": values}


def imitation_loss(cfg: ImitationConfig, policy: Mixture, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    weights = policy.log_weights.exp()
    cross_entropy = -(batch["best"] * policy.log_weights).sum(1).mean()
    # Cross-entropy finds the likeliest best cell. Where the image leaves doubt, this term prefers a safe one.
    regret = (weights * batch["regret"]).sum(1).mean()
    relevance = (weights.detach() + batch["best"]) / 2
    values = (relevance * (policy.means - batch["values"]).square().sum(2)).sum(1).mean()
    parts = {"cross_entropy": cross_entropy, "regret": regret, "values": values}
    return cross_entropy + cfg.regret_weight * regret + 0.5 * values, parts
