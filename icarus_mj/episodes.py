"""Which episode each world of the batch flies next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icarus_mj.scene.generators import DIFFICULTIES, generator
from icarus_mj.scene.scene import Scene
from randomization.streams import Keys, episode_keys, fork


@dataclass
class WorldConfig:
    difficulty: str = field(default="medium", metadata={"choices": DIFFICULTIES})


class Episodes(NamedTuple):
    keys: Keys  # (n,) every random draw of an episode follows from its key
    scenes: Sequence[Scene]
    wind_m_s: NDArray[np.float64] | None  # (n,) the benchmark's wind W, or None to draw it from the config


class Source(NamedTuple):
    """`episodes(worlds, numbers)` is a pure function: it gives those worlds their episodes of those numbers."""

    episodes: Callable[[NDArray[np.int64], NDArray[np.int64]], Episodes]
    split: str  # names the bank of textures
    jitter: bool  # whether starts are scattered, or at rest on the start site


def generate(cfg: WorldConfig, keys: Keys) -> list[Scene]:
    return list(map(generator(f"corridor-{cfg.difficulty}", {}), fork(keys, "layout")))


def endless(cfg: WorldConfig, seed: int, stream: str = "train") -> Source:
    """Training: a new layout for every episode."""

    def episodes(worlds: NDArray[np.int64], numbers: NDArray[np.int64]) -> Episodes:
        keys = episode_keys(seed, stream, worlds, numbers)
        return Episodes(keys, generate(cfg, keys), None)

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
