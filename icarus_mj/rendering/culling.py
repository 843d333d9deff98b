"""Which geoms can show in a block of tiles, and how near they can be in each."""

from icarus_mj.jit import scalar
from icarus_mj.rendering.rays import nearest_hit
from icarus_mj.rendering.scratch import BLOCK, Axes
from icarus_mj.rendering.shading import I32
from icarus_mj.scalars import (
    F32,
    INF,
    ONE,
    ZERO,
    Array,
    Real,
    Vec,
    along,
    columns,
    greater,
    into,
    lesser,
    minus,
    out_of,
    scaled,
    vec,
)
from icarus_mj.scene.geoms import BOX, PLANE


@scalar
def load_cones(tile: Array, cones: Array, first: int, size: int) -> None:
    for i in range(BLOCK):
        t = first + min(i, size - 1)
        tile.mid_left[i], tile.half_left[i] = cones[0, t], cones[1, t]
        tile.mid_up[i], tile.half_up[i] = cones[2, t], cones[3, t]


@scalar
def cull(
    tile: Array, geoms: Array, surfaces: Array, eye: Vec, axes: Axes, seen: Array, nearest: Array, distances: Array
) -> int:
    """Lists the geoms that may show in the block, with their least depth in each tile."""
    left, up, found = _span(tile.mid_left, tile.half_left), _span(tile.mid_up, tile.half_up), 0
    for g in range(len(geoms)):
        geom = geoms[g]
        frame, half = columns(geom.rot), vec(geom.half)
        origin = into(frame, minus(eye, vec(geom.pos)))
        local = (into(frame, axes[0]), into(frame, axes[1]), into(frame, axes[2]))
        if not geom.visible or _cone_depth(half, origin, local, left, up) == INF:
            continue
        least = I32(0x7F800000)
        for i in range(BLOCK):
            cone = (tile.mid_left[i], tile.half_left[i]), (tile.mid_up[i], tile.half_up[i])
            tile.nearest[i] = bound = _cone_depth(half, origin, local, cone[0], cone[1])
            least = min(least, F32(bound).view(I32))  # as integers, or the loop would not vectorise
        distances[found] = I32(least).view(F32)
        if distances[found] < INF:
            for i in range(BLOCK):
                nearest[i, found] = tile.nearest[i]
            _note(seen[found], g, geom, surfaces[g], origin, local)
            found += 1
    return found


@scalar
def _note(entry: Array, index: int, geom: Array, surface: Array, origin: Vec, axes: Axes) -> None:
    half = vec(geom.half)
    entry.geom, entry.kind, entry.cube = index, geom.kind, surface.cube
    entry.side, entry.offset, entry.tint = surface.side, surface.offset, surface.tint
    outside = (abs(origin[0]) > half[0], abs(origin[1]) > half[1], abs(origin[2]) > half[2])
    # Walls and floors fill most pixels, and show a single face: that is drawn as a plane, at half the cost.
    one_face = geom.kind == BOX and surface.cube == 0 and outside[0] + outside[1] + outside[2] == 1
    order = ((1, 2, 0) if outside[0] else (0, 2, 1)) if one_face and not outside[2] else (0, 1, 2)
    for row in range(3):
        i = order[row]
        sign = -ONE if one_face and row == 2 and origin[i] < ZERO else ONE
        entry.origin[row], entry.half[row], entry.scale[row] = sign * origin[i], half[i], surface.scale[i]
        for column in range(3):
            entry.axes[row, column] = sign * axes[column][i]
    if one_face:
        entry.kind = PLANE
        entry.origin[2] -= entry.half[2]


@scalar
def _span(middles: Array, halves: Array) -> tuple[Real, Real]:
    low, high = INF, -INF
    for i in range(BLOCK):
        low, high = lesser(low, middles[i] - halves[i]), greater(high, middles[i] + halves[i])
    return (high + low) * F32(0.5), (high - low) * F32(0.5)


@scalar
def _cone_depth(half: Vec, origin: Vec, axes: Axes, left: Array, up: Array) -> Real:
    y, z = axes[1], axes[2]
    spread = along(scaled((abs(y[0]), abs(y[1]), abs(y[2])), left[1]), (abs(z[0]), abs(z[1]), abs(z[2])), up[1])
    return nearest_hit(half, origin, out_of(axes, (ONE, left[0], up[0])), spread)
