"""The CPU launchers: an image is cut into 8×8 tiles, and a thread takes a block of one view's tiles at a time.

Each claims its next block when it is free, so a slow core holds up no other.
"""

import numpy as np
from numba import prange

from icarus_mj.jit import lean, parallel_kernel, stage
from icarus_mj.rendering.fast import shade_fast
from icarus_mj.rendering.instructions import claim, copy_run, counter, fetch_ahead
from icarus_mj.rendering.mounting import mount
from icarus_mj.rendering.photo import shade_photo
from icarus_mj.rendering.scratch import SIDE
from icarus_mj.rendering.surfaces import note_surfaces
from icarus_mj.rendering.visibility import aim, trace
from icarus_mj.scalars import I32, Array, Int
from icarus_mj.scene.worlds import rows_of

BLOCK = 64  # tiles
U32 = np.uint32
# `tables` are `Worlds.tables`, `dress` is `Wardrobe.tables`, `rig` holds the views, the camera and each world's
# draws of it, and `work` comes from `scratch`. `out` holds the colours, the depth and the segmentation, which
# may be empty.


@parallel_kernel
def draw_fast(tables: Array, dress: Array, rig: Array, work: Array, out: Array) -> None:
    """The colours are (N, H, W, 3) bytes."""
    taken = counter()
    for thread in prange(len(work[0])):
        job = claim(taken)
        while job < len(rig[0]) * _blocks(rig):
            _draw_fast(tables, dress, rig, work[0][thread], work[1][thread], job, out)
            job = claim(taken)


@parallel_kernel
def draw_photo(tables: Array, dress: Array, rig: Array, work: Array, out: Array) -> None:
    """The colours are packed radiance, as `develop_views` takes it."""
    taken = counter()
    for thread in prange(len(work[0])):
        job = claim(taken)
        while job < len(rig[0]) * _blocks(rig):
            _draw_photo(tables, dress, rig, work[0][thread], work[1][thread], job, out)
            job = claim(taken)


@stage
def _draw_fast(tables: Array, dress: Array, rig: Array, tile: Array, seen: Array, job: int, out: Array) -> None:
    n, w, first, last = _begin(rig, tile, job)
    shapes, wardrobe, (height, across) = rows_of(tables, w), wardrobe_of(dress, w), out[1].shape[1:]
    for t in range(first, last):
        top, left, rows, width = place = _place(t, height, across)
        start = (n * height + top) * across + left
        _expect(out[0], 3 * start, 3 * across, 3)
        _see(tile, seen, shapes, wardrobe, False, start, place, out)
        shade_fast(tile, dress[3][w], dress[4][w], dress[5])
        _store(tile.pixel, out[0], 3 * start, 3 * across, rows, width, 3)


@stage
def _draw_photo(tables: Array, dress: Array, rig: Array, tile: Array, seen: Array, job: int, out: Array) -> None:
    n, w, first, last = _begin(rig, tile, job)
    shapes, wardrobe, (height, across) = rows_of(tables, w), wardrobe_of(dress, w), out[1].shape[1:]
    light = out[0][n, (out[0].shape[1] - height * across) // 2 :]
    for t in range(first, last):
        top, left, rows, width = place = _place(t, height, across)
        _expect(light, top * across + left, across, 1)
        _see(tile, seen, shapes, wardrobe, True, (n * height + top) * across + left, place, out)
        shade_photo(tile, shapes, wardrobe[0], dress[3][w], dress[4][w], dress[5])
        _store(tile.pixel, light, top * across + left, across, rows, width, 1)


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
def _place(t: int, height: int, across: int) -> tuple[Int, Int, Int, Int]:
    """A tile's top row and left column, and how many of its rows and columns lie in the image."""
    band, along = divmod(U32(t), U32(tiles_along(across)))
    top, left = np.int64(band) * SIDE, np.int64(along) * SIDE
    return top, left, min(SIDE, height - top), min(SIDE, across - left)


@lean
def _see(
    tile: Array, seen: Array, shapes: Array, wardrobe: Array, photo: bool, start: int, place: Array, out: Array
) -> None:
    """Finds what a tile shows, and stores its depth and segmentation from pixel `start` on."""
    (top, left, rows, width), across = place, out[1].shape[2]
    _expect(out[1], start, across, 1)
    if len(out[2]):
        _expect(out[2], start, across, 1)
    aim(tile, top, left)
    trace(tile, seen, shapes, wardrobe, photo)
    _store(tile.depth, out[1], start, across, rows, width, 1)
    note_surfaces(tile, seen, shapes, wardrobe, photo)
    if len(out[2]):
        _store(tile.pixel, out[2], start, across, rows, width, 1)


@lean
def _expect(image: Array, start: int, stride: int, channels: int) -> None:
    """Stores leave in order, so one that waited for the image's memory would hold up all of the next tile's."""
    for r in range(SIDE):
        fetch_ahead(image, start + r * stride + 2 * SIDE * channels - 1)


@lean
def _store(values: Array, image: Array, start: int, stride: int, rows: int, width: int, channels: int) -> None:
    """With three `channels`, the values are packed colours."""
    for r in range(rows):
        if width == SIDE:
            copy_run(values, r * SIDE, image, start + r * stride)
        else:
            for c in range(width):
                value, place = values[r * SIDE + c], start + r * stride + c * channels
                for k in range(channels):
                    image.flat[place + k] = value if channels == 1 else I32(value) >> 8 * k & 255
