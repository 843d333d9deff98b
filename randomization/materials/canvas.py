"""Periodic fields that the recipes paint with: noise, courses, cells and scattered shapes.

Everything is float32 and colours are planar, (3, SIDE, SIDE), which keeps a whole bank near a second.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from randomization.materials.texture import Field

SIDE = 256
X: Field = np.arange(0.5, SIDE, dtype=np.float32)[None, :]  # texel centres, to the right
Y: Field = X.T  # downwards
Index = NDArray[np.intp]
Rgb = tuple[float, float, float]  # sRGB, 0 to 255


class Surface(NamedTuple):
    """What a recipe returns."""

    size_m: float
    color: Field  # (3, SIDE, SIDE) sRGB, 0 to 255
    height_mm: Field
    roughness: Field | float
    metalness: Field | float = 0.0
    slopes: tuple[Field, Field] | None = None  # (right, up) in place of the height's, for loose leaves


class Strewn(NamedTuple):
    """Which of the scattered shapes lies on top at each texel."""

    covered: NDArray[np.bool_]
    order: Index  # later shapes hide earlier ones
    along: Field  # -1 to 1
    across: Field  # -1 to 1


def ramp(value: Any, low: float, high: float) -> Field:
    """0 at `low` and 1 at `high`, in either order, and level beyond them."""
    return np.clip((value - low) * (1 / (high - low)), 0, 1)


def rgb(color: Any) -> Field:
    """A colour that broadcasts over a field."""
    return np.asarray(color, np.float32).reshape(3, 1, 1)


def blend(under: Field, over: Field | Rgb, amount: Any) -> Field:
    return under + ((rgb(over) if isinstance(over, tuple) else over) - under) * amount


def wave(position: Any, cycles: float) -> Field:
    """A cosine with `cycles` periods in SIDE texels."""
    return np.cos(position * (2 * np.pi * float(cycles) / SIDE))


def seam(position: Any, count: int) -> Field:
    """Texels to the nearest of `count` evenly spaced lines, the first at 0."""
    turns = position * (count / SIDE)
    return np.abs(turns - np.rint(turns)) * (SIDE / count)


class Canvas:
    """One bank's generator. Noise fields are made once and then reused at random offsets."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._fields: dict[tuple[float, ...], Field] = {}

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def integer(self, low: int, high: int) -> int:
        """From `low` to `high`, both included."""
        return int(self.rng.integers(low, high + 1))

    def pick[T](self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def draws(self, count: int, low: float = -1.0, high: float = 1.0) -> Field:
        return low + (high - low) * self.rng.random(count, np.float32)

    def near(self, color: Rgb, spread: float = 0.06) -> Field:
        """The colour, a little lighter or darker, and warmer or cooler. Greys that turn green or pink look false."""
        warmth = self.between(-spread, spread) / 4
        return rgb(color) * (1 + self.between(-spread, spread) + rgb((warmth, 0, -warmth)))

    def palette(self, colors: Sequence[Rgb], index: Index, spread: float) -> Field:
        """A colour for each index, somewhere along `colors` and up to `spread` lighter or darker."""
        count = int(index.max()) + 1
        place = self.draws(count, 0, len(colors) - 1)
        table = np.stack([np.interp(place, range(len(colors)), part) for part in zip(*colors, strict=True)])
        return (table.astype(np.float32) * (1 + spread * self.draws(count))).take(index, 1)

    def noise(self, low: float, high: float = SIDE, slope: float = 1.0, tall: float = 1.0) -> Field:
        """Unit-variance noise between two frequencies (cycles a repeat), with features `tall` times as tall as wide."""
        key = (low, high, slope, tall)
        if key not in self._fields:
            down, right = fft.fftfreq(SIDE, 1 / SIDE)[:, None] * tall, fft.rfftfreq(SIDE, 1 / SIDE)
            cycles = np.sqrt((down**2 + right**2).astype(np.float32)) + 1e-3
            gain = cycles**-slope / (1 + np.square(np.square(low / cycles)) + np.square(np.square(cycles / high)))
            gain[0, 0] = 0
            white = self.rng.random((SIDE, SIDE + 2), np.float32) - 0.5
            field = fft.irfft2(white.view(np.complex64) * gain)
            self._fields[key] = np.tile(field / field.std(), (2, 2))
        row, column, flip = self.rng.integers(SIDE, size=3)
        return self._fields[key][row : row + SIDE, column : column + SIDE] * (1 if flip % 2 else -1)

    def grit(self) -> Field:
        return self.noise(40, SIDE, 0.0)

    def mottle(self) -> Field:
        return self.noise(10, SIDE, 1.0)

    def clouds(self) -> Field:
        """Has almost nothing at one or two cycles, which would show the repeat."""
        return self.noise(3, SIDE, 1.35)

    def swell(self) -> Field:
        return self.noise(3, 8)

    def streaks(self) -> Field:
        """Runs down a wall."""
        return self.noise(8, SIDE, 1.0, 12)

    def cracks(self, share: float) -> Field:
        """Hairlines, on about `share` of the area."""
        line = ramp(np.abs(self.noise(1.5, 60, 1.9)), 0.04, 0.005)
        return line * ramp(self.swell(), 1.4 - 3 * share, 2.2 - 3 * share)

    def courses(self, rows: int, columns: int, shifts: Any = 0.0) -> tuple[Index, Field]:
        """Each texel's block and its distance to a joint. `shifts` (rows,) slides each row, in blocks."""
        row = (Y * (rows / SIDE)).astype(np.intp)
        x = X + np.broadcast_to(np.float32(shifts), rows)[row] * (SIDE / columns)
        column = (x * (columns / SIDE)).astype(np.intp) % columns
        return row * columns + column, np.minimum(seam(x, columns), seam(Y, rows))

    def cells(self, rows: int, columns: int, warp: float) -> tuple[Index, Field]:
        """Each texel's Voronoi cell, and how deep inside it lies, in cells. `warp` roughens borders, in texels."""
        x = (X + warp * self.noise(6, 60, 1.4)) * (columns / SIDE)
        y = (Y + warp * self.noise(6, 60, 1.4)) * (rows / SIDE)
        left, top = np.floor(x - 0.5), np.floor(y - 0.5)
        x, y = x - left, y - top
        ids = np.pad(np.arange(rows * columns).reshape(rows, columns), 8, "wrap").ravel()
        sites = self.draws(2 * rows * columns, 0.12, 0.88).reshape(2, -1)[:, ids]
        corner = ((top + 8) * (columns + 16) + left + 8).astype(np.intp)
        first, second, owner = np.full_like(x, 9), np.full_like(x, 9), corner
        for i, j in ((0, 0), (0, 1), (1, 0), (1, 1)):
            at = corner + i * (columns + 16) + j
            square = np.square(sites[0].take(at) + j - x) + np.square(sites[1].take(at) + i - y)
            owner = owner + (at - owner) * (square < first)
            first, second = np.minimum(first, square), np.minimum(second, np.maximum(first, square))
        return ids.take(owner), np.sqrt(second) - np.sqrt(first)

    def strew(self, count: int, length: float, width: float, angles: Field | None = None, sprig: int = 1) -> Strewn:
        """Pointed ovals, at most `length` by `width` texels, in bunches of `sprig` from nearby stems."""
        along, across = np.meshgrid(
            np.linspace(-1, 1, int(1.4 * length) + 2, dtype=np.float32),
            np.linspace(-1, 1, int(1.4 * width) | 1, dtype=np.float32) * (width >= 2),
        )
        inside = np.abs(across) <= 1.05 - along**2
        along, across = along[inside], across[inside]
        angle = (np.pi * self.draws(count) if angles is None else angles)[:, None]
        scale = self.draws(count, 0.3, 0.5)[:, None]
        cos, sin = scale * np.cos(angle), scale * np.sin(angle)
        x, y = (np.repeat(self.draws(count, SIDE, 2 * SIDE), sprig)[:count, None] for _ in range(2))
        if sprig > 1:
            x, y = (middle + 0.4 * length * self.draws(count)[:, None] for middle in (x, y))
        a, b = length * (along + 1), width * across + 0.12 * length * along**2
        column, row = (x + a * cos - b * sin).astype(np.int32), (y + a * sin + b * cos).astype(np.int32)
        top = np.full(SIDE * SIDE, -1, np.int32)
        texels = ((row & SIDE - 1) * SIDE + (column & SIDE - 1)).ravel()
        np.maximum.at(top, texels, np.arange(texels.size, dtype=np.int32))
        sample = np.maximum(top, 0).reshape(SIDE, SIDE)
        index = sample // len(along)
        point = sample - index * len(along)
        return Strewn((top >= 0).reshape(SIDE, SIDE), index.astype(np.intp), along.take(point), across.take(point))

    def scratches(self, count: int, length: float) -> Field:
        marks = self.strew(count, length, 1)
        return marks.covered * (1 - marks.along**2) * self.draws(count, 0.2, 1).take(marks.order)
