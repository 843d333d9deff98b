"""Depth images shrunk to a small grid, for critics and auxiliary losses."""

import numpy as np
from numba import prange
from numpy.typing import NDArray

from icarus_mj.jit import parallel_kernel
from icarus_mj.scalars import ONE, Array

CELL = 4  # pixels a side


def nearness(depth: NDArray[np.float32]) -> NDArray[np.float32]:
    """1 / (1 + metres) of the nearest pixel in each whole cell (N, H/4, W/4), so that thin things stay."""
    grid = np.empty((len(depth), depth.shape[1] // CELL, depth.shape[2] // CELL), np.float32)
    _pool(depth.view(np.int32), grid)  # positive floats sort as their bits do, and integer minima vectorise
    return grid


@parallel_kernel
def _pool(bits: Array, grid: Array) -> None:
    for n in prange(len(grid)):
        for row in range(grid.shape[1]):
            for column in range(grid.shape[2]):
                least = np.int32(0x7F800000)
                for y in range(CELL):
                    for x in range(CELL):
                        least = min(least, bits[n, np.uint64(CELL * row + y), np.uint64(CELL * column + x)])
                grid[n, row, column] = ONE / (ONE + np.int32(least).view(np.float32))
