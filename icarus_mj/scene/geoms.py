"""A row of the geom table, and the signed distance to it."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import (
    F32,
    INF,
    ONE,
    TINY,
    ZERO,
    Array,
    Real,
    Vec,
    along,
    columns,
    dot,
    greater,
    into,
    lesser,
    minus,
    norm,
    times,
    vec,
)

PLANE, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX = 0, 2, 3, 4, 5, 6  # as in mujoco.mjtGeom
BARE = -1

GEOM = np.dtype(
    [
        ("pos", "f4", (3,)),  # world frame, m
        ("rot", "f4", (3, 3)),  # geom frame to world
        # Half extents of the bounding box, for every kind: a capsule's third includes its caps, a
        # plane's is 0, and an endless plane's first two are infinite.
        ("half", "f4", (3,)),
        ("kind", "i4"),
        ("material", "i4"),  # index into Scene.materials, or BARE
        ("solid", "?"),
        ("visible", "?"),
    ],
    align=True,
)


@scalar
def reach_along(geom: Array, axis: int) -> Real:
    """Half the extent of a geom's box along an axis of the world. Not for planes."""
    return dot(vec(geom.half), (abs(geom.rot[axis, 0]), abs(geom.rot[axis, 1]), abs(geom.rot[axis, 2])))


@scalar
def distance_to(geom: Array, point: Vec) -> Real:
    """Signed distance from a world point to a geom."""
    return local_distance(geom.kind, vec(geom.half), into(columns(geom.rot), minus(point, vec(geom.pos))))


@scalar
def local_distance(kind: int, half: Vec, p: Vec) -> Real:
    """Signed distance from a point in the geom's frame. As in MuJoCo, a plane is a whole half-space."""
    if kind == BOX:
        x, y, z = abs(p[0]) - half[0], abs(p[1]) - half[1], abs(p[2]) - half[2]
        outside = norm((greater(x, ZERO), greater(y, ZERO), greater(z, ZERO)))
        return outside + lesser(greater(x, greater(y, z)), ZERO)
    if kind == CYLINDER:
        r, z = np.sqrt(p[0] * p[0] + p[1] * p[1]) - half[0], abs(p[2]) - half[2]
        return norm((greater(r, ZERO), greater(z, ZERO), ZERO)) + lesser(greater(r, z), ZERO)
    if kind == PLANE:
        return p[2]
    if kind == ELLIPSOID:
        return _ellipsoid_distance(half, p)
    return norm((p[0], p[1], greater(abs(p[2]) - (half[2] - half[0]), ZERO))) - half[0]  # sphere, capsule


@scalar
def _ellipsoid_distance(half: Vec, p: Vec) -> Real:
    """Exact outside; inside it is negative, and no deeper than the truth."""
    level = norm((p[0] / half[0], p[1] / half[1], p[2] / half[2]))
    if level <= ONE:
        return (level - ONE) * lesser(half[0], lesser(half[1], half[2]))
    # The nearest point is p·a²/(a² + t) for the t at which that lies on the surface. Newton's method
    # on 1/|u(t)| − 1, which is concave and nearly linear, climbs to it from t = 0.
    squares, t = times(half, half), ZERO
    for _ in range(12):
        w = (ONE / (squares[0] + t), ONE / (squares[1] + t), ONE / (squares[2] + t))
        u = times(times(half, p), w)
        length = norm(u)
        t += (length - ONE) * length * length / greater(dot(times(u, u), w), TINY)
    return t * norm((p[0] / (squares[0] + t), p[1] / (squares[1] + t), p[2] / (squares[2] + t)))


@scalar
def segment_distance(geom: Array, a: Vec, b: Vec, limit: Real) -> Real:
    """The lesser of `limit` and the least signed distance from a geom to the segment from a to b."""
    axes, half = columns(geom.rot), vec(geom.half)
    start, step = into(axes, minus(a, vec(geom.pos))), into(axes, minus(b, a))
    length, low, high, least = norm(step), ZERO, ONE, INF
    # Distance to a convex shape is convex along a line, so a ternary search finds its minimum.
    while True:
        third = (high - low) / F32(3)
        s, t = low + third, high - third
        at_s = local_distance(geom.kind, half, along(start, step, s))
        at_t = local_distance(geom.kind, half, along(start, step, t))
        least = lesser(least, lesser(at_s, at_t))
        unsure = third * length  # no point that is left lies farther than this from a sampled one
        if not (unsure > F32(1e-4) and third > F32(1e-6) and least - unsure < limit):
            return lesser(least, limit)
        low, high = (low, t) if at_s < at_t else (s, high)
