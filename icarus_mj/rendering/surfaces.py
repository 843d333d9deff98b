"""Noting each pixel's normal, material and place on its texture, part by part."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.instructions import equal_bits
from icarus_mj.rendering.mapping import cube_place, flat_place, level_side, level_start
from icarus_mj.rendering.packets import few, take
from icarus_mj.rendering.rays import normal
from icarus_mj.rendering.records import CUBE, TRUE_SCALE
from icarus_mj.rendering.scratch import PIXELS, at, pick, pick_at, pick_real, set_at
from icarus_mj.rendering.visibility import recall
from icarus_mj.scalars import (
    F32,
    I32,
    INF,
    ONE,
    ZERO,
    Array,
    Int,
    Real,
    Vec,
    along,
    columns,
    dot,
    into,
    norm,
    out_of,
    plus,
    scaled,
    unit,
    vec,
)
from icarus_mj.scene.geoms import BOX, CAPSULE, CYLINDER, ELLIPSOID, PLANE, TRIANGLE

MIRRORED = 1 << 24  # in a pixel's `finish`
U64 = np.uint64


@stage
def note_surfaces(tile: Array, seen: Array, shapes: Array, wardrobe: Array, photo: bool) -> None:
    """Also leaves each pixel's geom in `tile.pixel`."""
    for i in range(PIXELS):
        tile.pixel[i], tile.texel[i], tile.side[i] = -1, 0, ONE
    left = ~equal_bits(tile.part, -1)
    while left:
        g = tile.part[trailing_zeros(left)]
        pixels = equal_bits(tile.part, g)
        left &= ~pixels
        note_part(tile, seen[recall(tile, seen, g, shapes, wardrobe, photo)], shapes, pixels, photo)
    choose_levels(tile, photo)


@lean
def choose_levels(tile: Array, photo: bool) -> None:
    """Goes from each texture's start and finest side to those of the mip level that suits the pixel."""
    least, pixel = F32(0.3) if photo else F32(0.15), tile.optics[1]
    for i in range(PIXELS):
        slant = least + abs(dot(at(tile.normal, i), at(tile.ray, i)))  # a grazing pixel is wider
        tile.side[i] = side = level_side(tile.side[i], tile.depth[i] * pixel * tile.density[i] / slant)
        tile.texel[i] += level_start(side)


@lean
def note_part(tile: Array, entry: Array, shapes: Array, pixels: np.uint64, photo: bool) -> None:
    """`pixels` has a bit for each one that shows the part."""
    if entry.kind == TRIANGLE:
        _triangle(tile, entry, shapes[2][shapes[0][entry.part].index], pixels, photo)
    elif entry.kind == PLANE and entry.mapping != CUBE:
        _flat(tile, entry, True, photo)
    else:
        if entry.kind == BOX:
            _touch(tile, BOX, entry)
        elif entry.kind == CYLINDER:
            _touch(tile, CYLINDER, entry)
        elif entry.kind == PLANE:
            _touch(tile, PLANE, entry)
        elif entry.kind == CAPSULE:
            _touch(tile, CAPSULE, entry)
        else:
            _touch(tile, ELLIPSOID, entry)
        if entry.mapping == CUBE:
            _cube(tile, entry, photo)
        else:
            _flat(tile, entry, False, photo)


@lean
def _touch(tile: Array, kind: int, entry: Array) -> None:
    """Leaves in `point` and `fill` where each ray ends in the part's frame, and the normal there."""
    half, origin, axes = vec(entry.half), vec(entry.origin), columns(entry.axes)
    for i in range(PIXELS):
        p = along(origin, into(axes, at(tile.ray, i)), tile.depth[i])
        set_at(tile.point, i, p)
        set_at(tile.fill, i, normal(kind, half, p))


