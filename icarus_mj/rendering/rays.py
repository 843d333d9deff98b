"""One ray against one geom, in the geom's own frame. Free of loops, so that they vectorise."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import (
    F32,
    INF,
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
    norm,
    saturate,
    scaled,
    times,
)
from icarus_mj.scene.geoms import BOX, CAPSULE, CYLINDER, PLANE, TRIANGLE

FOLIAGE = 17  # an ellipsoid with gaps


@scalar
def hit(kind: int, half: Vec, origin: Vec, ray: Vec) -> Real:
    """The t > 0 at which origin + t·ray enters the geom, or infinity. A geom is unseen from inside."""
    if kind == PLANE:
        enter = -origin[2] / ray[2]
        p = along(origin, ray, enter)
        leave = INF if (abs(p[0]) <= half[0]) & (abs(p[1]) <= half[1]) & (ray[2] < ZERO) else -INF
    elif kind == TRIANGLE:
        enter = -origin[2] / ray[2]
        p, slack = along(origin, ray, enter), F32(2e-4) + F32(1e-6) * (abs(origin[0]) + abs(origin[1]))
        leave = INF if _on_triangle(half, p[0], p[1], slack) else -INF
    elif kind == BOX:
        enter, leave = _both(_slab(half[0], origin[0], ray[0]), _slab(half[1], origin[1], ray[1]))
        enter, leave = _both((enter, leave), _slab(half[2], origin[2], ray[2]))
    elif kind == CYLINDER:
        enter, leave = _both(_tube(half[0], origin, ray), _slab(half[2], origin[2], ray[2]))
    elif kind == CAPSULE:
        # The ray can enter only the ball that is centred level with where it enters the endless tube.
        level = origin[2] + _tube(half[0], origin, ray)[0] * ray[2]
        centre, inverse = clamp(level, half[0] - half[2], half[2] - half[0]), ONE / half[0]
        enter, leave = _unit_ball(scaled((origin[0], origin[1], origin[2] - centre), inverse), scaled(ray, inverse))
    else:
        squeeze = (ONE / half[0], ONE / half[1], ONE / half[2])
        enter, leave = _unit_ball(times(origin, squeeze), times(ray, squeeze))
        if kind == FOLIAGE:  # the shorter the way through it, the likelier a gap
            chord = (leave - enter) * (leave - enter) * dot(times(ray, squeeze), times(ray, squeeze))
            leave = leave if F32(0.24) * chord > leafy(along(origin, ray, enter)) else -INF
    return enter if (enter > ZERO) & (enter <= leave) else INF


@scalar
def normal(kind: int, half: Vec, p: Vec) -> Vec:
    """The outward unit normal at a point on the surface."""
    if kind in (PLANE, TRIANGLE):
        return ZERO, ZERO, ONE
    if kind == BOX:
        x, y, z = abs(p[0]) - half[0], abs(p[1]) - half[1], abs(p[2]) - half[2]
        on_z = z >= greater(x, y)
        on_x = (x >= y) & (not on_z)
        return (
            np.copysign(ONE, p[0]) if on_x else ZERO,
            ZERO if on_x | on_z else np.copysign(ONE, p[1]),
            np.copysign(ONE, p[2]) if on_z else ZERO,
        )
    if kind == CYLINDER:
        inverse = ONE / half[0]
        inside_wall = (p[0] * p[0] + p[1] * p[1] - half[0] * half[0]) * F32(0.5) * inverse
        on_cap = abs(p[2]) - half[2] > inside_wall
        radial = ZERO if on_cap else inverse
        return p[0] * radial, p[1] * radial, np.copysign(ONE, p[2]) if on_cap else ZERO
    if kind == CAPSULE:
        return scaled((p[0], p[1], p[2] - clamp(p[2], half[0] - half[2], half[2] - half[0])), ONE / half[0])
    gradient = times(p, (ONE / (half[0] * half[0]), ONE / (half[1] * half[1]), ONE / (half[2] * half[2])))
    return scaled(gradient, ONE / norm(gradient))


@scalar
def inverse_of(ray: Vec) -> Vec:
    return _inverse(ray[0]), _inverse(ray[1]), _inverse(ray[2])


@scalar
def box_entry(low: Vec, high: Vec, slowest: Vec, fastest: Vec, near: Real, far: Real) -> Real:
    """The least t from `near` to `far` at which a ray from the origin can be in a box, or infinity.

    `slowest` and `fastest` are the inverses of the least and the greatest that the ray's components can be.
    """
    span = _both((near, far), _wide_slab(low[0], high[0], slowest[0], fastest[0]))
    span = _both(span, _wide_slab(low[1], high[1], slowest[1], fastest[1]))
    enter, leave = _both(span, _wide_slab(low[2], high[2], slowest[2], fastest[2]))
    return enter if enter <= leave else INF


@scalar
def meets_box(low: Vec, high: Vec, inverse: Vec, near: Real, far: Real) -> bool:
    """Whether one ray from the origin, with this inverted direction, is in a box between `near` and `far`."""
    a, b = times(low, inverse), times(high, inverse)
    span = _both((near, far), (lesser(a[0], b[0]), greater(a[0], b[0])))
    span = _both(span, (lesser(a[1], b[1]), greater(a[1], b[1])))
    enter, leave = _both(span, (lesser(a[2], b[2]), greater(a[2], b[2])))
    return enter <= leave


@scalar
def speckle(p: Vec) -> Real:
    """From 0 to 1, in irregular blobs about a unit across."""
    x, y, z = p
    warp = _wave(F32(0.31) * x + F32(0.43) * y - F32(0.37) * z), _wave(F32(0.47) * z - F32(0.41) * x + F32(0.23) * y)
    first = _wave(F32(0.71) * x - F32(0.29) * y + warp[0]) + _wave(F32(0.67) * y + F32(0.33) * z + warp[1])
    return (first + _wave(F32(0.79) * z + F32(0.27) * x + warp[0] - warp[1])) * F32(1 / 3)


@scalar
def leafy(p: Vec) -> Real:
    """How deep into foliage, from 0 to 1, one sees at a point: in clumps, and in leaves."""
    return saturate(speckle(scaled(p, F32(1.1))) + F32(1.2) * speckle(scaled(p, F32(5.3))) - F32(0.6))


@scalar
def _wave(x: Real) -> Real:
    return F32(2) * abs(x - np.floor(x + F32(0.5)))


@scalar
def _inverse(x: Real) -> Real:
    return ONE / (x if abs(x) > TINY else TINY)


@scalar
def _on_triangle(half: Vec, x: Real, y: Real, slack: Real) -> bool:
    """`slack` closes the cracks that rounding would leave between neighbours, to 2 km from the origin."""
    a, b, c = half
    right = (c - a) * (y + b) - (b + b) * (x - a) >= -slack * (a - c + b + b)
    left = (b + b) * (x + a) - (c + a) * (y + b) >= -slack * (a + c + b + b)
    return right & left & (abs(y) <= b + slack) & (abs(x) <= a + slack)


@scalar
def _both(a: tuple[Real, Real], b: tuple[Real, Real]) -> tuple[Real, Real]:
    return greater(a[0], b[0]), lesser(a[1], b[1])


@scalar
def _slab(half: Real, origin: Real, ray: Real) -> tuple[Real, Real]:
    inverse = ONE / ray
    first, second = (-half - origin) * inverse, (half - origin) * inverse
    return lesser(first, second), greater(first, second)


@scalar
def _wide_slab(low: Real, high: Real, slowest: Real, fastest: Real) -> tuple[Real, Real]:
    first, second = low * fastest, high * slowest
    ahead, behind = np.copysign(INF, fastest), np.copysign(INF, -slowest)  # a test of the signs would be a branch
    enter = greater(lesser(first, ahead), lesser(second, behind))
    return enter, lesser(greater(first, ahead), greater(second, behind))


@scalar
def _tube(radius: Real, origin: Vec, ray: Vec) -> tuple[Real, Real]:
    inverse = ONE / radius
    return _unit_ball(scaled((origin[0], origin[1], ZERO), inverse), scaled((ray[0], ray[1], ZERO), inverse))


@scalar
def _unit_ball(origin: Vec, ray: Vec) -> tuple[Real, Real]:
    # Going through the point of closest approach keeps small, distant shapes exact in single precision.
    inverse = ONE / greater(dot(ray, ray), TINY)
    middle = -dot(origin, ray) * inverse
    closest = along(origin, ray, middle)
    square = (ONE - dot(closest, closest)) * inverse
    reach = np.sqrt(greater(square, ZERO))
    return middle - reach, middle + reach if square >= ZERO else -INF
