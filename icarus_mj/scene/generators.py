"""Generated worlds by name, such as `forest-hard`.

Obstacles are placed without regard to any route, and a world is drawn again until one is found. Keeping a route
clear from the start would be quicker, but leaves a telltale gap that makes the task far easier.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import yaml

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.paths import ASSETS
from icarus_mj.scene.corridor import CorridorLevel, draft_corridor
from icarus_mj.scene.geoms import GEOM
from icarus_mj.scene.kit import SITE, Level
from icarus_mj.scene.route import find_route
from icarus_mj.scene.scene import Scene
from randomization.streams import mix

KINDS: dict[str, tuple[type[Level], Callable[..., bool]]] = {
    "corridor": (CorridorLevel, draft_corridor),
}
DIFFICULTIES = ("easy", "medium", "hard")
NAMES = tuple(f"{kind}-{difficulty}" for kind in KINDS for difficulty in DIFFICULTIES)
MAX_ATTEMPTS = 5000


class Generator:
    """Makes worlds of one of NAMES, with `settings` in place of its level's."""

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        if name not in NAMES:
            raise InputError(f"{name}: no such world ({', '.join(NAMES)})")
        self.name, (kind, _, difficulty) = name, name.partition("-")
        (schema, self._draft), levels = KINDS[kind], _levels(kind)
        self.level = load_config(schema, levels["all"], levels[difficulty], settings)
        values = {key: np.array(value) for key, value in vars(self.level).items()}
        fields = [(key, value.dtype, value.shape) for key, value in values.items()]
        self._levels, self._rows = np.array([tuple(values.values())], np.dtype(fields, align=True)), 1

    def __call__(self, key: np.uint64) -> Scene:
        level, geoms, attempt = self.level, np.zeros(self._rows, GEOM), 0
        while attempt < MAX_ATTEMPTS:
            sites = np.zeros(1, SITE)
            site = sites[0]
            site["world"], site["key"] = key, mix(key, -1 - attempt)
            drafted, count = self._draft(sites, geoms, self._levels), site["count"]
            if count > len(geoms):  # the same attempt again, with room for it
                self._rows, geoms = count, np.zeros(count, GEOM)
                continue
            if drafted and len(route := find_route(sites, geoms[:count], level.route_clearance_m, level.blocked)):
                return self._scene(site, geoms[:count], route)
            attempt += 1
        raise InputError(f"{self.name}: no route found")

    def _scene(self, site: np.void, geoms: np.ndarray, route: np.ndarray) -> Scene:
        (start, goal), lamps, bounds = site["ends"], site["lamp_count"], site["bounds"]
        return Scene(
            self.name,
            geoms,
            start,
            goal,
            self.level.time_limit_s,
            start_yaw=float(site["start_yaw"]),
            lamps=None if lamps < 0 else site["lamps"][:lamps],
            doorways=site["doorways"][: site["doorway_count"]],
            route=route,
            bounds=bounds if bounds[1, 0] else None,
        )


def generate(name: str, seed: int | np.uint64 = 0, **settings: Any) -> Scene:
    """The world of a kind and difficulty, such as "forest-hard", that belongs to `seed`."""
    return generator(name, settings)(np.uint64(seed))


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
