"""How much of a lamp, or of the light from all round, one geom hides from one point. All in the geom's frame."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.rendering.rays import FOLIAGE, hit, inverse_of, leafy
from icarus_mj.scalars import (
    F32,
    HALF,
    ONE,
    TINY,
    ZERO,
    Real,
    Vec,
    along,
    clamp,
    dot,
    greater,
    lesser,
    minus,
    norm,
    saturate,
    times,
)
from icarus_mj.scene.geoms import BOX, CAPSULE, CYLINDER, TRIANGLE, rough_distance

REACH_M = F32(0.55)  # of ambient occlusion
Span = tuple[Real, Real]


@scalar
def covered(kind: int, half: Vec, p: Vec, lamp: Vec, radius: Real, blur: Span) -> Real:
    """The share of a lamp of `radius` that is hidden from `p`. `blur` bounds how soft the edges are.

    It measures how far the line to the lamp passes from the geom's outline, against the width of the beam there.
    """
    ray = minus(lamp, p)
    if kind == TRIANGLE:
        return ONE if hit(TRIANGLE, half, p, ray) < ONE else ZERO
    if kind == BOX:
        return _box_cover(half, p, lamp, ray, radius, blur)
    if kind in (CYLINDER, CAPSULE):
        t = -(p[0] * ray[0] + p[1] * ray[1]) / (ray[0] * ray[0] + ray[1] * ray[1] + TINY)
        if kind == CYLINDER:
            inverse = inverse_of(ray)[2]
            first, second = (-half[2] - p[2]) * inverse, (half[2] - p[2]) * inverse
            t = saturate(clamp(t, lesser(first, second), greater(first, second)))
            x, y, z = along(p, ray, t)
            cover = _band(np.sqrt(x * x + y * y), half[0], clamp(t * radius, blur[0], blur[1]))
            return cover if (abs(z) < half[2] + F32(1e-3)) & (t > ZERO) else ZERO
        level = clamp(p[2] + saturate(t) * ray[2], half[0] - half[2], half[2] - half[0])
        p, half = (p[0], p[1], p[2] - level), (half[0], half[0], half[0])
    squeeze, size = (ONE / half[0], ONE / half[1], ONE / half[2]), lesser(half[0], lesser(half[1], half[2]))
    start, way = times(p, squeeze), times(ray, squeeze)
    t = saturate(-dot(start, way) / dot(way, way))
    off = norm(along(start, way, t))
    if kind == FOLIAGE:
        return saturate(F32(0.5) + F32(8) * (F32(0.5) * (ONE - off * off) - leafy(along(p, ray, t)))) * _band(
            off, ONE, F32(0.05)
        )
    return _band(off * size, size, clamp(t * radius, blur[0], blur[1])) if t > ZERO else ZERO


@scalar
def crowded(kind: int, half: Vec, probe: Vec) -> Real:
    """From 0 to 1: how near the geom is to a point `REACH_M` off a surface. Thin things count for less."""
    distance = rough_distance(kind, half, probe)
    girth = greater(lesser(half[0], half[1]), lesser(greater(half[0], half[1]), half[2]))  # the middle one
    if kind == TRIANGLE:
        girth = half[1]
    return saturate(ONE - distance * (ONE / REACH_M)) * lesser(np.sqrt(girth * F32(3)), ONE)


@scalar
def _box_cover(half: Vec, p: Vec, lamp: Vec, ray: Vec, radius: Real, blur: Span) -> Real:
    """By separating axes: the box's own three, and the three across both it and the line."""
    apart = _beside(half[0], p[0], lamp[0]) | _beside(half[1], p[1], lamp[1]) | _beside(half[2], p[2], lamp[2])
    x, y, z = abs(ray[0]) + F32(1e-6), abs(ray[1]) + F32(1e-6), abs(ray[2]) + F32(1e-6)
    t = greater((abs(p[0]) - half[0]) / x, greater((abs(p[1]) - half[1]) / y, (abs(p[2]) - half[2]) / z))
    beam = clamp(saturate(t) * radius, blur[0], blur[1])
    first = _band(abs(p[1] * ray[2] - p[2] * ray[1]), half[1] * z + half[2] * y, beam * _length(y, z))
    second = _band(abs(p[2] * ray[0] - p[0] * ray[2]), half[2] * x + half[0] * z, beam * _length(x, z))
    third = _band(abs(p[0] * ray[1] - p[1] * ray[0]), half[0] * y + half[1] * x, beam * _length(x, y))
    return ZERO if apart else lesser(first, lesser(second, third))


@scalar
def _beside(half: Real, p: Real, lamp: Real) -> bool:
    return (abs(lamp) > half) & (p * np.copysign(ONE, lamp) > half)


@scalar
def _length(a: Real, b: Real) -> Real:
    """√(a² + b²) to within 4%."""
    return F32(0.96) * greater(a, b) + F32(0.4) * lesser(a, b)


@scalar
def _band(off: Real, half: Real, beam: Real) -> Real:
    """The share of a beam of half width `beam` that a band hides, whose middle is `off` from the beam's."""
    return saturate(lesser(HALF * (half - off + beam), half) / beam)
