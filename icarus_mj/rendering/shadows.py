"""Shadows and ambient occlusion of a tile, traced afresh in every frame: geoms may move, and nothing is baked."""

import numpy as np

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.occlusion import REACH_M, covered, crowded
from icarus_mj.rendering.packets import begin_walk, few, is_dense, next_part, take
from icarus_mj.rendering.rays import FOLIAGE, inverse_of
from icarus_mj.rendering.records import LEAFY
from icarus_mj.rendering.scratch import PIXELS, at, bounds, set_at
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
    along,
    columns,
    dot,
    greater,
    into,
    lesser,
    minus,
    mixed,
    plus,
    saturate,
    scaled,
    vec,
)
from icarus_mj.scene.geoms import BARE, BOX, CAPSULE, CYLINDER, ELLIPSOID, PLANE, TRIANGLE, local_distance, moved

SUN_PAD_M = F32(0.15)  # about the widest that the edge of a shadow in sunlight gets
WIDEST_PIXEL_M = F32(0.6)
SMALLEST_M = F32(0.2)  # smaller things occlude no ambient light
FINE_TRIANGLES, FINE_SMALLEST_M = 10_000, F32(2)  # with more, a tile would have thousands of them within reach
FADE_PIXELS = F32(1.5)  # ambient occlusion is left out where its reach would look narrower
DARKEST = F32(0.68)  # the share of ambient light that a corner loses


@stage
def cast_shadows(tile: Array, shapes: Array, looks: Array, light: Array, lamp: Vec, radius: Real) -> bool:
    """Adds up in `cover` how much of a lamp is hidden from the pixels whose `limit` is 1.

    Returns whether any is still lit.
    """
    parts, nodes, patches, keys = shapes
    pad = lesser(radius, SUN_PAD_M) if light.directional else radius
    if len(patches):  # triangles cast hard shadows, and padding would draw in thousands of them
        radius = pad = ZERO
    pad += F32(0.02) if light.directional else F32(1e-3)
    tile.dense, tile.sorts = is_dense(nodes), False
    if tile.dense and not _near_enough(tile, lamp):
        return True
    box = bounds(tile.point, tile.limit)
    begin_walk(tile, nodes, lamp, (minus(box[0], lamp), minus(box[1], lamp)), pad, (ZERO, ONE))
    lit = True
    while lit:
        g = next_part(tile, nodes, INF, ZERO)
        if g < 0:
            break
        part = parts[g]
        centre = plus(vec(part.pos), moved(part, keys, tile.time_s))
        # As in MuJoCo, what lies behind a directional light's place casts no shadow.
        if not part.visible or (light.directional and dot(minus(centre, vec(light.pos)), vec(light.dir)) < ZERO):
            continue
        source, half = into(columns(part.rot), minus(lamp, centre)), vec(part.half)
        beam = (g, centre, source, radius, pad)
        if part.kind == TRIANGLE and few(tile.rays):
            _cover_few(tile, part, beam)
        elif part.kind == TRIANGLE:
            lit = _cover(tile, TRIANGLE, part, beam)
        elif part.kind in (BOX, PLANE):
            if _between(part, centre, source, box) and not _before(tile, part, centre, source):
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
    if not tile.dense:
        return lit
    for i in range(PIXELS):
        tile.cover[i] = lesser(tile.cover[i], ONE) * _shown(tile, i)
    return True


@lean
def _shown(tile: Array, i: int) -> Real:
    """In a large scene, shadows fade out where a pixel grows wide. Else every geom to the horizon would count."""
    return saturate(F32(3) - tile.depth[i] * tile.optics[1] * (F32(3) / WIDEST_PIXEL_M))


@lean
def _near_enough(tile: Array, lamp: Vec) -> bool:
    """Readies the rays of the lit pixels that show shadows, and returns whether there are any."""
    near = I32(0)
    for i in range(PIXELS):
        set_at(tile.inverse, i, inverse_of(minus(at(tile.point, i), lamp)))
        tile.limit[i] = limit = tile.limit[i] - (ZERO if _shown(tile, i) > ZERO else F32(2))
        near = I32(near | I32(limit > ZERO))
    return near != 0


