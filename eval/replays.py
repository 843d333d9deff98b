"""Flights that often graze something, and what MuJoCo and trimesh say of them."""

import dataclasses
import importlib.util
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eval import baselines
from icarus_mj.config import load_config
from icarus_mj.env import Env, Observation
from icarus_mj.env_config import RACE_RATES, EnvConfig
from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError
from icarus_mj.flights import Controller, Privileged, fly
from icarus_mj.plain.contacts import Arena
from icarus_mj.scene.config import DIFFICULTIES, TRACK
from icarus_mj.scene.files import load_map
from icarus_mj.scene.generators import KINDS, generate
from icarus_mj.scene.scene import Scene
from icarus_mj.tasks.endings import Outcome
from icarus_mj.vehicle.load import load_airframe
from randomization.streams import episode_keys

TOLERANCE_M, NEAR_M = 0.002, 0.02
FLIGHTS_PER_MAP, WIND_M_S, MOVERS = 10, 5.0, 6
SWERVE_M_S, SWERVE_S = 2.0, 0.5  # the deviation of what is added to the pilot's command, and for how long it lasts
HEADER = (
    f"{'worlds':<18}{'flights':>8}{'steps':>10}{'successes':>11}{'collisions':>12}{'within 2 cm':>13}"
    f"{'worst mm':>10}{'wrong':>7}"
)
Measure = Callable[[NDArray[np.float64]], float]  # from points (K, 3) to their least distance from a world


class Course(NamedTuple):
    scene: Scene
    second_opinion: Measure | None = None


class Replayed(NamedTuple):
    """Clearances are the least, in metres. The replay's come in a list: MuJoCo's, and trimesh's for a mesh."""

    group: str
    number: int
    steps: int  # of physics
    outcome: Outcome
    recorded: float
    earlier: list[float]  # before the last control step
    overall: list[float]

    @property
    def error_m(self) -> float:
        """How far the replay is from the side of a surface that the outcome claims. A flight ends at first touch."""
        if self.outcome == Outcome.collision:
            return max(*self.overall, -min(self.earlier), 0.0)
        return max(-min(self.overall), 0.0)

    @property
    def wrong(self) -> bool:
        return self.error_m > TOLERANCE_M

    @property
    def gap_m(self) -> float:
        """Between the recorded clearance and the replay's. How deep a collision went is of no account."""
        return max(abs(max(self.recorded, 0.0) - max(least, 0.0)) for least in self.overall)


def _generated(kind: str, key: np.uint64, number: int, **settings: Any) -> Course:
    return Course(generate(f"{kind}-{DIFFICULTIES[number % len(DIFFICULTIES)]}", key, **settings))


def _with_movers(key: np.uint64, number: int) -> Course:
    return _generated(list(KINDS)[number % len(KINDS)], key, number, movers=MOVERS)


def _hoops(key: np.uint64, number: int) -> Course:
    """One mesh of tilted rings in a row. Its hull is a solid bar, which every flight would hit."""
    import trimesh

    rng, rings = np.random.default_rng(int(key)), []
    for x in (2.0, 4.0, 6.0):
        ring = trimesh.creation.torus(rng.uniform(0.7, 1.0), rng.uniform(0.02, 0.2), 16, 6)
        ring.apply_transform(trimesh.transformations.euler_matrix(0, np.pi / 2, rng.uniform(-0.5, 0.5)))
        rings.append(ring.apply_translation([x, rng.uniform(-0.2, 0.2), 1.5 + rng.uniform(-0.2, 0.2)]))
    mesh: Any = trimesh.util.concatenate(rings)
    asset = f'<mesh name="it" vertex="{_words(mesh.vertices)}" face="{_words(mesh.faces)}"/>'
    scene = _map(asset, '<geom type="mesh" mesh="it"/>')
    return Course(scene, lambda points: float(trimesh.proximity.closest_point(mesh, points)[1].min()))


def _hills(key: np.uint64, number: int) -> Course:
    heights = _words(np.random.default_rng(int(key)).random((7, 9)))
    asset = f'<hfield name="it" nrow="7" ncol="9" size="3 3 1.3 .2" elevation="{heights}"/>'
    return Course(_map(asset, '<geom type="hfield" hfield="it" pos="4 0 0"/>'))


