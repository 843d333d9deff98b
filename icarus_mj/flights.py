"""Flying assigned episodes to their end: the loop under validation, the suite and videos."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.env import Env, EnvConfig, Observation
from icarus_mj.episodes import Trial, assigned
from icarus_mj.tasks.endings import Outcome

Pilot = Callable[[Observation], Tensor]
POSE_COLUMNS = ("t", "x", "y", "z", "qw", "qx", "qy", "qz")
ONBOARD = ("image", "state", "imu", "first")  # all that a pilot is given


class Flight(NamedTuple):
    trial: int  # its place in the list that was flown
    outcome: Outcome
    time_s: float
    path_m: float
    min_clearance_m: float
    passes: NDArray[np.float64]  # as `Ended.passes`, a row for each of the map's gates
    draws: dict[str, NDArray[np.float64]]  # the randomised values, by config key
    track: dict[str, NDArray[np.generic]]  # a row for every control step, first and last included


def fly(
    pilot: Pilot, cfg: EnvConfig, trials: Sequence[Trial], split: str, blind: bool = False, record: Sequence[str] = ()
) -> Iterator[Flight]:
    """Yields each trial's flight once, as it ends. `record` may name "pose" and any observation."""
    num_envs = min(cfg.num_envs, len(trials))
    env = Env(dataclasses.replace(cfg, num_envs=num_envs), assigned(trials, num_envs, split), blind)
    obs, left = env.reset(), len(trials)
    tracks: list[list[dict[str, np.ndarray]]] = [[] for _ in range(num_envs)]

    def note(ids: Sequence[int], time_s: np.ndarray, pose: np.ndarray, seen: Observation) -> None:
        columns = {"pose": np.column_stack([time_s, pose]), **{name: seen[name].numpy() for name in seen}}
        for row, world in enumerate(ids):
            tracks[world].append({name: columns[name][row].copy() for name in record})

    while left:
        if record:
            note(range(num_envs), env.steps / cfg.control_hz, np.hstack([env.fleet.pos, env.fleet.quat]), obs)
        step = env.step(pilot({name: obs[name] for name in ONBOARD if name in obs}))
        obs, ended = step.obs, step.ended
        if record:
            note(ended.ids.tolist(), ended.time_s, ended.pose, ended.obs)
        for row, world in enumerate(ended.ids):
            rows, tracks[world] = tracks[world], []
            trial = int((env.episode[world] - 1) * num_envs + world)
            if trial < len(trials):
                left -= 1
                yield Flight(
                    trial,
                    Outcome(ended.outcome[row]),
                    float(ended.time_s[row]),
                    float(ended.path_m[row]),
                    float(ended.min_clearance_m[row]),
                    ended.passes[row, : len(trials[trial].scene.gates)],
                    {name: values[row] for name, values in ended.draws.items()},
                    {name: np.stack([entry[name] for entry in rows]) for name in record},
                )
