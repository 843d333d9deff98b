"""Generated worlds by name, such as `forest-hard`.

Obstacles are placed without regard to any route, and a world is drawn again until one is found. Keeping a route
clear from the start would be quicker, but leaves a telltale gap that makes the task far easier.
"""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cache, partial
from numbers import Integral
from typing import Any

import numpy as np
import yaml

from icarus_mj.config import load_config
from icarus_mj.errors import InputError, blamed
from icarus_mj.paths import ASSETS
from icarus_mj.scene.config import BUILT_IN, TRACK
from icarus_mj.scene.corridor import CorridorLevel, draft_corridor
from icarus_mj.scene.forest import ForestLevel, draft_forest
from icarus_mj.scene.geoms import GEOM
from icarus_mj.scene.kit import SITE, Level
from icarus_mj.scene.mjcf_in import scene_from_mjcf
from icarus_mj.scene.movers import add_movers
from icarus_mj.scene.route import find_route
from icarus_mj.scene.scene import GATE, NO_KEYS, Scene
from icarus_mj.scene.spheres import SpheresLevel, draft_spheres
from icarus_mj.scene.tracks import TrackLevel, draft_track
from icarus_mj.scene.venues import add_venue
from icarus_mj.scene.warehouse import WarehouseLevel, draft_warehouse
from randomization.streams import mix

# The kinds of world that have a goal.
KINDS: dict[str, tuple[type[Level], Callable[..., bool]]] = {
    "corridor": (CorridorLevel, draft_corridor),
    "forest": (ForestLevel, draft_forest),
    "warehouse": (WarehouseLevel, draft_warehouse),
    "spheres": (SpheresLevel, draft_spheres),
}
LEVELS: dict[str, Any] = {kind: level for kind, (level, _) in KINDS.items()} | {TRACK: TrackLevel}
NAMES = list(BUILT_IN)  # and after them, those that `world` adds
Maker = Callable[[np.uint64], Scene]
MAX_ATTEMPTS = 5000
# Changed settings are first tried on a few worlds with fewer attempts, so that a run does not fail halfway.
TRIAL_WORLDS, TRIAL_ATTEMPTS = 16, 250


def generate(name: str, seed: int | np.uint64 = 0, **settings: Any) -> Scene:
    """The world of a kind and difficulty, such as "forest-hard", that belongs to `seed`.

    `settings` replace those of its level in `assets/worlds/`, as in `trees=20` or `movers=5`.
    """
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**64):
        raise InputError(f"seed must be a whole number from 0 to 2**64 − 1, not {seed!r}")
    return generator(name, settings)(np.uint64(seed))


def world[Function: Callable[..., Any]](function: Function) -> Function:
    """Adds a kind of world under the function's name, for `world.mix` and `generate`.

    The function takes a `numpy.random.Generator`, which must be its only source of chance. It returns a map as MJCF
    text, an `MjSpec` or an `MjModel`, or else a `Scene`.
    """
    name = function.__name__
    if not name.isidentifier() or name in LEVELS:
        raise InputError(f"{name}: a world's function needs a name of its own, other than {', '.join(LEVELS)}")
    _USERS[name] = function
    if name not in NAMES:
        NAMES.append(name)
    return function


def load_level(name: str, settings: Mapping[str, Any]) -> Any:
    if name not in BUILT_IN:
        raise InputError(f"{name}: no such world ({', '.join(NAMES)})")
    kind, _, difficulty = name.partition("-")
    if kind == TRACK:
        settings = TrackLevel.spelled_out(settings)
    with blamed(kind):
        return load_config(LEVELS[kind], _levels(kind)["all"], _levels(kind)[difficulty], settings)