@lean
def _between(part: Array, centre: Vec, source: Vec, box: Array) -> bool:
    """Whether the lamp is outside a box, with no face that has both it and all of `box` in front."""
    middle, spread = minus(mixed(box[0], box[1], HALF), centre), scaled(minus(box[1], box[0]), HALF)
    outside, apart = False, False
    for i in range(3):
        axis, beyond = (part.rot[0, i], part.rot[1, i], part.rot[2, i]), abs(source[i]) > part.half[i]
        reach = dot((abs(axis[0]), abs(axis[1]), abs(axis[2])), spread)
        outside |= beyond
        apart |= beyond & (np.copysign(ONE, source[i]) * dot(axis, middle) - reach > part.half[i])
    return outside & (not apart)


@lean
def _before(tile: Array, part: Array, centre: Vec, source: Vec) -> bool:
    """Whether every lit point is on the lamp's side of a box's broadest face, as with the walls of its room."""
    half = vec(part.half)
    axis = 2 if half[2] <= lesser(half[0], half[1]) else 0 if half[0] < half[1] else 1
    if abs(source[axis]) <= half[axis] or half[axis] > F32(0.2):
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
        # At least a pixel's width, or edges would alias. At most the pad, which is as far as the walk looks.
        blur = greater(pixel * tile.depth[i], F32(1e-3)), pad
        hidden = covered(kind, half, into(axes, minus(at(tile.point, i), centre)), source, radius, blur)
        # Shares add, or light would leak through the seam between two geoms.
        tile.cover[i] = cover = tile.cover[i] + (ZERO if tile.part[i] == I32(g) else hidden)
        tile.limit[i] = limit = tile.limit[i] - (F32(2) if cover >= ONE else ZERO)
        lit = I32(lit | I32(limit > ZERO))
    return lit != 0


@lean
def _cover_few(tile: Array, part: Array, beam: Array) -> None:
    rays, axes = tile.rays, columns(part.rot)
    while rays:
        i, rays = take(rays)
        point = into(axes, minus(at(tile.point, i), beam[1]))
        if tile.part[i] != beam[0] and covered(TRIANGLE, vec(part.half), point, beam[2], ZERO, (ZERO, ZERO)):
            tile.cover[i], tile.limit[i] = ONE, -ONE


@stage
def find_open(tile: Array, shapes: Array) -> None:
    """Fills in `open`: the share of ambient light that reaches each pixel. It fades in as things come near."""
    parts, nodes, patches, keys = shapes
    smallest = FINE_SMALLEST_M if len(patches) > FINE_TRIANGLES else SMALLEST_M
    fade, near = lesser(REACH_M / (FADE_PIXELS * tile.optics[1]), F32(40)), I32(0)
    for i in range(PIXELS):
        tile.open[i], tile.limit[i], near = ZERO, fade - tile.depth[i], I32(near | I32(tile.depth[i] < fade))
        set_at(tile.fill, i, along(at(tile.point, i), at(tile.normal, i), REACH_M))
    if near:
        low, high = bounds(tile.fill, tile.limit)
        tile.dense, tile.sorts = is_dense(nodes), False
        if tile.dense:
            for i in range(PIXELS):
                set_at(tile.inverse, i, inverse_of(minus(at(tile.fill, i), low)))
                tile.limit[i] = np.copysign(ONE, tile.limit[i])
        # The ends of this cone's rays fill the box. A probe's own surface is just out of reach.
        begin_walk(tile, nodes, low, ((ZERO, ZERO, ZERO), minus(high, low)), F32(0.98) * REACH_M, (ONE, ONE))
    while near:
        g = next_part(tile, nodes, INF, smallest)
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
        shown = saturate(F32(2) - F32(2) * tile.depth[i] / fade)
        tile.open[i] = ONE - DARKEST * shown * tile.open[i] * (F32(0.4) + F32(0.6) * tile.open[i])


@lean
def _crowd(tile: Array, kind: int, part: Array, centre: Vec) -> None:
    half, axes, zero = vec(part.half), columns(part.rot), F32(tile.zero)  # see `pick`
    for i in range(PIXELS):
        tile.open[i] = greater(crowded(kind, half, into(axes, minus(at(tile.fill, i), centre))), tile.open[i] + zero)
