"""Reach the goal without a touch."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.errors import InputError
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks.config import MAX_LOOK_AHEAD, TaskConfig
from icarus_mj.tasks.endings import inside
from randomization.streams import Keys

Ids = NDArray[np.int64]
Start = tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]  # position, yaw and velocity


class Progress(NamedTuple):
    """What a step did toward the target that it began with. Each tensor has a row for each world."""

    target: Tensor  # (N, 3)
    normal: Tensor  # (N, 3)
    passed: Tensor
    finished: Tensor
    inside: Tensor  # whether it is still in the arena


class Navigate:
    """Keeps each world's target and limits on the device, and follows the vehicles' paths to them."""

    def __init__(self, cfg: TaskConfig, worlds: Worlds, device: torch.device) -> None:
        self.cfg, self._worlds, self._device = cfg, worlds, device
        self.goal, self._normal = self._zeros(3), self._zeros(3)
        self._bounds, self._radius, self.time_limit = self._zeros(2, 3), self._zeros(), self._zeros()
        self.first_range = self._zeros()
        # For each gate that was passed: the time, the speed, and the angle from its normal in degrees. Else NaN.
        self.passes = self._zeros(0, 3)

    def load(self, ids: Ids) -> None:
        """Takes over what `worlds` now holds there."""
        worlds = self._worlds
        for i in ids.tolist():
            self._require_suitable(i)
        for own, given in (
            (self.goal, worlds.goal),
            (self._normal, worlds.goal_normal),
            (self._bounds, worlds.bounds),
            (self._radius, worlds.goal_radius),
            (self.time_limit, worlds.time_limit),
        ):
            own[ids] = torch.from_numpy(given[ids]).to(own)
        firsts = [worlds.goal[i] if self.cfg.name == "navigate" else worlds.scenes[i].gates["pos"][0] for i in ids]
        self.first_range[ids] = torch.from_numpy(np.linalg.norm(firsts - worlds.start[ids], axis=1)).to(self.goal)

    def start(self, ids: Ids, keys: Keys, scattered: bool) -> Start:
        return self._worlds.start[ids], self._worlds.start_yaw[ids], np.zeros((len(ids), 3))

    def gates_ahead(self, ids: Ids | slice) -> Tensor:
        """As `Sensed.gates`."""
        return self.goal.new_zeros(len(self.goal[ids]), MAX_LOOK_AHEAD, 6)

    def advance(self, path: Tensor, end_s: Tensor, dt_s: float) -> Progress:
        """`path` (N, K, 3) was flown in the `dt_s` up to `end_s` (N,)."""
        arrived = reached(path - self.goal[:, None], self._radius, self._normal, self._bounds - self.goal[:, None])
        return Progress(self.goal, self._normal, arrived, arrived, inside(path[:, -1], self._bounds))

    def counters(self) -> dict[str, Tensor]:
        """What a checkpoint must hold, beyond what `load` restores."""
        return {}

    def _require_suitable(self, world: int) -> None:
        if (scene := self._worlds.scenes[world]).goal is None:
            advice = "it is a race track; set task.name=race" if len(scene.gates) else 'no site named "goal"'
            raise InputError(f"{scene.name}: {advice}")

    def _zeros(self, *shape: int) -> Tensor:
        return torch.zeros(len(self._worlds), *shape, dtype=torch.float64, device=self._device)


def reached(path: Tensor, radius: Tensor, normal: Tensor, bounds: Tensor) -> Tensor:
    """Whether a path (N, K, 3) meets the goal, from which it and `bounds` (N, 2, 3) are measured.

    The goal is a ball, or where `normal` (N, 3) is not zero, as much of a plane as lies within the bounds.
    """
    move = path.diff(dim=1)
    # The nearest point to the goal on each physics step: a small goal is not jumped over.
    share = (-(path[:, :-1] * move).sum(-1) / move.square().sum(-1).clamp(min=1e-18)).clamp(0, 1)
    in_ball = (path[:, :-1] + share[..., None] * move).norm(dim=-1).amin(1) <= radius
    past = (path[:, -1] * normal).sum(-1)
    crossed = (past >= 0) & inside(path[:, -1] - past[:, None] * normal, bounds)
    return torch.where(normal.any(-1), crossed, in_ball)
