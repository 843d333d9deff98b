"""Generated worlds by name, such as `forest-hard`.

Obstacles are placed without regard to any route, and a world is drawn again until one is found. Keeping a route
clear from the start would be quicker, but leaves a telltale gap that makes the task far easier.
"""

from collections.abc import Callable, Mapping
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
import yaml

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.paths import ASSETS
from icarus_mj.scene.corridor import CorridorLevel, draft_corridor
from icarus_mj.scene.forest import ForestLevel, draft_forest
from icarus_mj.scene.geoms import GEOM
from icarus_mj.scene.kit import SITE, Level
from icarus_mj.scene.movers import add_movers
from icarus_mj.scene.route import find_route
from icarus_mj.scene.scene import NO_KEYS, Scene
from icarus_mj.scene.spheres import SpheresLevel, draft_spheres
from icarus_mj.scene.warehouse import WarehouseLevel, draft_warehouse
from randomization.streams import mix

KINDS: dict[str, tuple[type[Level], Callable[..., bool]]] = {
    "corridor": (CorridorLevel, draft_corridor),
    "forest": (ForestLevel, draft_forest),
    "warehouse": (WarehouseLevel, draft_warehouse),
    "spheres": (SpheresLevel, draft_spheres),
}
DIFFICULTIES = ("easy", "medium", "hard")
NAMES = tuple(f"{kind}-{difficulty}" for kind in KINDS for difficulty in DIFFICULTIES)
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


def load_level(name: str, settings: Mapping[str, Any]) -> Level:
    if name not in NAMES:
        raise InputError(f"{name}: no such world ({', '.join(NAMES)})")
    kind, _, difficulty = name.partition("-")
    try:
        return load_config(KINDS[kind][0], _levels(kind)["all"], _levels(kind)[difficulty], settings)
    except InputError as error:
        raise InputError(f"{kind}: {error}") from None


class Generator:
    """Makes the worlds of one of NAMES."""

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        self.name, self.level = name, load_level(name, settings)
        self._draft, self._rows = KINDS[name.partition("-")[0]][1], 1
        self._changes = ", ".join(f"{key}={value}" for key, value in settings.items())
        values = {key: np.array(value) for key, value in vars(self.level).items()}
        fields = [(key, value.dtype, value.shape) for key, value in values.items()]
        self._levels = np.array([tuple(values.values())], np.dtype(fields, align=True))  # as kernels read it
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
        drafted = self._draft(sites, geoms, self._levels)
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


_MADE: dict[str, Generator] = {}


def generator(name: str, settings: Mapping[str, Any]) -> Generator:
    """Reading a level takes far longer than making a world, so generators are kept."""
    key = repr((name, settings))
    if key not in _MADE:
        _MADE[key] = Generator(name, settings)
    return _MADE[key]


@cache
def _levels(kind: str) -> dict[str, Any]:
    return yaml.safe_load((ASSETS / "worlds" / f"{kind}.yaml").read_text(encoding="utf-8"))
