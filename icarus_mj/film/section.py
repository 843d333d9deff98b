"""Kernels that ask what is solid around given points: for plans, and for crash sites."""

import numpy as np

from icarus_mj.jit import kernel
from icarus_mj.rendering.rays import hit
from icarus_mj.scalars import F32, INF, ONE, ZERO, Array, columns, into, lesser, minus, scaled, vec
from icarus_mj.scene.geoms import MESH, PLANE, TRIANGLE, distance_to, moved, rough_distance

ASIDE, BELOW, ABOVE = range(3)


@kernel
def cut(parts: Array, keys: Array, time_s: float, corner: Array, steps: Array, level: Array, gaps: Array) -> None:
    """Lowers `gaps` (3, H, W) to each pixel's distance from the parts: in any direction, straight down, and up.

    Pixel (row, column) is at `corner + column * steps[0] + row * steps[1]` and the height `level[row, column]`.
    The first distance holds only within a pixel of a part.
    """
    square, span = steps[0, 0] ** 2 + steps[0, 1] ** 2, np.empty((2, 2), np.int64)
    for g in range(len(parts)):
        part = parts[g]
        if part.kind == MESH or not part.solid:
            continue
        axes, half, shift = columns(part.rot), vec(part.half), moved(part, keys, time_s)
        x, y, z = part.pos[0] + shift[0] - corner[0], part.pos[1] + shift[1] - corner[1], part.pos[2] + shift[2]
        for k in range(2):
            middle, reach, size = (x * steps[k, 0] + y * steps[k, 1]) / square, 2.0, level.shape[1 - k]
            for axis in range(2 if part.kind == TRIANGLE else 3):
                reach += half[axis] * abs(axes[axis][0] * steps[k, 0] + axes[axis][1] * steps[k, 1]) / square
            span[k, 0] = 0 if part.kind == PLANE else int(min(max(middle - reach, 0), size))
            span[k, 1] = size if part.kind == PLANE else int(min(max(middle + reach, 0), size))
        up = into(axes, (ZERO, ZERO, ONE))
        for row in range(span[1, 0], span[1, 1]):
            for column in range(span[0, 0], span[0, 1]):
                east, north = column * steps[0, 0] + row * steps[1, 0], column * steps[0, 1] + row * steps[1, 1]
                point = into(axes, (F32(east - x), F32(north - y), F32(level[row, column] - z)))
                gap = gaps[:, row, column]
                gap[ASIDE] = lesser(rough_distance(part.kind, half, point), gap[ASIDE])
                gap[BELOW] = lesser(hit(part.kind, half, point, scaled(up, -ONE)), gap[BELOW])
                gap[ABOVE] = lesser(hit(part.kind, half, point, up), gap[ABOVE])


@kernel
def nearest_parts(parts: Array, keys: Array, times_s: Array, points: Array) -> tuple[Array, Array]:
    """For each point at its time, the nearest solid part and the signed distance to it."""
    nearest, least = np.full(len(points), -1), np.full(len(points), INF)
    for g in range(len(parts)):
        if parts[g].solid and parts[g].kind != MESH:
            for k in range(len(points)):
                distance = distance_to(parts[g], minus(vec(points[k]), moved(parts[g], keys, times_s[k])))
                if distance < least[k]:
                    nearest[k], least[k] = g, distance
    return nearest, least
