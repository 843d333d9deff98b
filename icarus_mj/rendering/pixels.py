"""The CUDA launchers: a thread a view for what its pixels share, and a thread a pixel for the rest.

`tables`, `dress` and `out` are as in `tiles`. `shots` holds a SHOT for each view.
"""

import numpy as np

from icarus_mj.jit import lean
from icarus_mj.launch import local, per_item
from icarus_mj.rendering.develop import exposure_of, motion_of, place_taps, store_run, take_taps
from icarus_mj.rendering.fast import shade_fast
from icarus_mj.rendering.lone import begin_walk, lone, next_part
from icarus_mj.rendering.mounting import VIEW, mount
from icarus_mj.rendering.photo import shade_photo
from icarus_mj.rendering.rays import hit
from icarus_mj.rendering.scratch import MOUNTED, PIXEL, PIXELS, SEEN, SIDE, at, set_at
from icarus_mj.rendering.surfaces import choose_levels, note_part
from icarus_mj.rendering.tiles import tiles_along, wardrobe_of
from icarus_mj.rendering.visibility import aim, drawn_kind, eye_in, notice, surface_of
from icarus_mj.scalars import INF, ONE, ZERO, Array, Int, columns, into, put, vec
from icarus_mj.scene.tree import SEARCH
from icarus_mj.scene.worlds import rows_of
from randomization.streams import mix

SHOT = np.dtype(
    [
        ("body", np.dtype(VIEW.descr, align=True)),  # Numba refuses a field named "view"
        ("mounted", MOUNTED),
        ("motion", "f4", (2, 3)),
        ("gain", "f4", (3,)),
        ("white", "i4"),
    ],
    align=True,
)
U64 = np.uint64
_aim, _notice, _note_part, _shade_fast, _shade_photo = map(lone, (aim, notice, note_part, shade_fast, shade_photo))
_choose_levels, _place_taps, _take_taps, _store_run = map(lone, (choose_levels, place_taps, take_taps, store_run))


@per_item()
def set_up(n: int, shots: Array, camera: Array, draws: Array, keys: Array, frames: Array) -> None:
    """Works out the rest of a shot from its view, but for the exposure."""
    shot, view = shots[n], shots[n].body
    view.seed = mix(keys[view.world], frames[n])
    mount(shot.mounted, view, camera[0], draws[view.world])
    vel, rate = motion_of(shot.mounted, view)
    put(shot.motion[0], vel)
    put(shot.motion[1], rate)


@per_item()
def draw_fast(i: int, tables: Array, dress: Array, shots: Array, out: Array) -> None:
    """Items count the pixels of whole tiles, so that a warp's rays are 8 × 4 neighbours."""
    n, row, column = _locate(i, out[1])
    if row < U64(out[1].shape[1]) and column < U64(out[1].shape[2]):
        tile, w = local(PIXEL), shots[n].body.world
        parts, nodes, patches, keys = rows_of(tables, w)
        shapes, wardrobe = (parts, (nodes, local(SEARCH)), patches, keys), wardrobe_of(dress, w)
        _see(tile, shots[n], shapes, wardrobe, False, (n, row, column), out)
        _shade_fast(tile, dress[3][w], dress[4][w], dress[5])
        rgb, word = out[0][n, row, column], tile.pixel[0]
        rgb[0], rgb[1], rgb[2] = word & 255, word >> 8 & 255, word >> 16 & 255


