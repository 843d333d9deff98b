"""Which episode each world of the batch flies next."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.flyable import require_flyable
from icarus_mj.scene.config import BUILT_IN, WorldConfig
from icarus_mj.scene.files import load_maps
from icarus_mj.scene.generators import KINDS, NAMES, Maker, generator
from icarus_mj.scene.scene import Scene
from randomization.streams import Keys, episode_keys, fork, uniform

TRIED_WORLDS = 4
OPEN_KINDS = ("forest", "spheres")  # they run straight along x


class Layouts:
    """Gives each episode's key its scene. Maps are read once, and must have room for a vehicle of `radius`."""

    def __init__(self, cfg: WorldConfig, radius: float = 0.0) -> None:
        self._makers = [
            _checked(name, cfg.settings(name), radius) if name in NAMES else _picker(name, radius)
            for name in cfg.weights
        ]
        for number, name in enumerate(cfg.weights):
            if cfg.finish_line and name in BUILT_IN and name.partition("-")[0] in OPEN_KINDS:
                self._makers[number] = partial(_to_finish_line, self._makers[number])
        totals = np.cumsum(list(cfg.weights.values()))
        self._limits = totals[:-1] / totals[-1]

    def __call__(self, keys: Keys) -> list[Scene]:
        picks = np.searchsorted(self._limits, uniform(fork(keys, "mix")), "right")
        return [self._makers[pick](key) for pick, key in zip(picks.tolist(), fork(keys, "layout"), strict=True)]


def elsewhere(scene: Scene, key: np.uint64) -> Scene:
    """Another generated world: of the same kind and difficulty, or for a user's map a corridor or a track."""
    name = scene.name.partition("/")[0]
    if name not in NAMES:
        name = "track-medium" if len(scene.gates) else "corridor-medium"
    return generator(name, {})(key)


def _checked(name: str, settings: dict[str, Any], radius: float) -> Maker:
    """Worlds that come without a route are tried out, so that most mistakes show before a run begins."""
    make = generator(name, settings)
    if name.partition("-")[0] not in KINDS:
        for key in range(TRIED_WORLDS):
            require_flyable(make(np.uint64(key)), radius)
    return make


def _to_finish_line(make: Maker, key: np.uint64) -> Scene:
    return replace(make(key), goal_normal=np.array([1.0, 0.0, 0.0]))


def _picker(name: str, radius: float) -> Maker:
    path = Path(name).expanduser()
    if not (name and path.exists()):
        raise InputError(f"{name}: no such map file, folder or generated world ({', '.join(NAMES)})")
    scenes = load_maps(path)
    for scene in scenes:
        require_flyable(scene, radius)
    return lambda key: scenes[int(key) % len(scenes)]


class Episodes(NamedTuple):
    keys: Keys  # (n,) every random draw of an episode follows from its key
    scenes: Sequence[Scene]
    wind_m_s: NDArray[np.float64] | None  # (n,) the benchmark's wind W, or None to draw it from the config


class Source(NamedTuple):
    """`episodes(worlds, numbers)` gives those worlds their episodes of those numbers.

    With `jitter`, which is training, it must be a pure function: it may be called ahead of time, on other threads.
    """

    episodes: Callable[[NDArray[np.int64], NDArray[np.int64]], Episodes]
    split: str  # names the bank of textures
    jitter: bool  # whether starts are scattered, or at rest on the start site


def endless(cfg: WorldConfig, seed: int, stream: str = "train", radius: float = 0.0) -> Source:
    """Training: a new layout for every episode."""
    layouts = Layouts(cfg, radius)

    def episodes(worlds: NDArray[np.int64], numbers: NDArray[np.int64]) -> Episodes:
        keys = episode_keys(seed, stream, worlds, numbers)
        return Episodes(keys, layouts(keys), None)

    return Source(episodes, "train", jitter=True)


class Trial(NamedTuple):
    """An episode that was assigned beforehand. It flies the same in any batch."""

    scene: Scene
    key: np.uint64
    wind_m_s: float


def assigned(trials: Sequence[Trial], num_envs: int, split: str) -> Source:
    """World w flies trials w, w + num_envs and so on. Past the end they begin again."""

    def episodes(worlds: NDArray[np.int64], numbers: NDArray[np.int64]) -> Episodes:
        scenes, keys, winds = zip(*(trials[i] for i in (numbers * num_envs + worlds) % len(trials)), strict=True)
        return Episodes(np.array(keys, np.uint64), scenes, np.array(winds, np.float64))

    return Source(episodes, split, jitter=False)