def _words(values: np.ndarray) -> str:
    return " ".join(map(str, values.ravel().tolist()))


def _map(asset: str, geom: str) -> Scene:
    ends = '<site name="start" pos="0 0 1.5"/><site name="goal" pos="8 0 1.5" size=".5"/>'
    with TemporaryDirectory() as folder:
        path = Path(folder, "map.xml")
        path.write_text(f"<mujoco><asset>{asset}</asset><worldbody>{geom}{ends}</worldbody></mujoco>", encoding="utf-8")
        return dataclasses.replace(load_map(path), time_limit=8.0)


GROUPS: dict[str, Callable[[np.uint64, int], Course]] = {
    **{kind: partial(_generated, kind) for kind in (*KINDS, TRACK)},
    "movers": _with_movers,
    "concave-mesh": _hoops,
    "height-field": _hills,
}


def chosen(names: Sequence[str] | None) -> list[str]:
    groups = list(dict.fromkeys(names or GROUPS))
    for name in groups:
        if name not in GROUPS:
            raise InputError(f"--groups: no group {name!r} ({', '.join(GROUPS)})")
    if "concave-mesh" in groups and not all(map(importlib.util.find_spec, ("trimesh", "rtree"))):
        raise InputError("concave-mesh needs `pip install trimesh rtree`, or leave it out with --groups")
    return groups


def replay(group: str, count: int, seed: int) -> list[Replayed]:
    """Flies under the built-in clearance, as the suite does, and then asks the judges."""
    race = RACE_RATES | {"task": {"name": "race"}} if group == TRACK else {}
    cfg = load_config(EnvConfig, {"images": False, "num_envs": 128, "device": "cpu"}, race)
    airframe, substeps = load_airframe(cfg.airframe), cfg.physics_hz // cfg.control_hz
    keys = episode_keys(seed, f"replay/{group}", np.arange(count), 0)
    course = cache(lambda number: GROUPS[group](keys[number * FLIGHTS_PER_MAP], number))
    arena = cache(lambda number: Arena(course(number).scene, airframe))
    trials = (Trial(course(i // FLIGHTS_PER_MAP).scene, key, WIND_M_S) for i, key in enumerate(keys))
    pilot = baselines.planner if group in (*KINDS, TRACK, "movers") else baselines.straight
    flights = []
    for flight in fly(Privileged(partial(_swerving, pilot, seed)), cfg, trials, "test", record=("path",)):
        number, path = flight.trial // FLIGHTS_PER_MAP, flight.track["path"]
        times_s, least = np.arange(len(path)) / cfg.physics_hz, []
        for part in (slice(-substeps), slice(-substeps, None)):
            least.append([arena(number).clearance(path[part], times_s[part])])
            if measure := course(number).second_opinion:
                least[-1].append(measure(path[part]) - airframe.radius)
        earlier, overall = np.minimum.accumulate(least).tolist()
        flights.append(
            Replayed(group, flight.trial, len(path), flight.outcome, flight.min_clearance_m, earlier, overall)
        )
    return flights


def _swerving(pilot: Callable[[Env], Controller], seed: int, env: Env) -> Controller:
    steady, rng = pilot(env), torch.Generator().manual_seed(seed)
    swerve, kept = torch.zeros(env.cfg.num_envs, 4), 1 - env.dt_s / SWERVE_S

    def act(obs: Observation) -> Tensor:
        swerve[:, :3] = kept * swerve[:, :3] + (1 - kept**2) ** 0.5 * torch.randn(len(swerve), 3, generator=rng)
        return steady(obs) + swerve * SWERVE_M_S * torch.linspace(1, 0, len(swerve))[:, None]  # some are steadier

    return act


def row(name: str, flights: Sequence[Replayed]) -> str:
    outcomes = [flight.outcome for flight in flights]
    near = sum(abs(flight.overall[0]) < NEAR_M for flight in flights)
    worst_mm = 1000 * max(max(flight.gap_m, flight.error_m) for flight in flights)
    return (
        f"{name:<18}{len(flights):>8}{sum(flight.steps for flight in flights):>10}{outcomes.count(Outcome.success):>11}"
        f"{outcomes.count(Outcome.collision):>12}{near:>13}{worst_mm:>10.2f}{sum(f.wrong for f in flights):>7}"
    )
