"""The planner as a teacher of navigation, where the policy flies and elsewhere.

In flight, carrying on is nearly always right, so a network learns to trust its velocity over its eyes. Half of
the views are therefore moved onto collision courses. Each has looks of its own.
"""

import math

import numpy as np
import torch
from torch import Tensor

from icarus_mj.env import EnvConfig, Step
from icarus_mj.physics.fleet import FleetConfig
from icarus_mj.planning.planner import Advice, Planner
from icarus_mj.policy.actor import Actor, Output
from icarus_mj.policy.cells import PARTS, split_cells
from icarus_mj.policy.heads import CELL, Steering, cell_rays, to_body
from icarus_mj.policy.mirror import mirror_cells, mirror_state, mirror_values
from icarus_mj.rendering import nearness
from icarus_mj.tasks.observations import Sensed, state
from randomization.streams import Keys, fork
from train.imitation import ImitationConfig, Teacher
from train.scatter import Array, scatter

CONTROL_HZ = 5  # of the flights. Views closer in time would be too much alike.
MAX_REGRET_M = 3.0  # any crash is as bad as another


class PlannerTeacher(Teacher):
    """Keeps vehicles flying under the policy, and asks the planner about four directions in each image cell."""

    def __init__(self, cfg: ImitationConfig, run: EnvConfig, actor: Actor) -> None:
        assert isinstance(actor.head, Steering)
        super().__init__(run, control_hz=CONTROL_HZ, physics_hz=FleetConfig.physics_hz)
        self._cfg, self._actor, self._head = cfg, actor, actor.head
        self._planner = Planner(self.env.worlds, self.env.fleet.airframe.radius, cfg.speed_m_s)
        rays = split_cells(cell_rays(run.camera, nearness.CELL).permute(2, 0, 1)).permute(1, 2, 0).to(self.env.device)
        self._offsets = (rays - self._head.rays[:, None])[..., 1:]  # (cells, 4, 2)
        self._directions = to_body(rays, run.camera).transpose(0, 1).flatten(0, 1)

    @torch.no_grad()
    def collect(self, update: int, views: int) -> tuple[dict[str, Tensor], list[Step]]:
        """At least so many labelled views, each also mirrored; and the steps that were flown for them."""
        env, fleet, actor = self.env, self.env.fleet, self._actor
        rounds, lessons, flown = math.ceil(views / (2 * self.vehicles)), [], []
        for number in range(update * rounds, (update + 1) * rounds):
            keys = self._keys(number)
            parts = (fleet.pos, fleet.quat, fleet.vel_w, fleet.rate_b)
            motion = torch.cat([torch.as_tensor(part) for part in parts], 1).cpu().numpy()
            elsewhere = scatter(env.worlds, keys, fleet.airframe.radius, motion)
            here = self._lesson(keys, motion, fleet.estimate, fleet.camera_motion)
            there = self._lesson(fork(keys, "elsewhere"), elsewhere, elsewhere, elsewhere)
            mirrors = [_mirrored(each, self._run.camera.width // CELL) for each in (here, there) if actor.mirrors]
            for lesson in (here, there, *mirrors):
                lesson["seen"] = actor.glance(lesson.pop("image"), lesson["state"])
                lessons.append(lesson)
            flown.append(env.step(self._head.likeliest_action(actor(here["seen"], here["state"])[0], here["state"])))
        samples = {name: torch.cat([lesson.pop(name) for lesson in lessons]) for name in list(here)}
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

    def _lesson(self, keys: Keys, motion: Array, estimate: Array, camera: Array) -> dict[str, Tensor]:
        """A view of each world, in looks of its own, with its labels."""
        frames, known = self._view(keys, camera), self.env.sensed()
        known = Sensed(torch.as_tensor(estimate).to(known.pos), known.imu, known.last_action, known.goal, known.gates)
        pos, quat, vel_w = (np.ascontiguousarray(part) for part in np.split(motion[:, :10], [3, 7], axis=1))
        return {
            "image": torch.as_tensor(frames.rgb),
            "state": state(known, self._run.task).float(),
            "nearness": split_cells(torch.as_tensor(nearness.nearness(frames.depth))),
            **self._labels(self._planner.advise(self._directions, pos, quat, vel_w)),
        }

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
        "image": lesson["image"].flip(2),
        "state": mirror_state(lesson["state"]),
        "values": mirror_values(lesson["values"], columns),
    }
