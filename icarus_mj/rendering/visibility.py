"""Which part each pixel of a tile shows, and at what depth."""

import numpy as np

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.camera import as_lens, bent_ray, plain_ray, straight_ray
from icarus_mj.rendering.packets import begin_walk, few, is_dense, next_part, take
from icarus_mj.rendering.rays import FOLIAGE, hit, inverse_of
from icarus_mj.rendering.records import CUBE, FITTED, LEAFY, TRUE_SCALE
from icarus_mj.rendering.scratch import CACHED, PIXELS, SIDE, at, bounds, pick, pick_real, set_at
from icarus_mj.scalars import (
    F32,
    HALF,
    I32,
    INF,
    ONE,
    ZERO,
    Array,
    Real,
    Vec,
    columns,
    cross,
    dot,
    greater,
    into,
    minus,
    out_of,
    vec,
)
from icarus_mj.scene.geoms import BARE, BOX, CAPSULE, CYLINDER, ELLIPSOID, PLANE, SPHERE, TRIANGLE, moved

_ROWS, _COLUMNS = np.indices((SIDE, SIDE), F32).reshape(2, PIXELS)


@stage
def aim(tile: Array, top: int, left: int) -> None:
    """Fills in the rays of the tile whose first pixel this is."""
    lens, axes, column, row = as_lens(tile.optics), columns(tile.axes), F32(left), F32(top)
    if tile.bent:
        for i in range(PIXELS):
            y, z, _, slope = bent_ray(lens, column + _COLUMNS[i], row + _ROWS[i])
            set_at(tile.ray, i, out_of(axes, (ONE, y, z)))
            tile.lands[i] = ONE if slope > ZERO else ZERO
    elif lens[4]:
        for i in range(PIXELS):
            y, z = plain_ray(lens, column + _COLUMNS[i], row + _ROWS[i])
            set_at(tile.ray, i, out_of(axes, (ONE, y, z)))
            tile.lands[i] = ONE
    else:
        for i in range(PIXELS):
            y, z = straight_ray(lens, column + _COLUMNS[i], row + _ROWS[i])
            set_at(tile.ray, i, out_of(axes, (ONE, y, z)))
            tile.lands[i] = ONE


@stage
def trace(tile: Array, seen: Array, shapes: Array, wardrobe: Array, photo: bool) -> None:
    """Fills in the tile's `depth` and `part`."""
    nodes, farthest = shapes[1], INF
    for i in range(PIXELS):
        tile.limit[i], tile.part[i] = INF if tile.lands[i] > ZERO else ZERO, -1
    tile.dense, tile.sorts = is_dense(nodes), True
    if tile.dense:
        for i in range(PIXELS):
            set_at(tile.inverse, i, inverse_of(at(tile.ray, i)))
    cone = bounds(tile.ray, tile.limit) if tile.bent or tile.optics[4] else _corner_bounds(tile.ray)
    begin_walk(tile, nodes, vec(tile.eye), cone, ZERO, (ZERO, INF))
    while True:
        g = next_part(tile, nodes, farthest, ZERO)
        if g < 0:
            break
        if tile.dense and shapes[0][g].kind == TRIANGLE and few(tile.rays):
            _trace_few(tile, g, shapes[0][g], shapes[3])
            continue
        entry = seen[recall(tile, seen, g, shapes, wardrobe, photo)]
        # A literal kind gives each shape a loop of its own, with no branch inside.
        if entry.kind == PLANE:
            farthest = _trace(tile, PLANE, entry)
        elif entry.kind == BOX:
            farthest = _trace(tile, BOX, entry)
        elif entry.kind == CYLINDER:
            farthest = _trace(tile, CYLINDER, entry)
        elif entry.kind == TRIANGLE:
            farthest = _trace(tile, TRIANGLE, entry)
        elif entry.kind == ELLIPSOID:
            farthest = _trace(tile, ELLIPSOID, entry)
        elif entry.kind == CAPSULE:
            farthest = _trace(tile, CAPSULE, entry)
        elif entry.kind == FOLIAGE:
            farthest = _trace(tile, FOLIAGE, entry)
    for i in range(PIXELS):
        tile.depth[i] = greater(tile.limit[i], ZERO if tile.part[i] >= 0 else INF)


@lean
def _corner_bounds(rays: Array) -> tuple[Vec, Vec]:
    """As `bounds`, for rays that change linearly over the tile."""
    a, b, c, d = at(rays, 0), at(rays, SIDE - 1), at(rays, PIXELS - SIDE), at(rays, PIXELS - 1)
    low = min(a[0], b[0], c[0], d[0]), min(a[1], b[1], c[1], d[1]), min(a[2], b[2], c[2], d[2])
    return low, (max(a[0], b[0], c[0], d[0]), max(a[1], b[1], c[1], d[1]), max(a[2], b[2], c[2], d[2]))


