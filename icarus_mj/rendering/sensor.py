"""From the light on one pixel to its stored colour."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import F32, HALF, I32, ONE, ZERO, Int, Real, Vec, clamp, cross, greater, saturate

U32 = np.uint32
GREY = F32(0.2)  # where automatic exposure puts a frame's typical light
_LEAST, _MOST, _BIAS = F32(2.0**-15), F32(2.0**16), 112 << 23


@scalar
def packed_light(color: Vec) -> Int:
    """Three small floats in a word, green on top: so the word is also about the logarithm of the brightness."""
    return I32(_small(color[1], 17) << 21 | _small(color[0], 17) << 10 | _small(color[2], 18))


@scalar
def unpacked_light(word: Int) -> Vec:
    bits = U32(word)
    return _large((bits >> 10 & 0x7FF) << 17), _large(bits >> 21 << 17), _large((bits & 0x3FF) << 18)


@scalar
def stops(word: Int) -> Real:
    """About log₂ of a packed light's green."""
    return F32(I32(U32(word) >> 21)) * F32(1 / 64) - F32(15)


@scalar
def _small(x: Real, shift: Int) -> Int:
    return U32(F32(clamp(x, _LEAST, _MOST)).view(I32) - _BIAS + (1 << shift - 1)) >> shift


@scalar
def _large(bits: Int) -> Real:
    return I32(bits + _BIAS).view(F32)


@scalar
def image_flow(left: Real, up: Real, depth: Real, vel: Vec, rate: Vec) -> tuple[Real, Real]:
    """How fast a still point's (left, up) changes, for a camera's velocity and rates in its own frame."""
    turn, nearness = cross(rate, (ONE, left, up)), ONE / depth
    ahead = -turn[0] - vel[0] * nearness
    return -turn[1] - vel[1] * nearness - left * ahead, -turn[2] - vel[2] * nearness - up * ahead


@scalar
def edge_direction(rows: tuple[Vec, Vec, Vec]) -> tuple[Real, Real]:
    """In pixels, right and down, along the edge in a 3×3 patch of `stops`; zero where there is none.

    Averaging along it smooths stairs and keeps the edge sharp.
    """
    top, middle, bottom = rows
    right = top[2] - top[0] + F32(2) * (middle[2] - middle[0]) + bottom[2] - bottom[0]
    down = bottom[0] - top[0] + F32(2) * (bottom[1] - top[1]) + bottom[2] - top[2]
    slope = np.sqrt(right * right + down * down) + F32(1e-6)
    length = F32(0.6) * saturate(slope - F32(0.4)) / slope
    return -down * length, right * length


@scalar
def noise(seed: Int, pixel: Int) -> Vec:
    """Three bell-shaped numbers of unit deviation."""
    bits = _hash(U32(seed + U32(pixel) * 0x9E3779B1))
    return _bell(bits, 0), _bell(bits, 10), _bell(bits, 20)


@scalar
def _hash(x: Int) -> Int:
    """Wellons' lowbias32."""
    x = U32(U32(x ^ x >> 16) * 0x7FEB352D)
    x = U32(U32(x ^ x >> 15) * 0x846CA68B)
    return U32(x ^ x >> 16)


@scalar
def _bell(bits: Int, shift: Int) -> Real:
    return F32(I32((bits >> shift & 31) - (bits >> shift + 5 & 31))) * F32((6 / 1023) ** 0.5)


@scalar
def stored(light: Real, grain: Real) -> Int:
    """A byte, by a camera's tone curve: a toe, a shoulder and gamma. `grain` is the noise as it would be at white."""
    x = greater(light + grain * np.sqrt(greater(light, ZERO) + F32(0.03)), ZERO)
    shown = np.sqrt(saturate(x * (F32(1.02) * x + F32(0.05)) / (x * (x + F32(0.25)) + F32(0.09))))
    return I32(F32(255) * shown + HALF)
