"""The spheres nearest to each vehicle, for policies that are told of them and have no need to see."""

import numpy as np

from icarus_mj.launch import empty, local, on_cuda, per_item, placed
from icarus_mj.scalars import F32, INF, ZERO, Array, minus, norm, plus, put, vec
from icarus_mj.scene.geoms import SPHERE, moved
from icarus_mj.scene.tree import SEARCH, begin_search, next_near
from icarus_mj.scene.worlds import Worlds, rows_of

COUNT, REACH_M = 10, F32(10)
_RANGES = np.dtype([("m", "f4", (COUNT,))], align=True)


def nearest_spheres(worlds: Worlds, ids: Array, points: Array) -> Array:
    """(n, COUNT, 4): the offset and radius of the solid spheres whose centres are nearest to `points` (n, 3), in order.

    Where fewer lie within REACH_M, the rest have that offset on each axis and no radius. On CUDA it is a tensor.
    """
    device = worlds.device
    tables = worlds.device_tables if on_cuda(device) else worlds.tables
    found, ids, points = (
        empty((len(ids), COUNT, 4), F32, device),
        placed(ids, np.int64, device),
        placed(points, np.float64, device),
    )
    _find(device, len(ids), tables, worlds.time_s, ids, points, found)
    return found


@per_item()
def _find(n: int, tables: Array, time_s: Array, ids: Array, points: Array, found: Array) -> None:
    parts, nodes, _, keys = rows_of(tables, ids[n])
    search, ranges, point, rows = local(SEARCH), local(_RANGES), vec(points[n]), found[n]
    for k in range(COUNT):
        put(rows[k], (REACH_M, REACH_M, REACH_M))
        rows[k, 3], ranges.m[k] = ZERO, INF
    begin_search(search)
    while True:
        reach = min(ranges.m[COUNT - 1], REACH_M)
        g = next_near(search, nodes, point, reach)  # a centre is never nearer than its box
        if g < 0:
            return
        part = parts[g]
        if part.kind == SPHERE and part.solid:
            offset = minus(plus(vec(part.pos), moved(part, keys, time_s[ids[n]])), point)
            range_m, k = norm(offset), COUNT - 1
            if range_m < reach:
                while k and ranges.m[k - 1] > range_m:
                    put(rows[k], vec(rows[k - 1]))
                    rows[k, 3], ranges.m[k] = rows[k - 1, 3], ranges.m[k - 1]
                    k -= 1
                put(rows[k], offset)
                rows[k, 3], ranges.m[k] = part.half[0], range_m
