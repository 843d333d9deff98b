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
    scaled,
    times,
)
from icarus_mj.scene.geoms import BOX, CAPSULE, CYLINDER, PLANE


@scalar
def hit(kind: int, half: Vec, origin: Vec, ray: Vec) -> Real:
    """The t > 0 at which origin + t·ray enters the geom, or infinity. A geom is unseen from inside."""
    if kind == PLANE:
        enter = -origin[2] / ray[2]
        p = along(origin, ray, enter)
        leave = INF if (abs(p[0]) <= half[0]) & (abs(p[1]) <= half[1]) & (ray[2] < ZERO) else -INF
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
    return enter if (enter > ZERO) & (enter <= leave) else INF


@scalar
def normal(kind: int, half: Vec, p: Vec) -> Vec:
    """The outward unit normal at a point on the surface."""
    if kind == PLANE:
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
def nearest_hit(half: Vec, origin: Vec, middle: Vec, spread: Vec) -> Real:
    """A lower bound on `hit` for all rays within `spread` of `middle`: infinity if none meets the box."""
    enter, leave = _both(
        _wide_slab(half[0], origin[0], middle[0], spread[0]), _wide_slab(half[1], origin[1], middle[1], spread[1])
    )
    enter, leave = _both((enter, leave), _wide_slab(half[2], origin[2], middle[2], spread[2]))
    return enter if enter <= leave else INF


@scalar
def _both(a: tuple[Real, Real], b: tuple[Real, Real]) -> tuple[Real, Real]:
    return greater(a[0], b[0]), lesser(a[1], b[1])


@scalar
def _slab(half: Real, origin: Real, ray: Real) -> tuple[Real, Real]:
    inverse = ONE / ray
    first, second = (-half - origin) * inverse, (half - origin) * inverse
    return lesser(first, second), greater(first, second)


@scalar
def _wide_slab(half: Real, origin: Real, middle: Real, spread: Real) -> tuple[Real, Real]:
    inward = -middle if origin > ZERO else middle
    gap, fastest, slowest = abs(origin) - half, inward + spread, inward - spread
    crossing = gap / fastest  # of the near face: on the way in from outside, or on the way out from inside
    enter = (crossing if fastest > ZERO else INF) if gap > ZERO else ZERO
    leave = (abs(origin) + half) / slowest if slowest > ZERO else (crossing if fastest < ZERO else INF)
    return enter, leave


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
