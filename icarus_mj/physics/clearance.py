"""Swept clearance: how near a path comes to the scene, between its samples too."""

import numpy as np
from numba import prange
from numpy.typing import NDArray

from icarus_mj.jit import parallel_kernel, scalar
from icarus_mj.scalars import INF, ZERO, Array, Real, greater, lesser, minus, norm, vec
from icarus_mj.scene.geoms import distance_to, segment_distance
from icarus_mj.scene.worlds import Worlds


def swept_distance(worlds: Worlds, ids: NDArray[np.int64], paths: NDArray[np.float64]) -> NDArray[np.float32]:
    """Least distance (n,) from polylines (n, K, 3) to the solid geoms of the worlds `ids`, to 0.1 mm.

    It is negative inside a geom, and infinite in an empty world. K may be 1.
    """
    distance = np.empty(len(ids), np.float32)
    _sweep_all(worlds.geoms, worlds.count, ids, np.ascontiguousarray(paths), distance)
    return distance


@scalar
def path_distance(geoms: Array, count: int, path: Array) -> Real:
    end, reach, least = vec(path[len(path) - 1]), ZERO, INF
    for k in range(len(path)):
        reach = greater(reach, norm(minus(vec(path[k]), end)))
    for g in range(count):
        if geoms[g].solid:
            least = lesser(least, distance_to(geoms[g], end))
    for g in range(count):
        if geoms[g].solid and distance_to(geoms[g], end) - reach < least:
            for k in range(len(path) - 1):
                least = segment_distance(geoms[g], vec(path[k]), vec(path[k + 1]), least)
    return least


@parallel_kernel
def _sweep_all(geoms: Array, count: Array, ids: Array, paths: Array, distance: Array) -> None:
    for i in prange(len(ids)):
        distance[i] = path_distance(geoms[ids[i]], count[ids[i]], paths[i])
