"""The planner as a teacher of navigation, where the policy flies and elsewhere.

In flight, carrying on is nearly always right, so a network learns to trust its velocity over its eyes. Half of
the views are therefore moved onto collision courses. Each has looks of its own.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from icarus_mj import ranks
from icarus_mj.env import Step
from icarus_mj.env_config import EnvConfig
from icarus_mj.physics.config import FleetConfig
from icarus_mj.planning.planner import Advice, Planner
from icarus_mj.policy.actor import Actor, Output
from icarus_mj.policy.cells import PARTS, CellActor, rounded, split_cells
from icarus_mj.policy.config import CELL
from icarus_mj.policy.heads import Steering, cell_rays, to_body
from icarus_mj.policy.mirror import mirror_cells, mirror_state, mirror_values
from icarus_mj.rendering import nearness
from icarus_mj.tasks.observations import Sensed, state
from randomization.streams import Keys, fork
from train import shards
from train.imitation import Teacher
from train.method_config import STEERING_HZ, ImitationConfig
from train.scatter import Array, scatter
from train.sight import chunks

MAX_REGRET_M = 3.0  # any crash is as bad as another


class PlannerTeacher(Teacher):
    """Keeps vehicles flying under the policy, and asks the planner about four directions in each image cell."""

    def __init__(self, cfg: ImitationConfig, run: EnvConfig, actor: Actor) -> None:
        assert isinstance(actor, CellActor) and isinstance(actor.head, Steering)
        super().__init__(run, cfg.plain_share, control_hz=STEERING_HZ, physics_hz=FleetConfig.physics_hz)
        self._cfg, self._actor, self._head, self._held = cfg, actor, actor.head, run.control_hz / STEERING_HZ
        self._planner = Planner(self.env.worlds, self.env.fleet.airframe.radius, cfg.speed_m_s, cfg.open_speed_m_s)
        rays = split_cells(cell_rays(run.camera, nearness.CELL).permute(2, 0, 1)).permute(1, 2, 0).to(self.env.device)
        self._offsets = (rays - self._head.rays[:, None])[..., 1:]  # (cells, 4, 2)
        self._directions = to_body(rays, run.camera).transpose(0, 1).flatten(0, 1)
        self._before = self._motions()  # a step ago

    @torch.no_grad()
    def collect(self, update: int, views: int) -> tuple[dict[str, Tensor], list[Step]]:
        """At least so many labelled views, each also mirrored; and the steps that were flown for them."""
        env, actor = self.env, self._actor
        rounds, lessons, flown = math.ceil(views / (2 * self.vehicles)), [], []
        for number in range(update * rounds, (update + 1) * rounds):
            keys, now = self._keys(number), self._motions()
            motions = np.concatenate([now, np.where(env.steps[:, None] > 0, self._before, now)])
            here = self._lessons(keys, motions)
            elsewhere = scatter(env.worlds, keys, env.fleet.airframe.radius, motions)
            lessons += here + self._lessons(fork(keys, "elsewhere"), elsewhere)
            seen, known, self._before = here[0]["seen"], here[0]["state"], now
            flown.append(env.step(self._head.likeliest_action(actor(seen, known).policy, known, self._held)))
        samples = {name: torch.cat([lesson.pop(name) for lesson in lessons]) for name in list(lessons[0])}
        actor.normalizer.update(samples["state"])
        return samples, flown

    def loss(self, output: Output, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        policy, weights = output.policy, output.policy.log_weights.exp()
        cross_entropy = -(batch["best"] * policy.log_weights).sum(1).mean()
        # Cross-entropy finds the likeliest best cell. Where the image leaves doubt, this term prefers a safe one.
        regret = (weights * batch["regret"]).sum(1).mean()
        relevance = (weights.detach() + batch["best"]) / 2
        values = (relevance * (policy.means - batch["values"]).square().sum(2)).sum(1).mean()
        parts = {"cross_entropy": cross_entropy, "regret": regret, "values": values}
        return cross_entropy + self._cfg.regret_weight * regret + 0.5 * values, parts

    def state_dict(self) -> dict[str, Any]:
        return {"shards": shards.gathered_state(self.env, before=torch.from_numpy(self._before))}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        if len(state["shards"]) == ranks.count():  # or else every episode has just begun
            self._before = state["shards"][ranks.rank()]["before"].numpy()

    def _motions(self) -> Array:
        """(3, N, 13), each as `Fleet.estimate`: the truth, the estimate, and the camera's as it takes its image."""
        fleet = self.env.fleet
        parts = (fleet.motion, fleet.estimate, fleet.camera_motion)
        return np.stack(np.split(torch.cat([torch.as_tensor(part) for part in parts], 1).cpu().numpy(), 3, 1))

    def _lessons(self, keys: Keys, motions: Array) -> list[dict[str, Tensor]]:
        """A labelled view of each world, and its mirror image. `motions` are those of now, then of a step ago."""
        truth, estimate, camera, _, estimate_before, camera_before = motions
        self._dress(keys)
        known, (image, depth) = self.env.sensed(), self._view(camera)
        views = [image, now := self._state(known, estimate)]
        if self._actor.parallax:
            views += [self._view(camera_before, 1, 1 / STEERING_HZ)[0], self._state(known, estimate_before)]
        plain, *flipped = map(torch.cat, zip(*(self._seen(*chunk) for chunk in chunks(*views)), strict=True))
        pos, quat, vel_w = (np.ascontiguousarray(part) for part in np.split(truth[:, :10], [3, 7], axis=1))
        lesson = {"seen": plain, "state": now, "nearness": split_cells(torch.as_tensor(nearness.nearness(depth)))}
        lesson |= self._labels(self._planner.advise(self._directions, pos, quat, vel_w))
        return [lesson, *(_mirrored(lesson, self._run.camera.width // CELL) | {"seen": each} for each in flipped)]

    def _seen(self, image: Tensor, known: Tensor, *earlier: Tensor) -> list[Tensor]:
        """What the actor sees of an image after an earlier one; and of their mirror images, if it learns from those."""
        actor, parallax = self._actor, self._actor.parallax
        shifts = parallax.compare(parallax.key(image, known), parallax.key(*earlier)) if parallax else None
        return [rounded(actor.beside_edges(image, shifts, flip)) for flip in (False, True)[: 1 + actor.mirrors]]

    def _state(self, known: Sensed, estimate: Array) -> Tensor:
        moved = Sensed(torch.as_tensor(estimate).to(known.pos), known.imu, known.last_action, known.goal, known.gates)
        return state(moved, self._run.task).float()

    def _labels(self, advice: Advice) -> dict[str, Tensor]:
        """For each cell (N, K): how likely it is the best, what it would cost, and how to fly through it."""
        regret, speed, yaw_rate = (x.to(self.env.device).unflatten(1, (PARTS**2, -1)) for x in advice)
        logits = (-regret / self._cfg.temperature_m).clamp(min=-60.0)  # denormal numbers are slow
        offset = (logits.softmax(1).transpose(0, 2).mT @ self._offsets).transpose(0, 1)
        values = self._head.values_for(offset, speed.mean(1), yaw_rate.mean(1))
        best = logits.flatten(1).softmax(1).view_as(logits).sum(1)
        return {"best": best, "regret": regret.clamp(max=MAX_REGRET_M).mean(1), "values": values}


def _mirrored(lesson: dict[str, Tensor], columns: int) -> dict[str, Tensor]:
    cells = {name: mirror_cells(lesson[name], columns) for name in ("nearness", "best", "regret")}
    return {
        **cells,
        "nearness": cells["nearness"].unflatten(2, (-1, PARTS)).flip(3).flatten(2),
        "state": mirror_state(lesson["state"]),
        "values": mirror_values(lesson["values"], columns),
    }
