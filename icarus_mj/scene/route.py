"""Finding a clear route down a lane that may bend, fast enough to do at every reset.

The lane is cut into slices, each a small upright grid. A route takes one node of each slice, and moves at most one
node across and one up or down from each to the next. A row of nodes is the bits of an integer.
"""

import math

import numpy as np

from icarus_mj.jit import kernel, lean, stage
from icarus_mj.scalars import (
    F32,
    INF,
    ONE,
    ZERO,
    Array,
    Real,
    Vec,
    along,
    columns,
    dot,
    into,
    minus,
    norm,
    saturate,
    scaled,
    times,
    vec,
)
from icarus_mj.scene.geoms import BOX, CYLINDER, ELLIPSOID, SPHERE, local_distance, reach_along, segment_distance

MAX_COLUMNS = 62
END_ROOM_M = 0.55
BATCH = 12  # slices that share one list of the geoms nearby
Cut = tuple[Vec, Vec, float]  # a slice's middle, its unit vector to the left, and how much wider than the lane it is
Grid = tuple[float, float, int, float, float, int]  # the first, the step and the count: across, then up


@kernel
def find_route(sites: Array, geoms: Array, clearance: float, blocked: bool) -> Array:
    """Waypoints (K, 3) between the `ends` of a SITE. None if it finds no route, or if the straight line should be
    `blocked` and is not.

    A row of its `spine` is a point (x, y) of the lane's centre line, and the way from there to a point 1 m to the
    left of the line, which at a bend is along the mitre.
    """
    site, nothing = sites[0], np.empty((0, 3))
    if blocked and _clearance(geoms, site.ends[0], site.ends[1], 0.01) > 0:
        return nothing
    side, bottom, top = site.lane[0], site.lane[1], site.lane[2]
    lines, across = _slices(site), max(site.steps[1], 2 * side / MAX_COLUMNS)
    stride = _longest_step(lines, side, across)
    # The line between two nodes can pass nearer to a surface than either.
    need = math.sqrt(clearance**2 + (stride**2 + site.steps[2] ** 2) / 4)
    if need > side or 2 * need > top - bottom:
        return nothing
    count, rows = int(2 * (side - need) / across) + 1, int((top - bottom - 2 * need) / site.steps[2]) + 1
    grid = need - side, across, count, bottom + need, site.steps[2], rows

    reached = np.zeros((len(lines), rows + 2), np.int64)  # row k is at index k + 1, between two empty ones
    j, k = _nearest_node(lines[0], grid, site.ends[0])
    reached[0, k] = 1 << j
    obstacles = geoms[: site.obstacles]
    if not _flood(reached, lines, grid, obstacles, _outlines(obstacles, top, need), need, stride):
        return nothing
    j, k = _nearest_node(lines[-1], grid, site.ends[1])
    if not reached[-1, k] >> j & 1:
        return nothing
    route = np.empty((len(lines), 3))
    for i in range(len(lines) - 1, 0, -1):
        route[i, 0], route[i, 1], route[i, 2] = _node(lines[i], grid, j, k)
        j, k = _step_back(reached[i - 1], j, k)
    for axis in range(3):
        route[0, axis], route[-1, axis] = site.ends[0, axis], site.ends[1, axis]
    # The ends are not nodes. A vehicle also needs room to get going.
    room = max(clearance, END_ROOM_M)
    for i in (0, len(route) - 2):
        if _clearance(obstacles, route[i], route[i + 1], room) < F32(room):
            return nothing
    return route


@stage
def _clearance(geoms: Array, a: Array, b: Array, limit: float) -> Real:
    """The lesser of `limit` and the distance from a segment to the solid geoms, or anything negative for a touch."""
    least, start, way = F32(limit), vec(a), minus(vec(b), vec(a))
    for g in range(len(geoms)):
        geom, offset = geoms[g], minus(vec(geoms[g].pos), start)
        aside = norm(along(offset, way, -saturate(dot(offset, way) / dot(way, way))))
        if least > 0 and geom.solid and aside < least + norm(vec(geom.half)):
            least = segment_distance(geom, start, vec(b), least)
    return least


