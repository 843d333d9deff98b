"""The pinhole camera, and its rays laid out in tiles."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

SIDE = 8  # of a tile, in pixels
PIXELS = SIDE * SIDE
MAX_IMAGE_SIDE = 4096

# The camera is x forward, y left, z up. A pixel's ray is (1, left, up), so distance along it is depth.
RAYS = np.dtype([("left", "f4", (PIXELS,)), ("up", "f4", (PIXELS,))])


@dataclass
class CameraConfig:
    width: int = field(default=64, metadata={"min": 1, "max": MAX_IMAGE_SIDE})
    height: int = field(default=64, metadata={"min": 1, "max": MAX_IMAGE_SIDE})
    fovy: float = field(default=90.0, metadata={"min": 1, "max": 170})  # degrees, top to bottom

    @property
    def pixel(self) -> float:
        """A pixel's side on the plane one metre ahead."""
        return 2.0 * math.tan(math.radians(self.fovy) / 2) / self.height


@lru_cache(maxsize=8)
def tile_rays(width: int, height: int, pixel: float) -> tuple[NDArray[np.void], NDArray[np.float32]]:
    """Rays (T,) through pixel centres, row of tiles by row, and each tile's cone (4, T).

    A cone is the middle and the half range of `left`, then of `up`. Tiles at the edges overhang.
    """
    across, down = -(-width // SIDE), -(-height // SIDE)
    row, column = np.mgrid[: down * SIDE, : across * SIDE] + 0.5
    rays, cones = np.zeros(across * down, RAYS), []
    for name, slope in (("left", (width / 2 - column) * pixel), ("up", (height / 2 - row) * pixel)):
        rays[name] = slope.reshape(down, SIDE, across, SIDE).swapaxes(1, 2).reshape(-1, PIXELS)
        low, high = rays[name].min(1), rays[name].max(1)
        cones += [(high + low) / 2, (high - low + 0.01 * pixel) / 2]
    return rays, np.array(cones, np.float32)
