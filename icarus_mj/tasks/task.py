"""Each world's goal or gates, limits and running totals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.errors import InputError
from icarus_mj.launch import empty
from icarus_mj.physics.fleet import Fleet
from icarus_mj.scalars import Array
from icarus_mj.scene.scene import GATE, Scene
from icarus_mj.scene.worlds import Worlds
from icarus_mj.stores import as_tensor, read, records, run_light, stored, write
from icarus_mj.tasks.config import TaskConfig
from icarus_mj.tasks.kernels import FACTS, KNOWN, TASK, gather, judge
from icarus_mj.tasks.obstacles import nearest_spheres
from icarus_mj.tasks.rewards import Transition
from icarus_mj.vehicle.algebra import GRAVITY
from randomization.streams import Keys, fork, uniform

Ids = NDArray[np.int64]
Floats = NDArray[np.float64]
FLYING_START_M, FLYING_START_M_S = 0.5, 6.0  # how far past a gate, and the most speed


class Verdict(NamedTuple):
    transition: Transition
    terminated: Tensor
    truncated: Tensor


class Task:
    """Follows the vehicles of `fleet` through `worlds`."""

    def __init__(self, cfg: TaskConfig, worlds: Worlds, fleet: Fleet, dt_s: float, device: torch.device) -> None:
        self._cfg, self._worlds, self._fleet, self._dt_s, self._device = cfg, worlds, fleet, dt_s, device
        self._radius_m, self._weight_n = fleet.airframe.radius, fleet.airframe.mass_kg * GRAVITY
        self._tasks, self._gates = records(len(worlds), TASK, device), records((len(worlds), 1), GATE, device)
        # For each gate that was passed: the time, the speed, and the angle from its normal in degrees. Else NaN.
        self.passes = torch.zeros(len(worlds), 0, 3, dtype=torch.float64, device=device)

    def __getitem__(self, name: str) -> Tensor:
        """A view of a field of TASK."""
        return as_tensor(self._tasks[name], self._device)

    @property
    def cfg(self) -> TaskConfig:
        return self._cfg

    @cfg.setter
    def cfg(self, cfg: TaskConfig) -> None:
        """New limits hold at once, as they would in a run that was resumed."""
        self._cfg, every = cfg, np.arange(len(self._worlds))
        for name, values in self._limits(every).items():
            write(self._tasks[name], every, values)

    @property
    def goal(self) -> Tensor:
        return self["goal"]

    def load(self, ids: Ids) -> None:
        """Takes over what `worlds` now holds there."""
        worlds, tasks = self._worlds, np.zeros(len(ids), TASK)
        scenes = [self._suitable(worlds.scenes[i]) for i in ids.tolist()]
        tasks["goal"] = targets = worlds.goal[ids]
        tasks["normal"], tasks["radius"] = worlds.goal_normal[ids], worlds.goal_radius[ids]
        tasks["bounds"], tasks["time_limit"] = self._limits(ids).values()
        if self.cfg.name == "race":
            tasks["count"] = counts = [len(scene.gates) for scene in scenes]
            self._make_room(max(counts))
            targets = self._put_gates(ids)["pos"][:, 0]
            write(stored(self.passes), ids, np.full((len(ids), *self.passes.shape[1:]), np.nan))
        tasks["first_range"] = np.sqrt(np.square(targets - worlds.start[ids]).sum(1))
        write(self._tasks, ids, tasks)

    def start(
        self, ids: Ids, keys: Keys, scattered: bool, room: Callable[[Floats], Array]
    ) -> tuple[Floats, Floats, Floats]:
        """Each vehicle's first position, yaw and velocity. `room` gives the clearance at positions, on the host."""
        worlds, cfg = self._worlds, self.cfg
        pos, yaw, vel = worlds.start[ids], worlds.start_yaw[ids], np.zeros((len(ids), 3))
        if scattered:
            if cfg.flying_starts and cfg.name == "race":
                self._start_flying(ids, keys, pos, yaw, vel)
            if cfg.practice.starts_m:
                low, high = np.array(cfg.practice.starts_m)
                pos = low + (high - low) * uniform(fork(keys, "box"), 3)
            draws = 2.0 * uniform(fork(keys, "start"), 7) - 1.0
            most = np.minimum(cfg.start_jitter_m, room(pos).clip(0) / (2 * np.sqrt(3)))  # never over half the room
            low, high = self._limits(ids)["bounds"].swapaxes(0, 1)
            pos = np.minimum(np.maximum(pos + draws[:, :3] * most[:, None], low), high)
            yaw, vel = yaw + cfg.start_jitter_rad * draws[:, 3], vel + cfg.start_speed_m_s * draws[:, 4:]
        clearance_m = room(pos)
        write(self._tasks["clearance"], ids, clearance_m)
        write(self._tasks["min_clearance"], ids, clearance_m)
        return pos, yaw, vel

    def judge(self, distances: Array, action_change: Tensor) -> Verdict:
        """Takes the step that the fleet has just flown, which came within `distances` (N,) of the scene."""
        fleet, cfg, device, count = self._fleet, self.cfg, self._device, len(self._tasks)
        rules = self._dt_s, self._radius_m, self._weight_n, float(cfg.miss_m)
        results = (
            empty((count, sum(FACTS)), np.float32, device),
            empty((3, count), np.bool_, device),
            empty(count, np.int64, device),
        )
        state = fleet.records, self._tasks, self._gates, stored(self.passes), fleet.path, distances
        run_light(judge, device, count, *state, (*rules, cfg.practice.touch_ends, cfg.practice.goal_ends), *results)
        facts, flags, outcome = (as_tensor(each, device) for each in results)
        *vectors, numbers = facts.split_with_sizes(FACTS, 1)
        passed, terminated, truncated = flags.unbind()
        parts = *vectors, *numbers.unbind(1), passed, action_change, outcome
        return Verdict(Transition(self._dt_s, *parts, lambda: self._obstacles(np.arange(count))), terminated, truncated)  # type: ignore[call-arg, arg-type]

    def known(self, ids: Ids, last_action: Tensor) -> Tensor:
        """A new row of KNOWN for each of those worlds, and after it any obstacles."""
        device, state = self._device, (self._fleet.records, self._tasks, self._gates, stored(last_action))
        known = empty((len(ids), sum(KNOWN)), np.float64, device)
        run_light(gather, device, len(ids), ids, *state, known)
        if "obstacles" in self.cfg.observations:
            return torch.cat([as_tensor(known, device), self._obstacles(ids).flatten(1)], 1)
        return as_tensor(known, device)

    def totals(self, ids: Ids) -> tuple[NDArray[np.void], Floats]:
        """Copies on the host of those worlds' records and passes."""
        return read(self._tasks, ids), read(stored(self.passes), ids)

    def counters(self) -> dict[str, Tensor]:
        """What a checkpoint must hold, beyond what `load` restores."""
        totals = {name: self[name] for name in ("clearance", "min_clearance", "path", "return")}
        return totals | ({"next_gate": self["next"], "passes": self.passes} if self.cfg.name == "race" else {})

    def _limits(self, ids: Ids) -> dict[str, Floats]:
        practice, bounds, time_limit = self.cfg.practice, self._worlds.bounds[ids], self._worlds.time_limit[ids]
        if practice.bounds_m:
            bounds[:] = practice.bounds_m
        if practice.time_limit_s:
            time_limit[:] = practice.time_limit_s
        return {"bounds": bounds, "time_limit": time_limit}

    def _obstacles(self, ids: Ids) -> Tensor:
        return as_tensor(nearest_spheres(self._worlds, ids, self._fleet.pos[ids]), self._device)

    def _suitable(self, scene: Scene) -> Scene:
        if self.cfg.name == "race" and not len(scene.gates):
            raise InputError(f'{scene.name}: a race needs sites named "gate_0", "gate_1" and so on')
        if self.cfg.name != "race" and scene.goal is None:
            advice = "it is a race track; set task.name=race" if len(scene.gates) else 'no site named "goal"'
            raise InputError(f"{scene.name}: {advice}")
        return scene

    def _make_room(self, gates: int) -> None:
        if (more := gates - self.passes.shape[1]) > 0:
            self.passes = torch.nn.functional.pad(self.passes, (0, 0, 0, more), value=torch.nan)
            self._gates = records((len(self._worlds), gates), GATE, self._device)
            self._put_gates(np.array(list(self._worlds.scenes)))

    def _put_gates(self, ids: Ids) -> NDArray[np.void]:
        rows = np.zeros((len(ids), self.passes.shape[1]), GATE)
        for row, i in zip(rows, ids.tolist(), strict=True):
            gates = self._worlds.scenes[i].gates
            row[: len(gates)] = gates
        write(self._gates, ids, rows)
        return rows

    def _start_flying(self, ids: Ids, keys: Keys, pos: Floats, yaw: Floats, vel: Floats) -> None:
        (chosen, place, pace), behind = uniform(fork(keys, "flying"), 3).T, np.zeros(len(ids), np.int64)
        for row in np.flatnonzero(chosen < self.cfg.flying_starts):
            gates = self._worlds.scenes[ids[row]].gates
            behind[row] = int(place[row] * len(gates))
            if behind[row]:
                centre, normal = gates["pos"][behind[row] - 1], gates["axes"][behind[row] - 1, 0]
                pos[row], yaw[row] = centre + FLYING_START_M * normal, np.arctan2(normal[1], normal[0])
                vel[row] = pace[row] * FLYING_START_M_S * normal
        write(self._tasks["next"], ids, behind)
