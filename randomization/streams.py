"""Random numbers as pure functions of a key and a counter.

An episode's key comes from (seed, split, world, episode), and each draw from that key, a name and a
step. There is no generator state, so a draw depends on neither batch size, order nor history.
"""

import math
import zlib
from functools import partial

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

Keys = NDArray[np.uint64]
# For kernels' helpers. Without these options, Numba would take them from whichever kernel called one first.
exact = partial(njit, fastmath=False, error_model="numpy", forceinline=True, _nrt=False)


@exact(cache=True)
def mix(key: np.uint64, counter: int) -> np.uint64:
    """Output `counter` of the SplitMix64 generator (Steele et al. 2014) that starts at `key`."""
    z = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@exact
def uniform_at(key: np.uint64, counter: int) -> float:
    """One draw in [0, 1)."""
    return float(mix(key, counter) >> np.uint64(11)) * 2.0**-53


@exact
def normal_at(key: np.uint64, counter: int) -> float:
    """One standard normal draw, by Box and Muller's transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform_at(key, 2 * counter)))
    return radius * math.cos(2.0 * math.pi * uniform_at(key, 2 * counter + 1))


@njit(cache=True)
def _mix_all(keys: Keys, counters: NDArray[np.int64]) -> Keys:
    mixed = np.empty_like(keys)
    for i in range(len(keys)):
        mixed[i] = mix(keys[i], counters[i])
    return mixed


@njit(cache=True)
def _draw_all(keys: Keys, count: int, gaussian: bool) -> NDArray[np.float64]:
    draws = np.empty((len(keys), count))
    for i in range(len(keys)):
        for j in range(count):
            draws[i, j] = normal_at(keys[i], j) if gaussian else uniform_at(keys[i], j)
    return draws


def fork(keys: Keys, label: str | ArrayLike) -> Keys:
    """Independent keys (N,) for a purpose (a name), or for a step or index (one number, or one a key)."""
    counters = np.empty(len(keys), np.int64)
    counters[:] = zlib.crc32(label.encode()) if isinstance(label, str) else label
    return _mix_all(np.ascontiguousarray(keys), counters)


def episode_keys(seed: int, split: str, world: ArrayLike, episode: ArrayLike) -> Keys:
    """Keys (N,) for episodes of the worlds (N,). Splits ("train", "validation", "test") share none."""
    root = np.zeros(np.size(world), np.uint64)
    return fork(fork(fork(fork(root, seed), split), world), episode)


def uniform(keys: Keys, *shape: int) -> NDArray[np.float64]:
    """Draws (N, *shape) in [0, 1). The same keys give the same draws: `fork` them first."""
    return _draw_all(keys, math.prod(shape), False).reshape(len(keys), *shape)


def normal(keys: Keys, *shape: int) -> NDArray[np.float64]:
    """Standard normal draws (N, *shape)."""
    return _draw_all(keys, math.prod(shape), True).reshape(len(keys), *shape)
