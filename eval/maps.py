"""The maps that `--maps` names, and the trials that are flown on them."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.files import load_maps
from icarus_mj.scene.generators import NAMES, generate
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.worlds import Worlds
from randomization.streams import episode_keys
from randomization.wind import MAX_WIND_M_S

SPLIT = "test"
BUILT_IN = NAMES
MAPS_PER_GROUP = 200  # five seeds of them make the 1,000 episodes that a quoted rate needs
MAX_TIME_LIMIT_S = 3600.0


def find_maps(names: Sequence[str]) -> dict[str, list[Scene]]:
    """A group of scenes for each file, folder, built-in group, or built-in map like `corridor-hard/7`."""
    groups = {name: _group(name) for name in names}
    owners: dict[str, str] = {}
    for name, scenes in groups.items():
        for scene in scenes:
            if owners.setdefault(str(Path(scene.name).resolve()), name) != name:
                raise InputError(f"{scene.name} is named twice, so it would count twice")
    return groups


def require_flyable(scene: Scene, radius: float) -> None:
    if scene.goal is None:
        raise InputError(f'{scene.name}: no site named "goal"; add <site name="goal" pos="x y z" size="0.5"/>')
    if np.linalg.norm(scene.goal - scene.start) <= scene.goal_radius:
        raise InputError(f'{scene.name}: the "start" site lies within the goal')
    if scene.time_limit > MAX_TIME_LIMIT_S:
        raise InputError(f"{scene.name}: time_limit may be at most {MAX_TIME_LIMIT_S:.0f} s")
    starts = scene.start[None] if scene.starts is None else scene.starts
    if scene.bounds is not None and (starts != starts.clip(*scene.bounds)).any():
        raise InputError(f'{scene.name}: the "start" site lies outside the bounds')
    if scene.goal_normal is not None and (scene.goal - scene.start) @ scene.goal_normal <= 0:
        raise InputError(f'{scene.name}: the "start" site lies past the finish; turn goal_normal round')
    room = swept_distance(Worlds.of([scene]), np.zeros(len(starts), np.int64), starts[:, None]).min()
    if room <= radius:
        raise InputError(
            f'{scene.name}: the "start" site is {room:.2f} m from a geom; the vehicle needs {radius:.2f} m'
        )


def trial(scene: Scene, seed: int, wind_m_s: float, base_seed: int) -> Trial:
    """Its look, vehicle and gusts follow from the seeds and the map's layout, not from its name or place."""
    if not 0 <= wind_m_s <= MAX_WIND_M_S:
        raise InputError(f"--wind must be from 0 to {MAX_WIND_M_S:g} m/s, not {wind_m_s:g}")
    millimetres = np.rint(1000 * np.vstack([scene.start, scene.geoms["pos"]])).astype("<i8")
    layout = int.from_bytes(hashlib.sha256(millimetres.tobytes()).digest()[:7])
    return Trial(scene, episode_keys(base_seed, SPLIT, [layout], seed)[0], wind_m_s)


def _group(name: str) -> list[Scene]:
    if Path(name).exists():
        return load_maps(name)
    group, _, number = name.partition("/")
    if group not in BUILT_IN or (number and not (number.isdecimal() and int(number) < MAPS_PER_GROUP)):
        raise InputError(f"{name}: no such map file, folder or built-in maps ({', '.join(BUILT_IN)})")
    numbers = [int(number)] if number else list(range(MAPS_PER_GROUP))
    keys = episode_keys(0, f"{SPLIT}/{group}", numbers, 0)
    return [
        dataclasses.replace(generate(group, key), name=f"{group}/{n}") for n, key in zip(numbers, keys, strict=True)
    ]
