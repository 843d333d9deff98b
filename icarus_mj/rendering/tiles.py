"""The CPU launcher: loops around the per-ray and per-pixel functions.

An image is cut into 8×8 tiles, and a thread takes a block of tiles of one view. It moves the camera
into each geom's frame, and bounds how near the geom can be in each tile. A tile then meets only the geoms
that can still show in it, nearest first. Every inner loop has a fixed length and works in one small
record, so that LLVM vectorises it without checks.
"""

import numpy as np
from numba import prange

from icarus_mj.jit import parallel_kernel, scalar
from icarus_mj.rendering.camera import PIXELS, SIDE
from icarus_mj.rendering.culling import cull, load_cones
from icarus_mj.rendering.rays import hit, normal
from icarus_mj.rendering.scratch import BLOCK, SEEN, Axes
from icarus_mj.rendering.shading import I32, cube_texel, flat_texel, lamp_light, shade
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
    dot,
    greater,
    into,
    minus,
    out_of,
    quat_axes,
    scaled,
    vec,
)
from icarus_mj.scene.geoms import BOX, CAPSULE, CYLINDER, ELLIPSOID, PLANE


@parallel_kernel
def draw_views(
    geoms: Array,  # (W, G)
    count: Array,  # (W,)
    surfaces: Array,  # (W, G)
    lighting: Array,  # (W,)
    lights: Array,  # (W, L)
    texels: Array,
    world: Array,  # (N,) of each view
    pos: Array,
    quat: Array,
    rays: Array,
    cones: Array,
    pixel: Real,
    tiles: Array,  # from `scratch_tiles`
    rgb: Array,
    depth: Array,  # may be empty
    segmentation: Array,  # may be empty
) -> None:
    blocks, threads = (len(rays) + BLOCK - 1) // BLOCK, len(tiles)
    for thread in prange(threads):
        capacity = geoms.shape[1]
        seen, nearest = np.empty(capacity, SEEN), np.empty((BLOCK, capacity), F32)
        distances, winners = np.empty(capacity, F32), np.empty(capacity, np.int64)
        for job in range(np.int64(thread), len(world) * blocks, threads):
            view, first = job // blocks, job % blocks * BLOCK
            w, tile, size = world[view], tiles[thread], min(BLOCK, len(rays) - first)
            eye, axes = vec(pos[view]), quat_axes(quat[view])
            load_cones(tile, cones, first, size)
            found = cull(tile, geoms[w, : count[w]], surfaces[w], eye, axes, seen, nearest, distances)
            order, world_lights = np.argsort(distances[:found]), lights[w]
            for t in range(size):
                _clear(tile, rays[first + t], lighting[w].sky)
                for k in range(_trace_all(tile, seen, order, nearest, t, winners)):
                    _surface_any(tile, seen[winners[k]], pixel)
                _light(tile, lighting[w], world_lights, eye, axes)
                _shade(tile, texels)
                _store(tile, view, first + t, rgb, depth, segmentation)


@scalar
def _clear(tile: Array, rays: Array, sky: int) -> None:
    for i in range(PIXELS):
        tile.left[i], tile.up[i] = rays.left[i], rays.up[i]
    for i in range(PIXELS):
        tile.depth[i], tile.geom[i], tile.texel[i], tile.tint[i] = INF, -1, 0, sky


@scalar
def _trace_all(tile: Array, seen: Array, order: Array, nearest: Array, t: int, winners: Array) -> int:
    """Fills the tile's depth and geom, and lists the geoms that took a pixel."""
    farthest, won = INF, 0
    for k in range(len(order)):
        index = order[k]
        if nearest[t, index] < farthest:
            entry = seen[index]
            # A literal kind gives each shape a loop of its own, with no branch inside.
            if entry.kind == BOX:
                taken, farthest = _trace(tile, BOX, entry)
            elif entry.kind == CYLINDER:
                taken, farthest = _trace(tile, CYLINDER, entry)
            elif entry.kind == PLANE:
                taken, farthest = _trace(tile, PLANE, entry)
            elif entry.kind == CAPSULE:
                taken, farthest = _trace(tile, CAPSULE, entry)
            else:
                taken, farthest = _trace(tile, ELLIPSOID, entry)
            winners[won] = index
            won += taken
    return won


@scalar
def _trace(tile: Array, kind: int, entry: Array) -> tuple[bool, Real]:
    half, origin, axes, geom = vec(entry.half), vec(entry.origin), columns(entry.axes), entry.geom
    taken, farthest, zero = I32(0), I32(0), tile.zero
    for i in range(PIXELS):
        t = hit(kind, half, origin, out_of(axes, (ONE, tile.left[i], tile.up[i])))
        nearer = t < tile.depth[i]
        tile.geom[i] = _pick(zero, nearer, geom, tile.geom[i])
        tile.depth[i] = depth = _pick_real(zero, nearer, t, tile.depth[i])
        taken, farthest = I32(taken | I32(nearer)), max(farthest, F32(depth).view(I32))
    return taken != 0, I32(farthest).view(F32)


@scalar
def _pick(zero: int, condition: bool, new: int, old: int) -> int:
    """A select. `zero` hides that `old` is written back, or LLVM would use masked stores: slow on AMD."""
    kept = I32(old ^ zero)
    return I32(new) if condition else kept


@scalar
def _pick_real(zero: int, condition: bool, new: Real, old: Real) -> Real:
    return I32(_pick(zero, condition, F32(new).view(I32), F32(old).view(I32))).view(F32)


