"""The records that a rendering thread works in."""

import numpy as np
from numba import get_num_threads

from icarus_mj.rendering.camera import PIXELS
from icarus_mj.rendering.shading import SURFACE
from icarus_mj.scalars import Array, Vec

BLOCK = 64  # tiles
Axes = tuple[Vec, Vec, Vec]

TILE = np.dtype(
    [(name, "f4", (PIXELS,)) for name in ("left", "up", "depth", "nx", "ny", "nz", "red", "green", "blue")]
    + [(name, "i4", (PIXELS,)) for name in ("geom", "texel", "tint", "pixel")]
    + [(name, "f4", (BLOCK,)) for name in ("mid_left", "half_left", "mid_up", "half_up", "nearest")]
    + [("zero", "i4"), ("padding", "i4", (15,))]  # to whole cache lines
)
# A geom as one view sees it: the camera's origin and axes in the geom's frame.
SEEN = np.dtype(
    [
        ("origin", "f4", (3,)),
        ("axes", "f4", (3, 3)),
        ("half", "f4", (3,)),
        ("geom", "i4"),
        ("kind", "i4"),
        *SURFACE.descr,
    ]
)


def scratch_tiles() -> Array:
    """A tile for each thread, aligned to cache lines."""
    size = get_num_threads() * TILE.itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(TILE)