@kernel
def _slices(site: Array) -> Array:
    """Rows like the spine's, about a step apart."""
    spine, total = site.spine, 1
    for leg in range(site.legs):
        total += _steps_in(site, leg)
    lines, i = np.empty((total, 4)), 0
    for leg in range(site.legs):
        steps = _steps_in(site, leg)
        for step in range(steps + 1):
            for c in range(4):
                lines[i + step, c] = spine[leg, c] + (spine[leg + 1, c] - spine[leg, c]) * step / steps
        i += steps
    return lines


@stage
def _steps_in(site: Array, leg: int) -> int:
    a, b = site.spine[leg], site.spine[leg + 1]
    return int(math.hypot(b[0] - a[0], b[1] - a[1]) / site.steps[0] + 0.5)


@stage
def _longest_step(lines: Array, side: float, across: float) -> float:
    square = 0.0
    for i in range(1, len(lines)):
        a, b = lines[i - 1], lines[i]
        for y in (-side, side):
            for aside in (y - across, y + across):
                dx, dy = b[0] + aside * b[2] - a[0] - y * a[2], b[1] + aside * b[3] - a[1] - y * a[3]
                square = max(square, dx * dx + dy * dy)
    return math.sqrt(square)


@kernel
def _outlines(geoms: Array, top: float, need: float) -> Array:
    """(G, 3): x, y and radius of a circle around each geom and its margin, −∞ if it is not in the way."""
    circles = np.empty((len(geoms), 3), F32)
    for g in range(len(geoms)):
        geom = geoms[g]
        matters = geom.solid and geom.pos[2] - reach_along(geom, 2) < top
        radius = math.hypot(reach_along(geom, 0), reach_along(geom, 1)) + need
        circles[g, 0], circles[g, 1], circles[g, 2] = geom.pos[0], geom.pos[1], radius if matters else -INF
    return circles


