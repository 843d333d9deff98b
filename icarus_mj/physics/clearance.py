"""Swept clearance: how near a path comes to the scene, between its samples too."""

import numpy as np

from icarus_mj.jit import lean, stage
from icarus_mj.launch import Device, empty, local, on_cuda, per_item, placed
from icarus_mj.scalars import INF, ZERO, Array, Real, Vec, greater, lesser, minus, norm, vec
from icarus_mj.scene.geoms import distance_to, moved, segment_distance
from icarus_mj.scene.tree import SEARCH, begin_search, next_near
from icarus_mj.scene.worlds import Worlds, rows_of


def swept_distance(worlds: Worlds, ids: Array, paths: Array, duration_s: float = 0.0, device: Device = None) -> Array:
    """Least distance (n,) from polylines (n, K, 3) to the solid geoms of the worlds `ids`, to 0.1 mm.

    A path was flown in the `duration_s` up to its world's `time_s`, while geoms moved. The distance is negative
    inside a primitive, and infinite in an empty world. K may be 1. On CUDA, it takes arrays or tensors and returns a
    tensor. `device="cpu"` asks the host's copy of CUDA worlds.
    """
    device = device or worlds.device
    tables, distance = worlds.device_tables if on_cuda(device) else worlds.tables, empty(len(ids), np.float32, device)
    ids, paths = placed(ids, np.int64, device), placed(paths, np.float64, device)
    _sweep(device, len(ids), tables, worlds.time_s, ids, paths, float(duration_s), distance)
    return distance


@stage
def path_distance(search: Array, tables: Array, world: int, path: Array, end_s: float, duration_s: float) -> Real:
    parts, nodes, _, keys = rows_of(tables, world)
    last = len(path) - 1
    end, reach, least, step_s = vec(path[last]), ZERO, INF, duration_s / max(last, 1)
    for k in range(last):
        reach = greater(reach, norm(minus(vec(path[k]), end)))
    begin_search(search)
    while True:
        g = next_near(search, nodes, end, greater(least, ZERO) + reach)
        if g < 0:
            return least
        part = parts[g]
        if not part.solid:
            continue
        after = _relative(part, keys, path[last], end_s)
        at_end = distance_to(part, after)
        least = lesser(least, at_end)
        if part.keys or at_end - reach < least:
            for k in range(last - 1, -1, -1):
                before = _relative(part, keys, path[k], end_s - (last - k) * step_s)
                least, after = segment_distance(part, before, after, least), before


@lean
def _relative(part: Array, keys: Array, point: Array, time_s: float) -> Vec:
    return minus(vec(point), moved(part, keys, time_s))


@per_item()
def _sweep(i: int, tables: Array, time_s: Array, ids: Array, paths: Array, duration_s: float, distance: Array) -> None:
    distance[i] = path_distance(local(SEARCH), tables, ids[i], paths[i], time_s[ids[i]], duration_s)
