"""The maps that `--maps` names, and the trials that are flown on them."""

import dataclasses
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError
from icarus_mj.scene.config import BUILT_IN
from icarus_mj.scene.files import load_maps
from icarus_mj.scene.generators import NAMES, generate, load_level
from icarus_mj.scene.scene import Scene
from randomization.streams import episode_keys
from randomization.wind import MAX_WIND_M_S

SPLIT = "test"
MAPS_PER_GROUP = 200  # five seeds of them make the 1,000 episodes that a quoted rate needs
# So many of each world make the default suite. A forest costs ten times a track to fly.
DEFAULT_COUNTS = {"navigate": 20, "race": 70}
MOVERS, MAX_DENSITY = 6, 10.0
# The settings that count each kind's obstacles. Only those kinds can be made denser, or be given movers.
OBSTACLES = {
    "corridor": ("obstacles",),
    "forest": ("trees", "bushes"),
    "warehouse": ("clutter",),
    "spheres": ("spheres",),
}
_NAME = re.compile(
    r"(?P<family>(?P<world>[^/]+)(?:/(?P<moving>moving)|/x(?P<density>[0-9]{1,2}(?:\.[0-9]{1,3})?))?)"
    r"(?:/(?P<first>[0-9]{1,9})(?:-(?P<last>[0-9]{1,9}))?)?"
)


def default_maps(task: str) -> list[str]:
    worlds = [name for name in BUILT_IN if (name.partition("-")[0] in OBSTACLES) == (task == "navigate")]
    return [f"{name}/0-{DEFAULT_COUNTS[task] - 1}" for name in worlds]


def find_maps(names: Sequence[str]) -> dict[str, list[Scene]]:
    """A group of scenes for each file, folder or built-in name.

    Those are such as `forest-hard`, `forest-hard/7`, `forest-hard/0-19`, `forest-hard/moving/7` and `forest-hard/x2/7`.
    """
    groups = {name: load_maps(name) if name and Path(name).exists() else _built_in(name) for name in names}
    owners: dict[str, str] = {}
    for name, scenes in groups.items():
        for scene in scenes:
            if owners.setdefault(str(Path(scene.name).resolve()), name) != name:
                raise InputError(f"{scene.name} is named twice, so it would count twice")
    return groups


def by_folder(groups: dict[str, list[Scene]]) -> dict[str, list[Scene]]:
    """Maps of one folder that were named one by one, as a shell's * names them, become the group `FOLDER/*`."""
    merged: dict[tuple[bool, str], dict[str, list[Scene]]] = {}
    for name, scenes in groups.items():
        alone = Path(name).exists() and [Path(scene.name) for scene in scenes] == [Path(name)]
        merged.setdefault((alone, str(Path(name).parent / "*") if alone else name), {})[name] = scenes
    return {
        label if len(parts) > 1 else next(iter(parts)): [scene for scenes in parts.values() for scene in scenes]
        for (_, label), parts in merged.items()
    }


def tasks_of(scene: Scene) -> list[str]:
    return ["race"] * bool(len(scene.gates)) + ["navigate"] * (scene.goal is not None)


def denser_name(scene: Scene, density: float) -> str | None:
    """The name of a built-in map's like with that many times the obstacles, if it has one."""
    match = _NAME.fullmatch(scene.name)
    if not match or Path(scene.name).exists() or match["family"] != match["world"]:
        return None
    if match["world"].partition("-")[0] not in OBSTACLES:
        return None
    return scene.name if density == 1 else f"{match['world']}/x{density:g}/{match['first']}"


def trial(scene: Scene, seed: int, wind_m_s: float, base_seed: int) -> Trial:
    """Its look, vehicle and gusts follow from the seeds and the map's layout, not from its name or place."""
    require_wind(wind_m_s)
    layout = int.from_bytes(_digest(np.vstack([scene.start, scene.geoms["pos"]]))[:7])
    return Trial(scene, episode_keys(base_seed, SPLIT, [layout], seed)[0], wind_m_s)


def require_wind(wind_m_s: float) -> None:
    if not 0 <= wind_m_s <= MAX_WIND_M_S:
        raise InputError(f"--wind must be from 0 to {MAX_WIND_M_S:g} m/s, not {wind_m_s:g}")


def checksum(scene: Scene) -> bytes:
    """Of all that decides a flight on a map, but for its meshes and materials, to the millimetre."""
    tables = [table[name] for table in (scene.geoms, scene.gates) for name in table.dtype.names or ()]
    ends = scene.start, scene.start_yaw, scene.starts, scene.goal, scene.goal_radius, scene.goal_normal
    rest = scene.time_limit, scene.bounds, scene.keys, scene.lamps
    return _digest(np.concatenate([np.ravel(part) for part in (*tables, *ends, *rest) if part is not None]))


def assets_checksum(scene: Scene) -> bytes:
    """Of the meshes and materials, which a map may keep in other files."""
    parts = [part for asset in (*scene.meshes, *scene.materials) for part in vars(asset).values()]
    total = hashlib.sha256()
    for part in parts:
        total.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return total.digest()


def _digest(values: np.ndarray) -> bytes:
    return hashlib.sha256(np.rint(1000 * values.clip(-1e9, 1e9)).astype("<i8").tobytes()).digest()


def _built_in(name: str) -> list[Scene]:
    match = _NAME.fullmatch(name)
    if not match or match["world"] not in NAMES:
        raise InputError(f"{name}: no such map file, folder or built-in maps ({', '.join(NAMES)})")
    first, last = int(match["first"] or 0), int(match["last"] or match["first"] or MAPS_PER_GROUP - 1)
    if not first <= last < MAPS_PER_GROUP:
        raise InputError(f"{name}: built-in maps are numbered from 0 to {MAPS_PER_GROUP - 1}")
    numbers, settings = range(first, last + 1), _settings(match)
    keys = episode_keys(0, f"{SPLIT}/{match['world']}" + "/moving" * bool(match["moving"]), numbers, 0)
    return [
        dataclasses.replace(generate(match["world"], key, **settings), name=f"{match['family']}/{number}")
        for number, key in zip(numbers, keys, strict=True)
    ]


def _settings(match: re.Match[str]) -> dict[str, Any]:
    if match["family"] == match["world"]:
        return {}
    if (kind := match["world"].partition("-")[0]) not in OBSTACLES:
        raise InputError(f"{match[0]}: only {', '.join(OBSTACLES)} have moving and denser maps")
    if match["moving"]:
        return {"movers": MOVERS}
    if not 0 < (density := float(match["density"])) <= MAX_DENSITY:
        raise InputError(f"{match[0]}: the density must be above 0, and at most {MAX_DENSITY:g}")
    counts = {key: getattr(load_level(match["world"], {}), key) for key in OBSTACLES[kind]}
    return {key: round(density * n) if isinstance(n, int) else density * n for key, n in counts.items()}