class Generator:
    """Makes the worlds of one of KINDS, at one difficulty."""

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        self.name, self.level = name, load_level(name, settings)
        self._kind, self._rows, self._levels = name.partition("-")[0], 1, self.level.record()
        self._changes = ", ".join(f"{key}={value}" for key, value in settings.items())
        for key in range(TRIAL_WORLDS if settings else 0):
            self(np.uint64(key), TRIAL_ATTEMPTS)

    def __call__(self, key: np.uint64, attempts: int = MAX_ATTEMPTS) -> Scene:
        level = self.level
        for attempt in range(attempts):
            sites, geoms, drafted = self._drafted(key, attempt)
            if not drafted:
                continue
            route = find_route(sites, geoms[: len(geoms) - level.movers], level.route_clearance_m, level.blocked)
            keys = np.zeros((2 * level.movers, 3), np.float32) if level.movers else NO_KEYS
            if len(route) and (not level.movers or add_movers(sites, geoms, self._levels, route, keys)):
                return self._scene(sites[0], geoms, route, keys)
        wanted = [f"a route with {level.route_clearance_m} m of clearance (route_clearance_m)"]
        wanted += ["something on the straight line (blocked)"] * level.blocked
        wanted += ["room for its movers"] * (level.movers > 0)
        raise InputError(f"{self.name} with {self._changes}: none of {attempts} worlds had {' and '.join(wanted)}")

    def _drafted(self, key: np.uint64, attempt: int) -> tuple[np.ndarray, np.ndarray, bool]:
        """A SITE, its geoms with a spare row for each mover, and whether the generator finished it."""
        sites, geoms = np.zeros(1, SITE), np.zeros(self._rows, GEOM)
        site = sites[0]
        site["world"], site["key"] = key, mix(key, -1 - attempt)
        drafted = KINDS[self._kind][1](sites, geoms, self._levels)
        if (rows := int(site["count"]) + self.level.movers) <= len(geoms):
            return sites, geoms[:rows], drafted
        self._rows = rows
        return self._drafted(key, attempt)

    def _scene(self, site: np.void, geoms: np.ndarray, route: np.ndarray, keys: np.ndarray) -> Scene:
        ends, lamps, bounds = site["ends"], site["lamp_count"], site["bounds"]
        return Scene(
            self.name,
            geoms,
            ends[0],
            ends[1],
            self.level.time_limit_s,
            start_yaw=float(site["start_yaw"]),
            keys=keys,
            lamps=None if lamps < 0 else site["lamps"][:lamps],
            doorways=site["doorways"][: site["doorway_count"]],
            route=route,
            bounds=bounds if bounds[1, 0] else None,
        )


class TrackGenerator(Generator):
    """Makes race tracks, whose kernel keeps them clear as it lays them out."""

    def __call__(self, key: np.uint64, attempts: int = MAX_ATTEMPTS) -> Scene:
        level, sites, geoms = self.level, np.zeros(1, SITE), np.zeros(self._rows, GEOM)
        gates = np.zeros(level.gates * level.laps + 1, GATE)
        passes, venue = draft_track(sites, geoms, gates, self._levels, key, attempts)
        if not passes:
            raise InputError(
                f"{self.name} with {self._changes}: each of {attempts} tracks ran into its own gates; "
                "raise spacing_m, or lower turn_deg or gates"
            )
        if venue:
            add_venue(sites, geoms, venue)
        site = sites[0]
        if (rows := int(site["count"])) > len(geoms):
            self._rows = rows
            return self(key, attempts)
        return Scene(
            self.name,
            geoms[:rows],
            site["ends"][0],
            None,
            level.time_limit_s * (level.laps if passes > level.gates else 1),
            gates=gates[:passes],
            lamps=site["lamps"][: site["lamp_count"]],
            bounds=site["bounds"],
        )


def _users_world(name: str, settings: Mapping[str, Any], key: np.uint64) -> Scene:
    made = _USERS[name](np.random.default_rng(int(key)), **settings)
    return dataclasses.replace(made, name=name) if isinstance(made, Scene) else scene_from_mjcf(made, name)


_MADE: dict[str, Generator] = {}
_USERS: dict[str, Callable[..., Any]] = {}


def generator(name: str, settings: Mapping[str, Any]) -> Maker:
    """Reading a level takes far longer than making a world, so generators are kept."""
    if name in _USERS:
        return partial(_users_world, name, settings)
    key = repr((name, settings))
    if key not in _MADE:
        _MADE[key] = (TrackGenerator if name.startswith(TRACK) else Generator)(name, settings)
    return _MADE[key]


@cache
def _levels(kind: str) -> dict[str, Any]:
    return yaml.safe_load((ASSETS / "worlds" / f"{kind}.yaml").read_text(encoding="utf-8"))