@lean
def _flat(tile: Array, entry: Array, plane: bool, photo: bool) -> None:
    half, origin, axes, scale = vec(entry.half), vec(entry.origin), columns(entry.axes), vec(entry.scale)
    corner, shift = (
        (half[0] if half[0] < INF else ZERO, half[1] if half[1] < INF else ZERO, half[2]),
        (ZERO, ZERO, ZERO),
    )
    if entry.mapping == TRUE_SCALE:  # from the world's origin, so that it runs on from one geom to the next
        corner, shift = shift, vec(entry.centre)
    look, hand, readable = _look(tile, entry), entry.hand, entry.mapping > CUBE
    for i in range(PIXELS):
        p = along(origin, into(axes, at(tile.ray, i)), tile.depth[i]) if plane else at(tile.point, i)
        n = (ZERO, ZERO, ONE) if plane else at(tile.fill, i)
        u, v, density, tangent, mirrored = flat_place(scale, corner, plus(p, shift), n, hand, readable)
        _keep(tile, i, look, (u, v, ZERO, density), out_of(axes, n), out_of(axes, tangent), mirrored, photo)


@lean
def _cube(tile: Array, entry: Array, photo: bool) -> None:
    axes, scale, look = columns(entry.axes), vec(entry.scale), _look(tile, entry)
    for i in range(PIXELS):
        _keep(tile, i, look, cube_place(scale, at(tile.point, i)), out_of(axes, at(tile.fill, i)), axes[0], ONE, photo)


@lean
def _triangle(tile: Array, entry: Array, patch: Array, pixels: np.uint64, photo: bool) -> None:
    origin, axes, look = vec(entry.origin), columns(entry.axes), _look(tile, entry)
    us = scaled(vec(patch.uv[0]), entry.scale[0] if patch.metric else ONE)
    vs = scaled(vec(patch.uv[1]), entry.scale[1] if patch.metric else ONE)
    # Seen from behind, z has been turned round, and the whole normal must be.
    normals = scaled(vec(patch.normal[0]), entry.hand), scaled(vec(patch.normal[1]), entry.hand), vec(patch.normal[2])
    tangent, density = unit(out_of(axes, (us[0], us[1], ZERO))), norm((us[0], us[1], ZERO))
    mirrored = entry.hand * np.copysign(ONE, us[1] * vs[0] - us[0] * vs[1])
    facts = origin, axes, normals, us, vs, density, tangent, mirrored
    if few(pixels):
        while pixels:
            i, pixels = take(pixels)
            _on_triangle(tile, np.int64(i), look, facts, photo)
    else:
        for k in range(PIXELS):
            _on_triangle(tile, k, look, facts, photo)


@lean
def _on_triangle(tile: Array, i: Int, look: Array, facts: Array, photo: bool) -> None:
    origin, axes, normals, us, vs, density, tangent, mirrored = facts
    x, y, _ = along(origin, into(axes, at(tile.ray, i)), tile.depth[i])
    n = unit(out_of(axes, into(normals, (x, y, ONE))))
    _keep(tile, i, look, (dot(us, (x, y, ONE)), dot(vs, (x, y, ONE)), ZERO, density), n, tangent, mirrored, photo)


@lean
def _look(tile: Array, entry: Array) -> Array:
    """All that `_keep` needs, loaded before the loop."""
    return (entry.part, entry.owner, entry.offset, entry.tint, entry.finish, tile.zero), entry.side


@lean
def _keep(tile: Array, i: int, look: Array, place: Array, n: Vec, tangent: Vec, mirrored: Real, photo: bool) -> None:
    (part, owner, offset, tint, finish, zero), side = look
    u, v, face, density = place
    start, mine = offset + I32(face) * level_start(side + side), tile.part[i] == part
    tile.density[i] = pick_real(zero, mine, density, tile.density[i])
    tile.pixel[i], tile.tint[i] = pick(zero, mine, owner, tile.pixel[i]), pick(zero, mine, tint, tile.tint[i])
    tile.texel[i], tile.side[i] = pick(zero, mine, start, tile.texel[i]), pick_real(zero, mine, side, tile.side[i])
    tile.u[i], tile.v[i] = pick_real(zero, mine, u, tile.u[i]), pick_real(zero, mine, v, tile.v[i])
    pick_at(zero, mine, tile.normal, i, n)
    if photo:
        tile.finish[i] = pick(zero, mine, finish | (MIRRORED if mirrored < ZERO else 0), tile.finish[i])
        pick_at(zero, mine, tile.tangent, i, tangent)
