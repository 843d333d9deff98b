"""Shadows and ambient occlusion of a tile, traced afresh in every frame: geoms may move, and nothing is baked."""

import numpy as np

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.occlusion import REACH_M, covered, crowded
from icarus_mj.rendering.packets import DENSE_NODES, begin_walk, next_part
from icarus_mj.rendering.rays import FOLIAGE, inverse_of
from icarus_mj.rendering.records import LEAFY
from icarus_mj.rendering.scratch import PIXELS, at, bounds, set_at
from icarus_mj.scalars import (
    F32,
    I32,
    INF,
    ONE,
    ZERO,
    Array,
    Real,
    Vec,
    along,
    clamp,
    columns,
    dot,
    into,
    lesser,
    minus,
    plus,
    saturate,
    vec,
)
from icarus_mj.scene.geoms import BARE, BOX, CAPSULE, CYLINDER, ELLIPSOID, PLANE, TRIANGLE, local_distance, moved

SUN_PAD_M = F32(0.15)  # the widest that the edge of a shadow in sunlight gets
SMALLEST_M = F32(0.2)  # smaller things occlude no ambient light
DARKEST = F32(0.72)  # the share of ambient light that a corner loses


@stage
def cast_shadows(tile: Array, shapes: Array, looks: Array, light: Array, lamp: Vec, radius: Real, box: Array) -> None:
    """Adds up in `cover` how much of a lamp is hidden from the pixels whose `limit` is 1. `box` holds their points."""
    parts, nodes, patches, keys = shapes
    pad = lesser(radius, SUN_PAD_M) if light.directional else radius
    if len(patches):  # triangles cast hard shadows, and padding would draw in thousands of them
        radius = pad = ZERO
    pad += F32(0.02) if light.directional else F32(1e-3)
    tile.dense = len(nodes) > DENSE_NODES
    if tile.dense:
        for i in range(PIXELS):
            set_at(tile.inverse, i, inverse_of(minus(at(tile.point, i), lamp)))
    begin_walk(tile, nodes, lamp, (minus(box[0], lamp), minus(box[1], lamp)), pad, (ZERO, ONE))
    lit = True
    while lit:
        g = next_part(tile, nodes, INF, ZERO)
        if g < 0:
            return
        part = parts[g]
        centre = plus(vec(part.pos), moved(part, keys, tile.time_s))
        # As in MuJoCo, what lies behind a directional light's place casts no shadow.
        if not part.visible or (light.directional and dot(minus(centre, vec(light.pos)), vec(light.dir)) < ZERO):
            continue
        source, half = into(columns(part.rot), minus(lamp, centre)), vec(part.half)
        beam = (g, centre, source, radius, pad)
        if part.kind == TRIANGLE:
            lit = _cover(tile, TRIANGLE, part, beam)
        elif part.kind in (BOX, PLANE):
            outside = (abs(source[0]) > half[0]) | (abs(source[1]) > half[1]) | (abs(source[2]) > half[2])
            if outside and not _before(tile, part, centre, source):
                lit = _cover(tile, BOX, part, beam)
        elif not light.directional and local_distance(part.kind, half, source) <= ZERO:
            continue  # the lamp's own shade
        elif part.kind == CYLINDER:
            lit = _cover(tile, CYLINDER, part, beam)
        elif part.kind == CAPSULE:
            lit = _cover(tile, CAPSULE, part, beam)
        elif part.material == BARE and looks[part.look].finish >> 16 == LEAFY:
            lit = _cover(tile, FOLIAGE, part, beam)
        else:
            lit = _cover(tile, ELLIPSOID, part, beam)


@lean
def _before(tile: Array, part: Array, centre: Vec, source: Vec) -> bool:
    """Whether every lit point is on the lamp's side of a box's broadest face, as with the walls of its room."""
    half = vec(part.half)
    axis = 2 if half[2] <= lesser(half[0], half[1]) else 0 if half[0] < half[1] else 1
    if abs(source[axis]) <= half[axis]:
        return False
    side, behind = np.copysign(ONE, source[axis]), I32(0)
    outward = (side * part.rot[0, axis], side * part.rot[1, axis], side * part.rot[2, axis])
    face = dot(outward, centre) + half[axis]
    for i in range(PIXELS):
        behind = I32(behind | I32((dot(outward, at(tile.point, i)) <= face) & (tile.limit[i] > ZERO)))
    return behind == 0


@lean
def _cover(tile: Array, kind: int, part: Array, beam: Array) -> bool:
    """Returns whether any pixel is still lit."""
    g, centre, source, radius, pad = beam
    half, axes, pixel, lit = vec(part.half), columns(part.rot), F32(0.6) * tile.optics[1], I32(0)
    for i in range(PIXELS):
        blur = clamp(pixel * tile.depth[i], F32(1e-3), pad)  # a pixel's width, so that edges do not alias
        hidden = covered(kind, half, into(axes, minus(at(tile.point, i), centre)), source, radius, blur)
        # Shares add, or light would leak through the seam between two geoms.
        tile.cover[i] = cover = tile.cover[i] + (ZERO if tile.part[i] == I32(g) else hidden)
        tile.limit[i] = limit = tile.limit[i] - (F32(2) if cover >= ONE else ZERO)
        lit = I32(lit | I32(limit > ZERO))
    return lit != 0


@stage
def find_open(tile: Array, shapes: Array) -> None:
    """Fills in `open`: the share of ambient light that reaches each pixel. It fades in as things come near."""
    parts, nodes, _, keys = shapes
    fade, nearest, farthest = lesser(REACH_M / tile.optics[1], F32(40)), I32(0x7F800000), I32(0)
    for i in range(PIXELS):
        tile.open[i], depth = ZERO, tile.depth[i]
        set_at(tile.fill, i, along(at(tile.point, i), at(tile.normal, i), REACH_M))
        nearest, farthest = (
            min(nearest, F32(depth).view(I32)),
            max(farthest, F32(depth if depth < fade else 0).view(I32)),
        )
    if farthest:
        tile.dense, span = False, (I32(nearest).view(F32), I32(farthest).view(F32))
        begin_walk(tile, nodes, vec(tile.eye), bounds(tile.ray), F32(1.6) * REACH_M, span)
    while farthest:
        g = next_part(tile, nodes, INF, SMALLEST_M)
        if g < 0:
            break
        part = parts[g]
        centre = plus(vec(part.pos), moved(part, keys, tile.time_s))
        if not part.visible:
            continue
        if part.kind == TRIANGLE:
            _crowd(tile, TRIANGLE, part, centre)
        elif part.kind in (BOX, PLANE):
            if min(part.half[0], part.half[1], part.half[2]) > F32(0.025) or part.kind == PLANE or part.solid:
                _crowd(tile, BOX, part, centre)
        elif part.kind == CYLINDER:
            _crowd(tile, CYLINDER, part, centre)
        elif part.kind == CAPSULE:
            _crowd(tile, CAPSULE, part, centre)
        else:
            _crowd(tile, ELLIPSOID, part, centre)
    for i in range(PIXELS):
        near = saturate(F32(2) - F32(2) * tile.depth[i] / fade)
        tile.open[i] = ONE - DARKEST * near * tile.open[i] * (F32(0.4) + F32(0.6) * tile.open[i])


@lean
def _crowd(tile: Array, kind: int, part: Array, centre: Vec) -> None:
    half, axes = vec(part.half), columns(part.rot)
    for i in range(PIXELS):
        tile.open[i] = np.maximum(tile.open[i], crowded(kind, half, into(axes, minus(at(tile.fill, i), centre))))
