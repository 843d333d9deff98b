"""The warm start: the policy flies, and learns what the planner would have done there (DAgger)."""

from dataclasses import dataclass, field

from torch import Tensor
from torch.nn import functional as F

from icarus_mj.env import Env
from icarus_mj.planning.planner import Planner
from icarus_mj.policy.actor import split_cells
from icarus_mj.policy.heads import Mixture, Steering, cell_rays
from icarus_mj.rendering import nearness

MAX_REGRET_M = 3.0  # any crash is as bad as another


@dataclass
class ImitationConfig:
    share: float = field(default=0.7, metadata={"min": 0, "max": 1})  # of `steps`; 0 is PPO from scratch
    learning_rate: float = field(default=1e-2, metadata={"above": 0})
    epochs: int = field(default=2, metadata={"min": 1})
    minibatch: int = field(default=256, metadata={"min": 2})
    temperature_m: float = field(default=0.1, metadata={"above": 0})  # regret that divides a label by e
    regret_weight: float = field(default=3.0, metadata={"min": 0})
    # A sample is drawn in proportion to this plus the policy's own regret there: most frames are easy.
    base_priority_m: float = field(default=0.05, metadata={"above": 0})
    nearness_weight: float = field(default=10.0, metadata={"min": 0})


class Teacher:
    """Asks the planner about four directions in each cell of the image."""

    def __init__(self, cfg: ImitationConfig, env: Env, head: Steering) -> None:
        self._cfg, self._planner, self._head = cfg, Planner(env), head
        rays = split_cells(cell_rays(env.cfg.camera, nearness.CELL).permute(2, 0, 1)).permute(1, 2, 0)
        self._offsets = (rays[0] - head.rays[0])[:, 1:]  # (4, 2), the same in every cell
        self._directions = F.normalize(rays, dim=2).transpose(0, 1).flatten(0, 1)

    def labels(self, policy: Mixture) -> dict[str, Tensor]:
        """For each cell (N, K): how likely it is the best, what it would cost, and how to fly through it."""
        regret, speed, yaw_rate = (x.unflatten(1, (len(self._offsets), -1)) for x in self._planner.advise(self._directions))
        logits = -regret / self._cfg.temperature_m
        within = logits.softmax(1)
        values = self._head.values_for(within.mT @ self._offsets, speed.mean(1), yaw_rate.mean(1))
        best = logits.flatten(1).softmax(1).view_as(logits).sum(1)
        regret = regret.clamp(max=MAX_REGRET_M).mean(1)
        avoidable = (policy.log_weights.exp() * regret).sum(1) - regret.amin(1)
        return {"best": best, "regret": regret, "values": values, "priority": self._cfg.base_priority_m + avoidable}


def imitation_loss(cfg: ImitationConfig, policy: Mixture, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    weights = policy.log_weights.exp()
    cross_entropy = -(batch["best"] * policy.log_weights).sum(1).mean()
    # Cross-entropy finds the likeliest best cell. Where the image leaves doubt, this term prefers a safe one.
    regret = (weights * batch["regret"]).sum(1).mean()
    relevance = (weights.detach() + batch["best"]) / 2
    values = (relevance * (policy.means - batch["values"]).square().sum(2)).sum(1).mean()
    parts = {"cross_entropy": cross_entropy, "regret": regret, "values": values}
    return cross_entropy + cfg.regret_weight * regret + 0.5 * values, parts
