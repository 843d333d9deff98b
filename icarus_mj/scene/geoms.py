"""A row of the geom table, and the signed distance to it."""

import numpy as np

from icarus_mj.jit import lean, scalar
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
    mixed,
    norm,
    saturate,
    times,
    vec,
)

PLANE, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX = 0, 2, 3, 4, 5, 6  # as in mujoco.mjtGeom
MESH = 7  # stands for triangles, which are all that kernels meet of it
# A triangle lies in its own z = 0, with corners (−a, −b), (a, −b) and (c, b) for a `half` of (a, b, c).
TRIANGLE = 16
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
        ("index", "i4"),  # of a MESH in Scene.meshes, or of a TRIANGLE's patch
        # Motion: `keys` offsets from `pos`, from Scene.keys[first_key] on, are played back and forth.
        ("first_key", "i4"),
        ("keys", "i4"),  # 0 for a geom at rest
        ("key_s", "f4"),  # from one key to the next
        ("phase_s", "f4"),  # how far it has been played when an episode begins
        ("look", "i2"),  # which of an episode's materials a BARE geom wears: see `randomization.roles.look`
        ("solid", "?"),
        ("visible", "?"),
    ],
    align=True,
)


@scalar
def reach_along(geom: Array, axis: int) -> Real:
    """Half the extent of a geom's box along an axis of the world. Not for planes."""
    half = (geom.half[0], geom.half[1], ZERO if geom.kind == TRIANGLE else geom.half[2])
    return dot(half, (abs(geom.rot[axis, 0]), abs(geom.rot[axis, 1]), abs(geom.rot[axis, 2])))


@lean
def moved(geom: Array, keys: Array, time_s: Real) -> Vec:
    """How far a geom is from its `pos`, at a time of the episode."""
    if geom.keys == 0:
        return ZERO, ZERO, ZERO
    last = geom.keys - 1
    played = (time_s + geom.phase_s) / geom.key_s % max(2 * last, 1)
    at = min(last - abs(played - last), last) if last else 0.0
    before = max(min(int(at), last - 1), 0)
    return mixed(
        vec(keys[geom.first_key + before]), vec(keys[geom.first_key + min(before + 1, last)]), F32(at - before)
    )


@scalar
def distance_to(geom: Array, point: Vec) -> Real:
    """Signed distance from a world point to a geom at its `pos`."""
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
    if kind == TRIANGLE:
        return _triangle_distance(half, p)
    if kind == ELLIPSOID:
        return _ellipsoid_distance(half, p)
    return norm((p[0], p[1], greater(abs(p[2]) - (half[2] - half[0]), ZERO))) - half[0]  # sphere, capsule


@scalar
def rough_distance(kind: int, half: Vec, p: Vec) -> Real:
    """As `local_distance`, but to first order for an ellipsoid: never too far, and many times quicker."""
    if kind != ELLIPSOID:
        return local_distance(kind, half, p)
    x, y, z = p[0] / half[0], p[1] / half[1], p[2] / half[2]
    level = norm((x, y, z))
    return level * (level - ONE) / (norm((x / half[0], y / half[1], z / half[2])) + TINY)


@scalar
def _triangle_distance(half: Vec, p: Vec) -> Real:
    """Never negative: a mesh is a shell."""
    a, b, c = half
    base = _edge(p[0] + a, p[1] + b, a + a, ZERO)
    right, left = _edge(p[0] - a, p[1] + b, c - a, b + b), _edge(p[0] - c, p[1] - b, -a - c, -b - b)
    within = base[1] & right[1] & left[1]
    return np.sqrt(p[2] * p[2] + (ZERO if within else lesser(base[0], lesser(right[0], left[0]))))


@scalar
def _edge(x: Real, y: Real, dx: Real, dy: Real) -> tuple[Real, bool]:
    """The squared distance from (x, y) to the edge from the origin to (dx, dy), and whether it lies to its left."""
    share = saturate((x * dx + y * dy) / greater(dx * dx + dy * dy, TINY))
    return (x - share * dx) * (x - share * dx) + (y - share * dy) * (y - share * dy), dx * y > dy * x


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
