"""Flying every policy on every map, seed and wind."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from eval.maps import SPLIT, find_maps, trial
from eval.results import Episode, draws_record
from icarus_mj.episodes import require_flyable
from icarus_mj.errors import InputError
from icarus_mj.flights import POSE_COLUMNS, fly
from icarus_mj.policy.file import load_policy
from icarus_mj.vehicle.load import load_airframe

MAX_EPISODES = 1_000_000


class Suite:
    """Reads and checks all its input when it is made, so that nothing fails once flying has begun."""

    def __init__(
        self,
        policies: Sequence[str],
        maps: Sequence[str],
        seeds: Sequence[int],
        winds: Sequence[float],
        overrides: Sequence[str],
    ) -> None:
        for setting in overrides:
            if option := {"wind": "--wind", "world": "--maps"}.get(re.split("[.=]", setting)[0]):
                raise InputError(f"{setting} applies only to training; use {option}")
        self.policies = {name: load_policy(name) for name in policies}
        if len({policy.path.resolve() for policy in self.policies.values()}) < len(self.policies):
            raise InputError("--policy names one checkpoint twice, so it would count twice")
        self.configs = {name: policy.env_config(overrides) for name, policy in self.policies.items()}
        radius = max(load_airframe(cfg.airframe).radius for cfg in self.configs.values())
        scenes = [(group, scene) for group, scenes in find_maps(maps).items() for scene in scenes]
        for _, scene in scenes:
            require_flyable(scene, radius)
        if (count := len(scenes) * len(winds) * len(seeds) * len(policies)) > MAX_EPISODES:
            raise InputError(f"that makes {count} episodes; the limit is {MAX_EPISODES}")
        base_seed = self.configs[policies[0]].seed
        cases = [
            (group, scene, wind, seed) for group, scene in scenes for wind in dict.fromkeys(winds) for seed in seeds
        ]
        self._labels = [(group, scene.name, seed, wind) for group, scene, wind, seed in cases]
        self.trials = [trial(scene, seed, wind, base_seed) for _, scene, wind, seed in cases]

    def run(self, blind: bool, trajectories_in: Path | None) -> list[Episode]:
        """The episodes in the order of policies, then of trials. Trajectories go below the given folder."""
        total = len(self.policies) * len(self.trials)
        flown = tqdm(self._fly(blind, trajectories_in), total=total, unit="episode", leave=False, disable=None)
        return [episode for _, episode in sorted(flown)]

    def _fly(self, blind: bool, folder: Path | None) -> Iterator[tuple[int, Episode]]:
        if folder:
            (folder / "trajectories").mkdir(exist_ok=True)
        for number, (name, policy) in enumerate(self.policies.items()):
            for flight in fly(
                policy.actor.act, self.configs[name], self.trials, SPLIT, blind, ("pose",) if folder else ()
            ):
                row, scene = number * len(self.trials) + flight.trial, self.trials[flight.trial].scene
                assert scene.goal is not None
                trajectory = f"trajectories/{row:06d}.csv" if folder else ""
                if folder:
                    header = ",".join(POSE_COLUMNS)
                    np.savetxt(folder / trajectory, flight.track["pose"], "%.6f", ",", header=header, comments="")
                measured = (flight.time_s, flight.path_m, flight.min_clearance_m, math.dist(scene.start, scene.goal))
                yield (
                    row,
                    Episode(
                        name,
                        *self._labels[flight.trial],
                        flight.outcome.name,
                        *measured,
                        trajectory,
                        draws_record(flight.draws),
                    ),
                )