@kernel
def _flood(reached: Array, lines: Array, grid: Grid, geoms: Array, circles: Array, need: float, stride: float) -> bool:
    """Marks the nodes that can be reached from those of the first slice. It gives up at a slice that has none."""
    nearby, count = np.empty(len(geoms), np.int64), 0
    for i in range(1, len(lines)):
        line, before, rows, anywhere = lines[i], reached[i - 1], reached[i], 0
        for k in range(1, grid[5] + 1):
            behind = before[k - 1] | before[k] | before[k + 1]
            rows[k] = (behind | behind << 1 | behind >> 1) & ((1 << grid[2]) - 1)
        if i % BATCH == 1:
            count, middle = 0, _cut(lines[min(i + BATCH // 2, len(lines) - 1)])
            for g in range(len(geoms)):
                nearby[count] = g
                count += _may_touch(middle, grid, circles[g], BATCH // 2 * stride)
        cut = _cut(line)
        for g in nearby[:count]:
            if _may_touch(cut, grid, circles[g], 0.0):
                _carve(rows, line, cut, grid, geoms[g], need)
        for k in range(1, grid[5] + 1):
            anywhere |= rows[k]
        if not anywhere:
            return False
    return True


@lean
def _cut(line: Array) -> Cut:
    stretch = math.hypot(line[2], line[3])
    return (F32(line[0]), F32(line[1]), ZERO), (F32(line[2] / stretch), F32(line[3] / stretch), ZERO), stretch


@lean
def _may_touch(cut: Cut, grid: Grid, circle: Array, margin: float) -> bool:
    (origin, left, stretch), reach = cut, circle[2] + F32(margin)
    x, y = circle[0] - origin[0], circle[1] - origin[1]
    return (abs(x * left[1] - y * left[0]) < reach) & (abs(x * left[0] + y * left[1]) < reach - F32(grid[0] * stretch))


@lean
def _carve(rows: Array, line: Array, cut: Cut, grid: Grid, geom: Array, need: float) -> None:
    """Clears the bits of a slice's nodes that are within `need` of a geom. It is convex, so they are all in a row."""
    origin, left, stretch = cut
    offset, onward = minus(vec(geom.pos), origin), (left[1], -left[0], ZERO)
    if abs(dot(offset, onward)) > need + _reach(geom, onward):
        return
    first, last = _span(dot(offset, left) / stretch - grid[0], (need + _reach(geom, left)) / stretch, grid[1], grid[2])
    tall, rounded = reach_along(geom, 2), geom.kind == SPHERE or geom.kind == ELLIPSOID
    low, high = _span(geom.pos[2] - grid[3], need + tall, grid[4], grid[5])
    upright = abs(geom.rot[2, 2]) > 0.99999 or (geom.kind == BOX and abs(geom.rot[2, 1]) > 0.99999)
    prism, beside, lowest, beyond = upright and (geom.kind == BOX or geom.kind == CYLINDER), False, 0, 0
    axes = columns(geom.rot)
    step = into(axes, scaled(left, F32(grid[1] * stretch)))
    for k in range(low + 1, high + 1):
        was_beside, beside = beside, prism and abs(grid[3] + (k - 1) * grid[4] - geom.pos[2]) < tall
        start = into(axes, minus(_node(line, grid, 0, k), vec(geom.pos)))
        if rounded:
            lowest, beyond = _within_ellipsoid(vec(geom.half), start, step, grid[2], F32(need))
        elif not (beside and was_beside):  # all rows beside a prism are alike
            lowest = beyond = _first_near(geom, start, step, first, last, 1, F32(need))
            if lowest < last:
                beyond = _first_near(geom, start, step, last - 1, lowest, -1, F32(need)) + 1
        if lowest < beyond:
            rows[k] &= ~((1 << beyond) - (1 << lowest))


@lean
def _within_ellipsoid(half: Vec, start: Vec, step: Vec, count: int, need: Real) -> tuple[int, int]:
    """The nodes in an ellipsoid that holds all within `need` of this one, and is exact along its shortest axis."""
    least = min(half[0], half[1], half[2])
    (x, y, z), gain, more = times(half, half), ONE + need / least, need * (least + need)
    squeeze = ONE / np.sqrt(gain * x + more), ONE / np.sqrt(gain * y + more), ONE / np.sqrt(gain * z + more)
    start, step = times(start, squeeze), times(step, squeeze)
    middle = -dot(start, step) / dot(step, step)
    nearest = along(start, step, middle)
    spare = ONE - dot(nearest, nearest)
    return _span(middle, np.sqrt(spare / dot(step, step)), 1.0, count) if spare > ZERO else (0, 0)


@lean
def _first_near(geom: Array, start: Vec, step: Vec, j: int, stop: int, way: int, need: Real) -> int:
    """The first node from `j` on that is within `need` of a geom, or else `stop`."""
    half, gap, per_m = vec(geom.half), INF, ONE / norm(step)
    while (stop - j) * way > 0:
        before, gap = gap, local_distance(geom.kind, half, along(start, step, F32(j))) - need
        if gap < ZERO:
            return j
        if gap >= before:  # it has passed the nearest
            break
        j += way * (int(gap * per_m) + 1)
    return stop


@lean
def _reach(geom: Array, direction: Vec) -> Real:
    x, y, z = into(columns(geom.rot), direction)
    return dot(vec(geom.half), (abs(x), abs(y), abs(z)))


@lean
def _span(middle: float, reach: float, step: float, count: int) -> tuple[int, int]:
    return max(math.ceil((middle - reach) / step), 0), min(math.floor((middle + reach) / step) + 1, count)


@lean
def _node(line: Array, grid: Grid, j: int, k: int) -> Vec:
    y = grid[0] + j * grid[1]
    return F32(line[0] + y * line[2]), F32(line[1] + y * line[3]), F32(grid[3] + (k - 1) * grid[4])


@stage
def _nearest_node(line: Array, grid: Grid, point: Array) -> tuple[int, int]:
    y = (point[0] - line[0]) * line[2] + (point[1] - line[1]) * line[3]
    j, k = int((y - grid[0]) / grid[1] + 0.5), int((point[2] - grid[3]) / grid[4] + 0.5)
    return min(max(j, 0), grid[2] - 1), min(max(k, 0), grid[5] - 1) + 1


@stage
def _step_back(reached: Array, j: int, k: int) -> tuple[int, int]:
    for up in (0, -1, 1):
        for across in (0, -1, 1):
            if j + across >= 0 and reached[k + up] >> (j + across) & 1:
                return j + across, k + up
    return j, k  # not reached: every reached node has such a neighbour