@scalar
def _surface_any(tile: Array, entry: Array, pixel: Real) -> None:
    if entry.kind == BOX:
        _surface(tile, BOX, entry, pixel)
    elif entry.kind == CYLINDER:
        _surface(tile, CYLINDER, entry, pixel)
    elif entry.kind == PLANE:
        _surface(tile, PLANE, entry, pixel)
    elif entry.kind == CAPSULE:
        _surface(tile, CAPSULE, entry, pixel)
    else:
        _surface(tile, ELLIPSOID, entry, pixel)


@scalar
def _surface(tile: Array, kind: int, entry: Array, pixel: Real) -> None:
    if entry.cube:
        _mapped_surface(tile, kind, True, entry, pixel)
    else:
        _mapped_surface(tile, kind, False, entry, pixel)


@scalar
def _mapped_surface(tile: Array, kind: int, cube: bool, entry: Array, pixel: Real) -> None:
    """Notes the normal (in the camera's frame), texel and tint of the pixels that show this geom."""
    half, origin, axes, geom = vec(entry.half), vec(entry.origin), columns(entry.axes), entry.geom
    scale, side, offset, tint, zero = vec(entry.scale), entry.side, entry.offset, entry.tint, tile.zero
    corner = (half[0] if half[0] < INF else ZERO, half[1] if half[1] < INF else ZERO, half[2])
    for i in range(PIXELS):
        ray = out_of(axes, (ONE, tile.left[i], tile.up[i]))
        p = along(origin, ray, tile.depth[i])
        n = normal(kind, half, p)
        footprint = tile.depth[i] * pixel / (F32(0.15) + abs(dot(n, ray)))  # wider at a grazing angle
        texel = cube_texel(scale, side, p, footprint) if cube else flat_texel(scale, side, corner, p, n, footprint)
        mine, facing = tile.geom[i] == geom, into(axes, n)
        tile.texel[i] = _pick(zero, mine, I32(offset + texel), tile.texel[i])
        tile.tint[i] = _pick(zero, mine, tint, tile.tint[i])
        tile.nx[i] = _pick_real(zero, mine, facing[0], tile.nx[i])
        tile.ny[i] = _pick_real(zero, mine, facing[1], tile.ny[i])
        tile.nz[i] = _pick_real(zero, mine, facing[2], tile.nz[i])


@scalar
def _light(tile: Array, lighting: Array, lights: Array, eye: Vec, axes: Axes) -> None:
    ambient, head = vec(lighting.ambient), vec(lighting.headlight)
    for i in range(PIXELS):
        tile.red[i], tile.green[i], tile.blue[i] = along(ambient, head, greater(-tile.nx[i], ZERO))
    for k in range(lighting.count):
        light = lights[k]
        color, axis = vec(light.color), into(axes, vec(light.dir))
        if light.directional:
            for i in range(PIXELS):
                _add_light(tile, i, color, greater(-dot(axis, (tile.nx[i], tile.ny[i], tile.nz[i])), ZERO))
        else:
            lamp, fade = into(axes, minus(vec(light.pos), eye)), vec(light.attenuation)
            cone = (light.cos_cutoff, light.exponent)
            for i in range(PIXELS):
                offset = minus(scaled((ONE, tile.left[i], tile.up[i]), tile.depth[i]), lamp)
                share = lamp_light(offset, (tile.nx[i], tile.ny[i], tile.nz[i]), axis, cone, fade)
                _add_light(tile, i, color, share)


@scalar
def _add_light(tile: Array, i: int, color: Vec, share: Real) -> None:
    tile.red[i], tile.green[i], tile.blue[i] = along((tile.red[i], tile.green[i], tile.blue[i]), color, share)


@scalar
def _shade(tile: Array, texels: Array) -> None:
    for i in range(PIXELS):
        tile.pixel[i] = texels[np.uint32(tile.texel[i])]
    for i in range(PIXELS):
        lit = shade(tile.pixel[i], tile.tint[i], (tile.red[i], tile.green[i], tile.blue[i]))
        tile.pixel[i] = tile.tint[i] if tile.geom[i] < 0 else lit


@scalar
def _store(tile: Array, view: int, index: int, rgb: Array, depth: Array, segmentation: Array) -> None:
    height, width = rgb.shape[1], rgb.shape[2]
    across = (width + SIDE - 1) // SIDE
    top, left = index // across * SIDE, index % across * SIDE
    if left + SIDE <= width:  # a literal width unrolls
        _store_rows(tile, view, top, left, min(SIDE, height - top), SIDE, rgb, depth, segmentation)
    else:
        _store_rows(tile, view, top, left, min(SIDE, height - top), width - left, rgb, depth, segmentation)


@scalar
def _store_rows(
    tile: Array, view: int, top: int, left: int, rows: int, width: int, rgb: Array, depth: Array, segmentation: Array
) -> None:
    n = np.uint64(view)  # unsigned indices skip the check for negative ones
    for r in range(rows):
        y = np.uint64(top + r)
        for c in range(width):
            x, word = np.uint64(left + c), tile.pixel[r * SIDE + c]
            rgb[n, y, x, 0], rgb[n, y, x, 1], rgb[n, y, x, 2] = (word & 255, (word >> 8) & 255, (word >> 16) & 255)
        if len(depth):
            for c in range(width):
                depth[n, y, np.uint64(left + c)] = tile.depth[r * SIDE + c]
        if len(segmentation):
            for c in range(width):
                segmentation[n, y, np.uint64(left + c)] = tile.geom[r * SIDE + c]
