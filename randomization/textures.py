"""A bank of procedural, tileable textures. Each split has its own."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from randomization.streams import episode_keys

BANK_SIZE, SIDE = 96, 128
Pattern = NDArray[np.float64]  # (SIDE, SIDE), from 0 to 1
_V, _U = np.mgrid[:SIDE, :SIDE] / SIDE


@cache
def texture_bank(split: str) -> NDArray[np.uint8]:
    """(BANK_SIZE, SIDE, SIDE, 3) pale textures, to be tinted by a material's colour."""
    keys = episode_keys(0, f"textures/{split}", np.arange(BANK_SIZE), 0)
    patterns = (_clouds, _checker, _stripes, _bricks, _blotches, _planks, _dots, _clouds)
    bank = [_paint(patterns[i % len(patterns)], np.random.default_rng(key)) for i, key in enumerate(keys)]
    return np.stack(bank)


def _paint(pattern: Callable[[np.random.Generator], Pattern], rng: np.random.Generator) -> NDArray[np.uint8]:
    dark = np.clip(rng.uniform(0.4, 0.95) + rng.normal(0.0, 0.04, 3), 0.0, 1.0)
    blend = pattern(rng)[..., None]
    grain = 1.0 - rng.uniform(0.0, 0.25) * _noise(rng, 0.7)[..., None]
    image = (255 * grain * (dark + (1.0 - dark) * blend)).astype(np.uint8)
    return np.rot90(image, rng.integers(4))


def _noise(rng: np.random.Generator, slope: float, stretch: float = 1.0) -> Pattern:
    """Noise whose amplitude falls as frequency to the power of `slope`."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], stretch * np.fft.rfftfreq(SIDE)) + 1.0 / SIDE
    field = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIDE, SIDE))) / frequency**slope)
    return np.clip(0.5 + (field - field.mean()) / (5.0 * field.std()), 0.0, 1.0)


def _clouds(rng: np.random.Generator) -> Pattern:
    return _noise(rng, rng.uniform(1.0, 2.2))


def _blotches(rng: np.random.Generator) -> Pattern:
    return (_noise(rng, rng.uniform(1.5, 2.5)) > rng.uniform(0.35, 0.55)).astype(float)


def _checker(rng: np.random.Generator) -> Pattern:
    cells = 2 * rng.integers(1, 4)
    return (np.floor(_U * cells) + np.floor(_V * cells)) % 2


def _stripes(rng: np.random.Generator) -> Pattern:
    return ((rng.integers(1, 6) * (_U + rng.integers(2) * _V)) % 1 < rng.uniform(0.3, 0.85)).astype(float)


def _dots(rng: np.random.Generator) -> Pattern:
    cells = rng.integers(2, 7)
    return (np.hypot(_U * cells % 1 - 0.5, _V * cells % 1 - 0.5) > rng.uniform(0.15, 0.4)).astype(float)


def _bricks(rng: np.random.Generator) -> Pattern:
    rows, per_row = 2 * rng.integers(1, 6), rng.integers(2, 5)
    row, down = np.divmod(_V * rows, 1)
    column, across = np.divmod(_U * per_row + 0.5 * rng.integers(2) * row, 1)
    shade = rng.uniform(0.6, 1.0, (rows, per_row))[row.astype(int), column.astype(int) % per_row]
    return shade * ((down > 0.03 * rows / 2) & (across > 0.03 * per_row / 2))


def _planks(rng: np.random.Generator) -> Pattern:
    planks = rng.integers(3, 9)
    plank, across = np.divmod(_V * planks, 1)
    shade = rng.uniform(0.0, 0.5, planks)[plank.astype(int)]
    return (shade + 0.5 * _noise(rng, 1.2, stretch=10.0)) * (across > 0.08)
