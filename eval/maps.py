"""The maps that `--maps` names, and the trials that are flown on them."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError
from icarus_mj.scene.files import load_maps
from icarus_mj.scene.generators import DIFFICULTIES, NAMES, generate
from icarus_mj.scene.scene import Scene
from randomization.streams import episode_keys
from randomization.wind import MAX_WIND_M_S

SPLIT = "test"
DEFAULT_MAPS = tuple(f"corridor-{difficulty}" for difficulty in DIFFICULTIES)
MAPS_PER_GROUP = 200  # five seeds of them make the 1,000 episodes that a quoted rate needs


def find_maps(names: Sequence[str]) -> dict[str, list[Scene]]:
    """A group of scenes for each file, folder, built-in group, or built-in map like `corridor-hard/7`."""
    groups = {name: _group(name) for name in names}
    owners: dict[str, str] = {}
    for name, scenes in groups.items():
        for scene in scenes:
            if owners.setdefault(str(Path(scene.name).resolve()), name) != name:
                raise InputError(f"{scene.name} is named twice, so it would count twice")
    return groups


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
    if group not in NAMES or (number and not (number.isdecimal() and int(number) < MAPS_PER_GROUP)):
        raise InputError(f"{name}: no such map file, folder or built-in maps ({', '.join(NAMES)})")
    numbers = [int(number)] if number else list(range(MAPS_PER_GROUP))
    keys = episode_keys(0, f"{SPLIT}/{group}", numbers, 0)
    return [
        dataclasses.replace(generate(group, key), name=f"{group}/{n}") for n, key in zip(numbers, keys, strict=True)
    ]
