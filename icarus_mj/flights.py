"""Flying assigned episodes to their end: the loop under validation, the suite and videos."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.env import EVERY, Env, Ids, Observation
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Episodes, Source, Trial
from icarus_mj.tasks.config import Practice
from icarus_mj.tasks.endings import Outcome

POSE_COLUMNS = ("t", "x", "y", "z", "qw", "qx", "qy", "qz")
ONBOARD = ("image", "state", "imu", "first")  # all that a pilot is told of its world
TRUTHS = {"pose": ("pos", "quat"), "wind": ("wind_w",), "thrust": ("thrust",), "path": ("path",)}  # of the fleet
IDLE = -1

# A row stays its world's. Rows marked in "idle" have nothing left to fly: they hold no data, and any action will do.
Controller = Callable[[Observation], Tensor]


class Privileged(NamedTuple):
    """A pilot that is made from the environment, and so could know anything. Users' code is never one."""

    board: Callable[[Env], Controller]


Pilot = Controller | Privileged


class Flight(NamedTuple):
    trial: int  # its place among the trials that were flown
    outcome: Outcome
    time_s: float
    path_m: float
    min_clearance_m: float
    passes: NDArray[np.float64]  # as `Ended.passes`, a row for each of the map's gates
    draws: dict[str, NDArray[np.float64]]  # the randomised values, by config key
    track: dict[str, NDArray[Any]]  # a row for every control step, first and last included
    reward: float = 0.0  # summed over the episode

    @property
    def counted_passes(self) -> NDArray[np.float64]:
        """Those that were made. A touch spoils a pass in the same step, as it does an arrival. It needs "pose"."""
        until_s = self.track["pose"][-2, 0] if self.outcome == Outcome.collision else np.inf
        return self.passes[self.passes[:, 0] <= until_s]


def fly(
    pilot: Pilot, cfg: EnvConfig, trials: Iterable[Trial], split: str, blind: bool = False, record: Sequence[str] = ()
) -> Iterator[Flight]:
    """Yields each trial's flight once, as it ends. Trials are taken as worlds fall free. `task.practice` is left out.

    `record` may name any observation, "pose" (POSE_COLUMNS), "wind" (at the vehicle), "thrust" (of each rotor) and
    "path", which holds the position at the start and after every physics step.
    """
    queue = _Queue(trials, cfg.num_envs)
    if not len(queue.numbers):
        return
    task = dataclasses.replace(cfg.task, practice=Practice())
    env = _Watched(dataclasses.replace(cfg, num_envs=len(queue.numbers), task=task), queue, split, blind, record)
    obs, log = env.reset(), _Log(record, len(queue.numbers))
    controller = pilot.board(env) if isinstance(pilot, Privileged) else pilot
    worlds, steps = np.arange(len(queue.numbers)), np.zeros(len(queue.numbers), np.int64)
    while (queue.numbers != IDLE).any():
        numbers, flown = queue.numbers.copy(), list(queue.trials)
        log.note(worlds, steps, obs)
        idle = torch.as_tensor(numbers == IDLE, device=env.device)
        action = controller({name: obs[name] for name in ONBOARD if name in obs} | {"idle": idle})
        if action.shape == env.last_action.shape:  # `step` says what is wrong with any other
            action = torch.where(idle[:, None], env.limits[2], action.to(env.limits))
        step = env.step(action)
        obs, ended, steps = step.obs, step.ended, steps + (numbers != IDLE)
        log.note(ended.ids, steps[ended.ids], ended.obs)
        for row, world in enumerate(ended.ids):
            if numbers[world] != IDLE:
                yield Flight(
                    int(numbers[world]),
                    Outcome(ended.outcome[row]),
                    float(ended.time_s[row]),
                    float(ended.path_m[row]),
                    float(ended.min_clearance_m[row]),
                    ended.passes[row, : len(flown[world].scene.gates)],
                    {name: values[row] for name, values in ended.draws.items()},
                    log.track(world, steps[world], cfg.control_hz),
                    float(ended.reward[row]),
                )
        steps[ended.ids] = 0


class _Queue:
    """Gives a world the next trial when its episode ends. With none left, it idles in its last."""

    def __init__(self, trials: Iterable[Trial], most_worlds: int) -> None:
        rest = iter(trials)
        self.trials = list(itertools.islice(rest, most_worlds))
        self.numbers = np.arange(len(self.trials))
        self._waiting, self._episode = enumerate(rest, len(self.trials)), np.zeros_like(self.numbers)

    def episodes(self, worlds: Ids, episode: Ids) -> Episodes:
        for world in worlds[episode > self._episode[worlds]]:
            self.numbers[world], self.trials[world] = next(self._waiting, (IDLE, self.trials[world]))
        self._episode[worlds] = episode
        scenes, keys, winds = zip(*(self.trials[world] for world in worlds), strict=True)
        return Episodes(np.array(keys, np.uint64), scenes, np.array(winds, np.float64))


class _Watched(Env):
    """Draws no idle world. True values join the observations, which are also taken before an ended world is reset."""

    def __init__(self, cfg: EnvConfig, queue: _Queue, split: str, blind: bool, record: Sequence[str]) -> None:
        self._queue, self._truths = queue, [name for name in record if name in TRUTHS]
        super().__init__(cfg, Source(queue.episodes, split, jitter=False), blind)

    def observe(self, ids: Ids | slice = EVERY) -> Observation:
        busy = np.flatnonzero(self._queue.numbers != IDLE)
        if isinstance(ids, slice) and self.cfg.images and len(busy) < self.cfg.num_envs:
            obs = super().observe(busy)
            for name, rows in obs.items():
                obs[name] = rows.new_zeros(self.cfg.num_envs, *rows.shape[1:])
                obs[name][busy] = rows
        else:
            obs = super().observe(ids)
        for name in self._truths:
            parts = (torch.as_tensor(getattr(self.fleet, part), device=self.device)[ids] for part in TRUTHS[name])
            obs[name] = torch.cat(list(parts), 1)
        return obs


class _Log:
    """The named observations of each world's current episode."""

    def __init__(self, names: Sequence[str], num_worlds: int) -> None:
        self._rows: dict[str, NDArray[Any]] = {name: np.zeros((0, num_worlds)) for name in names}  # (step, world, ...)

    def note(self, worlds: Ids, steps: Ids, obs: Observation) -> None:
        for name, rows in self._rows.items() if len(worlds) else ():
            values = obs[name].cpu().numpy()
            if steps.max() >= len(rows):
                rows = rows.reshape(*rows.shape[:2], *values.shape[1:]).astype(values.dtype, copy=False)
                self._rows[name] = rows = np.pad(rows, [(0, 64 + len(rows) // 2)] + [(0, 0)] * values.ndim)
            rows[steps, worlds] = values

    def track(self, world: int, steps: int, control_hz: int) -> dict[str, NDArray[Any]]:
        track = {name: rows[: steps + 1, world].copy() for name, rows in self._rows.items()}
        if "pose" in track:
            track["pose"] = np.column_stack([np.arange(steps + 1) / control_hz, track["pose"]])
        if "path" in track:  # each step's path begins where the one before ended
            track["path"] = np.vstack([track["path"][1, :1], track["path"][1:, 1:].reshape(-1, 3)])
        return track
