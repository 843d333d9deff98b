"""The CPU launchers: an image is cut into 8×8 tiles, and a thread takes a block of one view's tiles at a time."""

import numpy as np
from numba import prange

from icarus_mj.jit import lean, parallel_kernel, stage
from icarus_mj.rendering.fast import shade_fast
from icarus_mj.rendering.mounting import mount
from icarus_mj.rendering.photo import shade_photo
from icarus_mj.rendering.scratch import SIDE
from icarus_mj.rendering.surfaces import note_surfaces
from icarus_mj.rendering.visibility import aim, trace
from icarus_mj.scalars import Array
from icarus_mj.scene.worlds import rows_of

BLOCK = 64  # tiles
U64 = np.uint64
# `tables` are `Worlds.tables`, `dress` is `Wardrobe.tables`, `rig` holds the views, the camera and each world's
# draws of it, and `work` comes from `scratch`. `out` holds the colours, the depth and the segmentation, which
# may be empty.


@parallel_kernel
def draw_fast(tables: Array, dress: Array, rig: Array, work: Array, out: Array) -> None:
    """The colours are (N, H, W, 3) bytes."""
    for thread in prange(len(work[0])):
        for job in range(np.int64(thread), len(rig[0]) * _blocks(rig), len(work[0])):
            _draw_fast(tables, dress, rig, work[0][thread], work[1][thread], job, out)


@parallel_kernel
def draw_photo(tables: Array, dress: Array, rig: Array, work: Array, out: Array) -> None:
    """The colours are packed radiance, as `develop_views` takes it."""
    for thread in prange(len(work[0])):
        for job in range(np.int64(thread), len(rig[0]) * _blocks(rig), len(work[0])):
            _draw_photo(tables, dress, rig, work[0][thread], work[1][thread], job, out)


@stage
def _draw_fast(tables: Array, dress: Array, rig: Array, tile: Array, seen: Array, job: int, out: Array) -> None:
    n, w, first, last = _begin(rig, tile, job)
    shapes, wardrobe, rgb = rows_of(tables, w), wardrobe_of(dress, w), out[0][n]
    for t in range(first, last):
        top, left, rows, width = _see(tile, seen, shapes, wardrobe, False, n, t, out)
        shade_fast(tile, dress[3][w], dress[4][w], dress[5])
        if width == SIDE:  # a literal width unrolls
            _store_bytes(tile, rgb, top, left, rows, SIDE)
        else:
            _store_bytes(tile, rgb, top, left, rows, width)


@stage
def _draw_photo(tables: Array, dress: Array, rig: Array, tile: Array, seen: Array, job: int, out: Array) -> None:
    n, w, first, last = _begin(rig, tile, job)
    shapes, wardrobe, (height, across) = rows_of(tables, w), wardrobe_of(dress, w), out[1].shape[1:]
    light = out[0][n, (out[0].shape[1] - height * across) // 2 :]
    for t in range(first, last):
        top, left, rows, width = _see(tile, seen, shapes, wardrobe, True, n, t, out)
        shade_photo(tile, shapes, wardrobe[0], dress[3][w], dress[4][w], dress[5])
        _store(tile.pixel, light, top * across + left, across, rows, width)


@lean
def _blocks(rig: Array) -> int:
    return (tiles_along(rig[1][0].width) * tiles_along(rig[1][0].height) + BLOCK - 1) // BLOCK


@lean
def tiles_along(pixels: int) -> int:
    return (pixels + SIDE - 1) // SIDE


@lean
def _begin(rig: Array, tile: Array, job: int) -> tuple[int, int, int, int]:
    """Sets up a job's view. Returns it, its world, and the job's range of tiles."""
    views, camera, n, first = rig[0], rig[1][0], job // _blocks(rig), job % _blocks(rig) * BLOCK
    mount(tile, views[n], camera, rig[2][views[n].world])
    return n, views[n].world, first, min(first + BLOCK, tiles_along(camera.width) * tiles_along(camera.height))


@lean
def wardrobe_of(dress: Array, world: int) -> tuple[Array, Array]:
    """The surfaces of a world's looks, and of its scene's own materials."""
    return dress[0][world], dress[1][dress[2][world, 0] : dress[2][world, 1]]


@lean
def _see(tile: Array, seen: Array, shapes: Array, wardrobe: Array, photo: bool, n: int, t: int, out: Array) -> Array:
    """Finds what a tile shows, and stores its depth and segmentation. Returns its place and size in the image."""
    height, across = out[1].shape[1:]
    top, left = t // tiles_along(across) * SIDE, t % tiles_along(across) * SIDE
    rows, width, start = min(SIDE, height - top), min(SIDE, across - left), (n * height + top) * across + left
    aim(tile, top, left)
    trace(tile, seen, shapes, wardrobe, photo)
    note_surfaces(tile, seen, shapes, wardrobe, photo)
    _store(tile.depth, out[1].flat, start, across, rows, width)
    if len(out[2]):
        _store(tile.pixel, out[2].flat, start, across, rows, width)
    return top, left, rows, width


@lean
def _store(values: Array, image: Array, start: int, stride: int, rows: int, width: int) -> None:
    for r in range(rows):
        if width == SIDE:
            row = values[r * SIDE : r * SIDE + SIDE]
            loaded = row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7]  # first, so that it is one move
            for c in range(SIDE):
                image[U64(start + r * stride) + U64(c)] = loaded[c]
        else:
            for c in range(width):
                image[U64(start + r * stride + c)] = values[r * SIDE + c]


@lean
def _store_bytes(tile: Array, rgb: Array, top: int, left: int, rows: int, width: int) -> None:
    for r in range(rows):
        y = U64(top + r)  # unsigned indices skip the check for negative ones
        for c in range(width):
            x, word = U64(left + c), tile.pixel[r * SIDE + c]
            rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2] = word & 255, (word >> 8) & 255, (word >> 16) & 255