@per_item()
def draw_photo(i: int, tables: Array, dress: Array, shots: Array, out: Array) -> None:
    (n, row, column), (_, height, width) = _locate(i, out[1]), out[1].shape
    if row < U64(height) and column < U64(width):
        tile, w = local(PIXEL), shots[n].body.world
        parts, nodes, patches, keys = rows_of(tables, w)
        shapes, wardrobe = (parts, (nodes, local(SEARCH)), patches, keys), wardrobe_of(dress, w)
        _see(tile, shots[n], shapes, wardrobe, True, (n, row, column), out)
        _shade_photo(tile, shapes, wardrobe[0], dress[3][w], dress[4][w], dress[5])
        out[0][n, U64((out[0].shape[1] - height * width) // 2) + row * U64(width) + column] = tile.pixel[0]


@per_item()
def expose(n: int, shots: Array, draws: Array, meter: bool, light: Array, count: int) -> None:
    gain, shots[n].white = exposure_of(draws[shots[n].body.world], meter, light[n], count)
    put(shots[n].gain, gain)


@per_item()
def measure_blur(i: int, shots: Array, camera: Array, draws: Array, light: Array, depth: Array, blur: Array) -> None:
    n, k, tile = U64(i) // U64(depth.shape[1]), U64(i) % U64(depth.shape[1]), local(PIXEL)
    blur[n, k] = _begin_run(tile, shots[n], camera[0], draws[shots[n].body.world], k, light[n], depth[n])


@per_item()
def develop(
    i: int, shots: Array, camera: Array, draws: Array, light: Array, depth: Array, longest: Array, rgb: Array
) -> None:
    """`longest` holds the longest blur of each run of 64 pixels, which sets their number of taps as on the CPU."""
    n, k, tile = U64(i) // U64(depth.shape[1]), U64(i) % U64(depth.shape[1]), local(PIXEL)
    shot, draw, spare = shots[n], draws[shots[n].body.world], (light.shape[1] - depth.shape[1]) // 2
    _begin_run(tile, shot, camera[0], draw, k, light[n], depth[n])
    _take_taps(tile, camera[0], light[n][spare:], longest[n, k // U64(PIXELS)], shot.white)
    _store_run(tile, draw, vec(shot.gain), shot.body.seed, np.int64(k), rgb[n], depth[n])


@lean
def _locate(i: int, image: Array) -> tuple[Int, Int, Int]:
    """An item's view, row and column."""
    down, across, side = U64(tiles_along(image.shape[1])), U64(tiles_along(image.shape[2])), U64(SIDE)
    tile, within = U64(i) // U64(PIXELS), U64(i) % U64(PIXELS)
    band = tile // across
    n = band // down
    return n, (band - n * down) * side + within // side, (tile - band * across) * side + within % side


@lean
def _load(tile: Array, mounted: Array) -> None:
    for k in range(7):
        tile.optics[k] = mounted.optics[k]
    for k in range(3):
        set_at(tile.axes, k, at(mounted.axes, k))
    put(tile.eye, vec(mounted.eye))
    tile.bent, tile.time_s, tile.zero = mounted.bent, mounted.time_s, 0


@lean
def _see(tile: Array, shot: Array, shapes: Array, wardrobe: Array, photo: bool, place: Array, out: Array) -> None:
    """Finds what a pixel shows, and stores its depth and segmentation."""
    _load(tile, shot.mounted)
    _aim(tile, place[1], place[2])
    ray, nearest, depth = at(tile.ray, 0), -1, INF
    begin_walk(tile, shapes[1], vec(tile.eye), (ray, ray), ZERO, (ZERO, INF))
    tile.sorts = True
    while tile.lands[0] > ZERO:
        g = next_part(tile, shapes[1], depth, ZERO)
        if g < 0:
            break
        part = shapes[0][U64(g)]
        kind = drawn_kind(part, surface_of(part, wardrobe), photo)
        t = hit(kind, vec(part.half), eye_in(part, shapes[3], tile), into(columns(part.rot), ray))
        if t < depth and part.visible:
            nearest, depth = g, t
    out[1][place] = depth
    _load(tile, shot.mounted)  # again, so that it need not fill registers during the walk
    tile.part[0], tile.depth[0], tile.pixel[0] = nearest, depth, -1
    tile.texel[0], tile.side[0], tile.u[0], tile.v[0] = 0, ONE, ZERO, ZERO  # the sky too reads a texel
    if nearest >= 0:
        entry = local(SEEN)
        _notice(entry, tile, nearest, shapes, wardrobe, photo)
        _note_part(tile, entry, shapes, U64(1), photo)
        _choose_levels(tile, photo)
    if len(out[2]):
        out[2][place] = tile.pixel[0]


@lean
def _begin_run(tile: Array, shot: Array, camera: Array, draw: Array, k: Int, light: Array, depth: Array) -> Array:
    _load(tile, shot.mounted)
    return _place_taps(tile, camera, draw, (vec(shot.motion[0]), vec(shot.motion[1])), np.int64(k), light, depth)
