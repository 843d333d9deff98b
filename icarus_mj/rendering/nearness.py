"""Depth images shrunk to a small grid, for critics and auxiliary losses."""

import numpy as np
from numba import prange

from icarus_mj.jit import lean, parallel_kernel
from icarus_mj.launch import Device, empty, on_cuda, on_host, per_item
from icarus_mj.scalars import F32, ONE, Array, Int

CELL = 4  # pixels a side
U64 = np.uint64


def nearness(depth: Array, device: Device = None) -> Array:
    """1 / (1 + metres) of the nearest pixel in each whole cell (N, H/4, W/4), so that thin things stay.

    It runs where `depth` is, unless `device` says otherwise. On CUDA it returns a tensor.
    """
    device, shape = device or depth.device, (len(depth), depth.shape[1] // CELL, depth.shape[2] // CELL)
    grid = empty(shape, F32, device)
    if on_cuda(device):
        _pool_cells(device, grid.numel(), depth, grid)
    else:
        _pool_images(on_host(depth), grid)
    return grid


@lean
def _pool(depth: Array, grid: Array, n: Int, row: Int, column: Int) -> None:
    least = np.int32(0x7F800000)  # positive floats sort as their bits do, and integer minima vectorise
    for y in range(CELL):
        for x in range(CELL):
            least = min(least, F32(depth[n, U64(CELL * row + y), U64(CELL * column + x)]).view(np.int32))
    grid[n, row, column] = ONE / (ONE + np.int32(least).view(F32))


@parallel_kernel
def _pool_images(depth: Array, grid: Array) -> None:
    for n in prange(len(grid)):
        for row in range(grid.shape[1]):
            for column in range(grid.shape[2]):
                _pool(depth, grid, n, row, column)


@per_item()
def _pool_cells(i: int, depth: Array, grid: Array) -> None:
    _, rows, columns = grid.shape
    _pool(depth, grid, i // columns // rows, i // columns % rows, i % columns)
