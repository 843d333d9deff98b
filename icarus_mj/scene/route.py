"""Finding a clear route down a straight corridor, fast enough to do at every reset.

The corridor is cut into slices along x, each a small grid. A route takes one node of each slice, and moves at
most one node across and one up or down from each to the next. A row of nodes is the bits of an integer.
"""

import numpy as np

from icarus_mj.jit import kernel, scalar
from icarus_mj.scalars import F32, Array
from icarus_mj.scene.geoms import distance_to, reach_along

STEP_X, STEP_Y, STEP_Z = 0.15, 0.12, 0.25  # m. A row holds at most 63 nodes.
# Nodes keep this much more than the clearance, as the line between two can pass nearer than either.
SLACK_M = 0.04


@kernel
def find_route(obstacles: Array, ends: Array, side: float, height: float, clearance: float) -> Array:
    """Waypoints (K, 3) from `ends[0]` to `ends[1]`, between walls at y = ±side, or none if it finds no route."""
    need = clearance + SLACK_M
    corner = np.array([ends[0, 0], need - side, need])
    steps = np.array([STEP_X, STEP_Y, STEP_Z])
    slices = round((ends[1, 0] - ends[0, 0]) / STEP_X) + 1
    columns, rows = int(2 * (side - need) / STEP_Y) + 1, int((height - 2 * need) / STEP_Z) + 1
    free = np.zeros((slices, rows + 2), np.int64)  # row k is at index k + 1, between two empty ones
    free[:, 1:-1] = (1 << columns) - 1
    for g in range(len(obstacles)):
        _carve(free, columns, corner, steps, obstacles[g], need)

    nodes = np.rint((ends - corner) / steps).astype(np.int64)
    reached = np.zeros_like(free)
    reached[0, min(nodes[0, 2] + 1, rows)] = 1 << min(nodes[0, 1], columns - 1)
    for i in range(1, slices):
        for k in range(1, rows + 1):
            behind = reached[i - 1, k - 1] | reached[i - 1, k] | reached[i - 1, k + 1]
            reached[i, k] = (behind | behind << 1 | behind >> 1) & free[i, k]

    route, j, k = np.empty((slices, 3)), min(nodes[1, 1], columns - 1), min(nodes[1, 2] + 1, rows)
    if not reached[-1, k] >> j & 1:
        return route[:0]
    for i in range(slices - 1, 0, -1):
        route[i, 0], route[i, 1], route[i, 2] = (
            corner[0] + i * STEP_X,
            corner[1] + j * STEP_Y,
            corner[2] + (k - 1) * STEP_Z,
        )
        j, k = _step_back(reached[i - 1], j, k)
    route[0], route[-1] = ends[0], ends[1]
    return route


@scalar
def _carve(free: Array, columns: int, corner: Array, steps: Array, geom: Array, need: float) -> None:
    """Clears the bits of the nodes that are within `need` of a geom."""
    x = _span(corner, steps, geom, need, 0, len(free))
    y = _span(corner, steps, geom, need, 1, columns)
    z = _span(corner, steps, geom, need, 2, free.shape[1] - 2)
    for i in range(x[0], x[1]):
        for k in range(z[0], z[1]):
            for j in range(y[0], y[1]):
                node = F32(corner[0] + i * STEP_X), F32(corner[1] + j * STEP_Y), F32(corner[2] + k * STEP_Z)
                free[i, k + 1] &= ~(np.int64(distance_to(geom, node) < need) << j)


@scalar
def _span(corner: Array, steps: Array, geom: Array, need: float, axis: int, count: int) -> tuple[int, int]:
    middle, reach = geom.pos[axis] - corner[axis], need + reach_along(geom, axis)
    return max(int(np.ceil((middle - reach) / steps[axis])), 0), min(int((middle + reach) / steps[axis]) + 1, count)


@scalar
def _step_back(reached: Array, j: int, k: int) -> tuple[int, int]:
    for up in (0, -1, 1):
        for across in (0, -1, 1):
            if j + across >= 0 and reached[k + up] >> (j + across) & 1:
                return j + across, k + up
    return j, k  # not reached: every reached node has such a neighbour