@lean
def _trace(tile: Array, kind: int, entry: Array) -> Real:
    half, origin, axes, part = vec(entry.half), vec(entry.origin), columns(entry.axes), entry.part
    farthest, zero = I32(0), tile.zero
    for i in range(PIXELS):
        t = hit(kind, half, origin, into(axes, at(tile.ray, i)))
        nearer = t < tile.limit[i]
        tile.part[i] = pick(zero, nearer, part, tile.part[i])
        tile.limit[i] = depth = pick_real(zero, nearer, t, tile.limit[i])
        farthest = max(farthest, F32(depth).view(I32))
    return I32(farthest).view(F32)


@lean
def _trace_few(tile: Array, g: int, part: Array, keys: Array) -> None:
    """Most triangles of a fine mesh meet a ray or two, and are not worth remembering."""
    axes, rays = columns(part.rot), tile.rays if part.visible else np.uint64(0)
    origin = eye_in(part, keys, tile)
    while rays:
        i, rays = take(rays)
        t = hit(TRIANGLE, vec(part.half), origin, into(axes, at(tile.ray, i)))
        if t < tile.limit[i]:
            tile.part[i], tile.limit[i] = g, t


@lean
def eye_in(part: Array, keys: Array, tile: Array) -> Vec:
    """The camera's place in a part's frame."""
    return into(columns(part.rot), minus(minus(vec(tile.eye), moved(part, keys, tile.time_s)), vec(part.pos)))


@lean
def surface_of(part: Array, wardrobe: Array) -> Array:
    return wardrobe[0][part.look] if part.material == BARE else wardrobe[1][part.material]


@lean
def drawn_kind(part: Array, surface: Array, photo: bool) -> int:
    if part.kind != SPHERE and part.kind != ELLIPSOID:
        return part.kind
    return FOLIAGE if photo and surface.finish >> 16 == LEAFY else ELLIPSOID


@lean
def recall(tile: Array, seen: Array, g: int, shapes: Array, wardrobe: Array, photo: bool) -> np.uint64:
    """Where in `seen` part `g` is, as this view sees it."""
    slot = np.uint64(g) % np.uint64(CACHED)
    if seen[slot].part != g or seen[slot].stamp != tile.stamp:
        notice(seen[slot], tile, g, shapes, wardrobe, photo)
    return slot


@lean
def notice(entry: Array, tile: Array, g: int, shapes: Array, wardrobe: Array, photo: bool) -> None:
    """Fills in a SEEN record."""
    part = shapes[0][g]
    _note(entry, tile, g, part, eye_in(part, shapes[3], tile), surface_of(part, wardrobe), photo)
    entry.owner = shapes[2][part.index].owner if part.kind == TRIANGLE else g


@stage
def _note(entry: Array, tile: Array, g: int, part: Array, origin: Vec, surface: Array, photo: bool) -> None:
    half, frame, kind = vec(part.half), columns(part.rot), drawn_kind(part, surface, photo)
    centre = into(frame, vec(part.pos))
    order, signs, ours = (0, 1, 2), (ONE, ONE, ONE), surface.mapping >= TRUE_SCALE
    if kind == BOX and ours:  # stand it upright, so that courses of bricks run level
        x, y, z = abs(frame[0][2]), abs(frame[1][2]), abs(frame[2][2])
        order = (0, 1, 2) if z >= max(x, y) else (1, 2, 0) if x > y else (2, 0, 1)
        signs = (ONE, ONE, np.copysign(ONE, frame[order[2]][2]))
    outside = (abs(origin[0]) > half[0], abs(origin[1]) > half[1], abs(origin[2]) > half[2])
    # Walls and floors fill most pixels, and show a single face: that is drawn as a plane, at half the cost.
    one_face = kind == BOX and surface.mapping != CUBE and outside[0] + outside[1] + outside[2] == 1
    if one_face and not outside[order[2]]:
        order = (order[1], order[2], order[0]) if outside[order[0]] else (order[0], order[2], order[1])
        signs = (ONE, signs[2], ONE)
    if one_face or kind == TRIANGLE:
        signs = (signs[0], signs[1], np.copysign(ONE, origin[order[2]]))
    for row in range(3):
        i, sign = order[row], signs[row]
        entry.origin[row], entry.centre[row], entry.half[row] = sign * origin[i], sign * centre[i], half[i]
        entry.scale[row] = HALF if surface.mapping == FITTED else surface.scale[i]
        if surface.per_size and kind != TRIANGLE and ZERO < half[i] < INF:
            entry.scale[row] /= half[i]
        for axis in range(3):
            entry.axes[axis, row] = sign * frame[i][axis]
    axes = columns(entry.axes)
    entry.hand = np.copysign(ONE, dot(cross(axes[0], axes[1]), axes[2]))
    entry.part, entry.stamp, entry.kind = g, tile.stamp, (PLANE if one_face else kind) if part.visible else -1
    entry.side, entry.offset, entry.tint = surface.side, surface.offset, surface.tint
    entry.finish, entry.mapping = surface.finish, surface.mapping
    if one_face:
        entry.origin[2] -= entry.half[2]
