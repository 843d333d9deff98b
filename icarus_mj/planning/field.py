"""The cost to go from everywhere in a world: path length, made dearer near surfaces.

It solves the eikonal equation by sweeping whole planes of a coarse grid, each from the one before, along
the six directions in turn (parallel marching). Unlike fast marching, that needs no heap and vectorises.
"""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import (
    F32,
    ONE,
    ZERO,
    Array,
    Real,
    Vec,
    clamp,
    columns,
    greater,
    into,
    lesser,
    minus,
    norm,
    vec,
)
from icarus_mj.scene.geoms import MESH, PLANE, reach_along, rough_distance

Place = tuple[Real, Real, Real, Real]  # of a grid: its first node, and the side of a cell
MARGIN_M = F32(0.75)  # of clearance, under which a metre costs more than 1
NEAR_COST, BLOCKED_COST = F32(4), F32(24)  # the extra for a metre at a touch, and inside a surface
FAR = F32(1e6)
MAX_ROUNDS = 12


@scalar
def slowness(clearance: Real) -> Real:
    depth = clamp(ONE - clearance / MARGIN_M, ZERO, ONE)
    return ONE + NEAR_COST * depth * depth * depth + BLOCKED_COST * clamp(-clearance * F32(10), ZERO, ONE)


@scalar
def fill_field(field: Array, place: Place, geoms: Array, radius: Real, start: Vec, goal: Vec) -> None:
    """Fills `field` (X, Y, Z) from the geoms that are at rest. Its outermost nodes stay `FAR`."""
    step = np.full(field.shape, FAR, F32)
    for g in range(len(geoms)):
        if geoms[g].solid and geoms[g].kind != MESH and not geoms[g].keys:
            _draw_distance(step, place, geoms[g], radius + MARGIN_M)
    flat = step.reshape(-1)
    for i in range(len(flat)):
        flat[i] = slowness(flat[i] - radius) * place[3]
    step[0], step[-1], step[:, 0], step[:, -1], step[:, :, 0], step[:, :, -1] = FAR, FAR, FAR, FAR, FAR, FAR
    field[:] = FAR
    x, y, z = _cell(field.shape, place, goal)[0]
    for i in range(x, x + 2):
        for j in range(y, y + 2):
            for k in range(z, z + 2):
                field[i, j, k] = norm(minus(_node(place, i, j, k), goal))

    steps = (step, _turned(step, None), _turned(_turned(step, None), None))
    fields = (field, np.empty_like(steps[1]), np.empty_like(steps[2]))
    before = FAR + FAR
    for _ in range(MAX_ROUNDS):
        for axis in range(3):
            _sweep(fields[axis], steps[axis])
            _turned(fields[axis], fields[(axis + 1) % 3])
        now = cost_at(field.reshape(-1), field.shape, place, start)
        if now > F32(0.97) * before:
            break
        before = now


@scalar
def cost_at(nodes: Array, shape: Array, place: Place, p: Vec) -> Real:
    """`nodes` begins with a flattened field of this `shape`."""
    (x, y, z), (u, v, w) = _cell(shape, place, p)
    total = ZERO
    for i in range(2):
        for j in range(2):
            node = np.uint64(((x + i) * shape[1] + y + j) * shape[2] + z)
            low, high = nodes[node], nodes[node + np.uint64(1)]
            total += (u if i else ONE - u) * (v if j else ONE - v) * (low + w * (high - low))
    return total


@scalar
def _cell(shape: Array, place: Place, p: Vec) -> tuple[tuple[int, int, int], Vec]:
    """The inner cell nearest to a point, and where in it the point lies."""
    x = clamp((p[0] - place[0]) / place[3], ONE, F32(shape[0]) - F32(2.01))
    y = clamp((p[1] - place[1]) / place[3], ONE, F32(shape[1]) - F32(2.01))
    z = clamp((p[2] - place[2]) / place[3], ONE, F32(shape[2]) - F32(2.01))
    return (int(x), int(y), int(z)), (x - np.floor(x), y - np.floor(y), z - np.floor(z))


@scalar
def _node(place: Place, i: int, j: int, k: int) -> Vec:
    return place[0] + F32(i) * place[3], place[1] + F32(j) * place[3], place[2] + F32(k) * place[3]


@scalar
def _draw_distance(grid: Array, place: Place, geom: Array, reach: Real) -> None:
    axes, half, centre = columns(geom.rot), vec(geom.half), vec(geom.pos)
    x, y, z = (
        _nodes(grid, place, geom, reach, 0),
        _nodes(grid, place, geom, reach, 1),
        _nodes(grid, place, geom, reach, 2),
    )
    for i in range(x[0], x[1]):
        for j in range(y[0], y[1]):
            for k in range(z[0], z[1]):
                distance = rough_distance(geom.kind, half, into(axes, minus(_node(place, i, j, k), centre)))
                node = (np.uint64(i), np.uint64(j), np.uint64(k))
                grid[node] = lesser(grid[node], distance)


@scalar
def _nodes(grid: Array, place: Place, geom: Array, reach: Real, axis: int) -> tuple[int, int]:
    """The range of nodes along an axis that may be within `reach` of a geom."""
    if geom.kind == PLANE:
        return 0, grid.shape[axis]
    reach += reach_along(geom, axis)
    middle = geom.pos[axis] - place[axis]
    return max(int((middle - reach) / place[3]) + 1, 0), min(int((middle + reach) / place[3]) + 1, grid.shape[axis])


@scalar
def _turned(grid: Array, out: Array) -> Array:
    """`grid` (A, B, C) as a contiguous (B, C, A)."""
    a, b, c = grid.shape
    turned = np.empty((b, c, a), F32) if out is None else out
    source, target = grid.reshape(a, b * c), turned.reshape(b * c, a)
    for j in range(b * c):
        for i in range(a):
            target[j, i] = source[i, j]
    return turned


@scalar
def _sweep(field: Array, step: Array) -> None:
    planes, row = len(field), field.shape[2]
    costs, steps = field.reshape(planes, -1), step.reshape(planes, -1)
    for turn in range(2 * planes - 4):
        plane, source = (turn + 1, turn) if turn < planes - 2 else (2 * planes - 4 - turn, 2 * planes - 3 - turn)
        _advance(costs[plane, row:-row], steps[plane, row:-row], costs[source], np.uint64(row))


@scalar
def _advance(costs: Array, steps: Array, behind: Array, row: np.uint64) -> None:
    one = np.uint64(1)
    for n in range(len(costs)):
        i = np.uint64(n) + row
        straight, step = behind[i], steps[n]
        across = greater(straight - lesser(behind[i - one], behind[i + one]), ZERO)
        down = greater(straight - lesser(behind[i - row], behind[i + row]), ZERO)
        # Come from the best point (a, b) of the triangle of nodes behind, which has a + b <= 1.
        ahead = np.sqrt(greater(step * step - across * across - down * down, ZERO))
        inverse = ONE / greater(ahead, across + down)
        a, b = across * inverse, down * inverse
        cost = straight - a * across - b * down + step * np.sqrt(ONE + a * a + b * b)
        costs[n] = np.minimum(costs[n], cost)
