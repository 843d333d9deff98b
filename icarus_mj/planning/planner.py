"""The privileged planner. It knows the scene and the true state, and scores directions to fly in.

A direction's cost is that of a short flight along it, with the vehicle's inertia and exact clearance, plus
the cost-to-go field where that flight ends. Cornered, it creeps and turns, and need not fly on into a wall.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from icarus_mj.jit import lean, parallel_kernel, scalar
from icarus_mj.launch import local, on_cuda, per_item
from icarus_mj.planning.field import MARGIN_M, cost_at, fill_field, slowness
from icarus_mj.scalars import F32, ONE, ZERO, Array, Real, along, clamp, columns, into, lesser, minus, norm, plus, vec
from icarus_mj.scene.geoms import BOX, CYLINDER, ELLIPSOID, SPHERE, TRIANGLE, moved, rough_distance
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.tree import SEARCH, begin_search, next_near
from icarus_mj.scene.worlds import Worlds, rows_of
from icarus_mj.tables import upload
from icarus_mj.tasks.frames import body_axes_h, heading, rotation, to_heading

SAMPLES, HORIZON_S = 6, 0.75
# Further samples that only discourage pointing at things. A pilot with a camera should turn early and gently.
# The last costs this much if it touches, the one before twice as much, and so on.
FORESIGHT, FORESIGHT_COST_M = 4, F32(0.15)
# Passing within TOUCH_M costs up to so much more at the first sample, and this share of that at each next one.
# Where every straight flight touches something, the one that does so last leaves time to turn again.
TOUCH_M, TOUCH_COST_M, TOUCH_DECAY = F32(0.1), F32(30), F32(0.4)
LAG_S = 0.3  # of the vehicle's velocity behind its command
SLOWEST = 0.45  # of the cruising speed, on a path that touches
CLOSE_M, ROOMY_M = 0.3, 0.45  # of clearance: under one it slows down, and over the other it speeds up
# Each direction is also tried at this share of the speed. Its price leaves that for when every other flight touches.
CREEP, CREEP_COST_M = 0.25, 3.0
MISSED_M = 4.0
YAW_GAIN, GOAL_SHARE, CREEP_TURN = 2.0, 0.3, 1.3  # the gain is in rad/s for each radian off
CELL_M, MAX_NODES = 0.2, 80_000  # a larger world gets coarser cells, and leaves its details to the short flights
AROUND_M = 1.5
PAD = 1.5  # cells: the outermost nodes are a fence


class Advice(NamedTuple):
    """For each of K directions (N, K)."""

    regret: Tensor  # metres of cost above the best direction's
    speed: Tensor  # m/s to fly along it
    yaw_rate: Tensor  # rad/s


class Planner:
    """Plans for a vehicle of `radius` in each of `worlds`, again whenever a world's scene or goal changes.

    Fields are planned on the host. Directions are scored on the worlds' device, and the advice is left there.
    """

    def __init__(self, worlds: Worlds, radius: float, cruise_m_s: float, open_m_s: float = 0.0) -> None:
        """Where there is room to spare, it speeds up to `open_m_s`, if that is more than `cruise_m_s`."""
        self._worlds, self._radius, self._cruise = worlds, F32(radius), cruise_m_s
        self._fastest = max(open_m_s, cruise_m_s)
        self._planned: dict[int, Scene] = {}
        self._goals = worlds.goal.copy()
        self._shapes, self._places = np.zeros((len(worlds), 3), np.int64), np.zeros((len(worlds), 4), np.float32)
        self._fields = torch.zeros(len(worlds), 0, device=worlds.device)

    def advise(self, directions_b: Tensor, pos: Array, quat: Array, vel_w: Array) -> Advice:
        """Scores unit directions (K, 3), given in the body frame, for a vehicle in each world."""
        cruise, device = self._cruise, self._worlds.device
        self._plan()
        pos, quat, vel_w = (upload(each, device, torch.float64).contiguous() for each in (pos, quat, vel_w))
        axes = rotation(quat).float()
        yaw, up_b = heading(axes), axes[:, 2]
        directions_h = upload(directions_b, device) @ body_axes_h(up_b)
        pace = vel_w.float().norm(dim=-1).clamp(cruise, self._fastest)
        commands_w = pace[:, None, None] * to_heading(directions_h, -yaw)
        offset = (upload(self._worlds.goal, device) - pos).float()
        vehicles = pos, vel_w, (offset.norm(dim=-1) / pace).clamp(0.1, HORIZON_S), self._radius  # stop at the goal
        cost, clearance = self._flown(vehicles, commands_w)
        creeping_cost, creeping_clearance = self._flown(vehicles, CREEP * commands_w)
        creeps, cost = creeping_cost + CREEP_COST_M < cost, cost.minimum(creeping_cost + CREEP_COST_M)

        offset_h = to_heading(offset[:, None], yaw)
        bearing, aside = torch.atan2(offset_h[..., 1], offset_h[..., 0]), directions_h[..., 1].clamp(-1, 1).asin()
        caution = (SLOWEST + (1 - SLOWEST) * clearance / CLOSE_M).clamp(SLOWEST, 1.0)
        haste = ((clearance - ROOMY_M) / (float(MARGIN_M) - ROOMY_M)).clamp(0, 1) * (self._fastest - cruise)
        missed = offset.norm(dim=-1, keepdim=True) < MISSED_M  # a near goal that is behind; a far one may need a detour
        turning = torch.where(missed, (0.5 + 1.5 * bearing.cos()).clamp(0.1, 1.0), 1.0)
        creep = CREEP * cruise * (creeping_clearance / float(TOUCH_M)).clamp(0, 1)
        speed = torch.where(creeps, creep, (cruise * caution + haste) * turning)
        # It looks between the way that it flies and the goal. Cornered, it turns to find the way on.
        yaw_rate = YAW_GAIN * torch.where(creeps, CREEP_TURN * aside, torch.lerp(aside, bearing, GOAL_SHARE))
        return Advice(cost - cost.amin(1, keepdim=True), speed, yaw_rate)

    def _flown(self, vehicles: tuple[Tensor, Tensor, Tensor, Real], commands_w: Tensor) -> tuple[Tensor, Tensor]:
        """The cost and the least clearance (N, K) of a short flight under each command (N, K, 3)."""
        worlds, device, (count, directions, _) = self._worlds, self._worlds.device, commands_w.shape
        # An item is a bundle of one vehicle's directions: all of them on the CPU, to vectorise, and one on CUDA.
        bundles = commands_w.reshape(-1, 1 if on_cuda(device) else directions, 3).mT.contiguous()
        results = bundles.new_empty(3, len(bundles), bundles.shape[2])
        scenes, grids = (worlds.device_tables, worlds.time_s, worlds.bounds), (self._fields, self._shapes, self._places)
        _score(device, len(bundles), scenes, grids, vehicles, bundles, torch.empty_like(bundles), results)
        cost, clearance, _ = results.view(3, count, directions)
        return cost, clearance

    def _plan(self) -> None:
        worlds = self._worlds
        shifted = (self._goals != worlds.goal).any(1).tolist()
        ids = np.array([i for i, scene in worlds.scenes.items() if self._planned.get(i) is not scene or shifted[i]])
        if not len(ids):
            return
        self._planned, self._goals = dict(worlds.scenes), worlds.goal.copy()
        # A user's map may have its way round the outside of its geoms.
        margin = np.array([AROUND_M * (worlds.scenes[i].route is None) for i in ids])[:, None, None] * [[-1], [1]]
        box = (worlds.extent[ids] + margin).clip(worlds.bounds[ids, :1], worlds.bounds[ids, 1:])
        low, size = box[:, 0], box[:, 1] - box[:, 0]
        cell = np.maximum(np.cbrt(np.maximum(size, 1.0).prod(1, keepdims=True) / MAX_NODES), CELL_M)
        self._places[ids], self._shapes[ids] = np.hstack([low - PAD * cell, cell]), np.ceil(size / cell + 2 * PAD) + 1
        if (missing := int(self._shapes.prod(1).max()) - self._fields.shape[1]) > 0:
            self._fields = torch.nn.functional.pad(self._fields, (0, missing))
        if on_cuda(worlds.device):
            fields, rows = np.zeros((len(ids), self._shapes[ids].prod(1).max()), np.float32), np.arange(len(ids))
        else:
            fields, rows = self._fields.numpy(), ids
        _plan_all(ids, rows, worlds.tables, fields, self._shapes, self._places, worlds.start, worlds.goal, self._radius)
        if on_cuda(worlds.device):
            self._fields[upload(ids, worlds.device), : fields.shape[1]] = upload(fields, worlds.device)


@scalar
def _grid(nodes: Array, shape: Array) -> Array:
    return nodes[: shape[0] * shape[1] * shape[2]].reshape(shape[0], shape[1], shape[2])


@scalar
def _place(row: Array) -> Array:
    return row[0], row[1], row[2], row[3]


@parallel_kernel
def _plan_all(
    ids: Array,
    rows: Array,  # of `fields`
    tables: Array,
    fields: Array,
    shapes: Array,
    places: Array,
    start: Array,
    goal: Array,
    radius: Real,
) -> None:
    for n in prange(len(ids)):
        i = ids[n]
        field, parts = _grid(fields[rows[n]], shapes[i]), rows_of(tables, i)[0]
        fill_field(field, _place(places[i]), parts, radius, vec(start[i]), vec(goal[i]))


@per_item()
def _score(n: int, scenes: Array, grids: Array, vehicles: Array, bundles: Array, room: Array, results: Array) -> None:
    """`bundles` (B, 3, K) are commands, and `results` (3, B, K) their costs, their clearances, and room to work."""
    (tables, time_s, bounds), (fields, shapes, places), (pos, vel, horizon, radius) = scenes, grids, vehicles
    i, commands, points = n // (len(bundles) // len(pos)), bundles[n], room[n]
    cost, clearance, distance = results[0, n], results[1, n], results[2, n]
    for k in range(len(cost)):
        cost[k], clearance[k] = ZERO, np.inf
    search, shapes_of = local(SEARCH), rows_of(tables, i)
    metres = norm(vec(commands[:, 0])) * horizon[i] / F32(SAMPLES)
    beyond = FORESIGHT if horizon[i] >= F32(HORIZON_S) else 0  # nothing past the goal matters
    for sample in range(SAMPLES + beyond, 0, -1):
        ahead_s = horizon[i] * sample / SAMPLES
        spread = _fly(points, vec(pos[i]), vec(vel[i]), commands, ahead_s)
        _to_bounds(distance, points, bounds[i], radius)
        _distances(distance, points, spread, search, shapes_of, time_s[i] + ahead_s, radius + MARGIN_M)
        if sample > SAMPLES:
            _foresee(cost, distance, radius, FORESIGHT_COST_M * F32(SAMPLES + FORESIGHT + 1 - sample))
        else:
            _accumulate(cost, clearance, distance, radius, metres, TOUCH_COST_M * TOUCH_DECAY ** F32(sample - 1))
    _fly(points, vec(pos[i]), vec(vel[i]), commands, horizon[i])
    field, shape, place = fields[i], (shapes[i, 0], shapes[i, 1], shapes[i, 2]), _place(places[i])
    for k in range(len(cost)):
        cost[k] += cost_at(field, shape, place, (points[0, k], points[1, k], points[2, k]))


@scalar
def _fly(points: Array, pos: Array, vel: Array, commands: Array, t: float) -> Array:
    """Where each command leads in `t` seconds; and the centre and radius of a ball around those points."""
    coasting = F32(LAG_S * (1.0 - math.exp(-t / LAG_S)))
    centre, driven = along(pos, vel, coasting), F32(t) - coasting
    for axis in range(3):
        for k in range(points.shape[1]):
            points[axis, k] = centre[axis] + driven * commands[axis, k]
    if points.shape[1] == 1:
        return vec(points[:, 0]), ZERO
    return centre, driven * norm(vec(commands[:, 0]))


@lean
def _to_bounds(distance: Array, points: Array, bounds: Array, radius: Real) -> None:
    """Bounds count as a surface that the vehicle's centre may just reach."""
    for k in range(len(distance)):
        distance[k] = radius + MARGIN_M
    for axis in range(3):
        low, high = F32(bounds[0, axis]) - radius, F32(bounds[1, axis]) + radius
        for k in range(len(distance)):
            distance[k] = lesser(distance[k], lesser(points[axis, k] - low, high - points[axis, k]))


@lean
def _distances(
    distance: Array, points: Array, ball: Array, search: Array, shapes: Array, time_s: float, reach: Real
) -> None:
    parts, nodes, _, keys = shapes
    begin_search(search)
    while True:
        g = next_near(search, nodes, ball[0], reach + ball[1])
        if g < 0:
            return
        geom, shift = parts[g], moved(parts[g], keys, time_s)
        centre = into(columns(geom.rot), minus(ball[0], plus(vec(geom.pos), shift)))
        if geom.solid and rough_distance(geom.kind, vec(geom.half), centre) < reach + ball[1]:
            if geom.kind == BOX:  # a literal kind lets the loop vectorise
                _lower(distance, points, geom, shift, BOX)
            elif geom.kind == CYLINDER:
                _lower(distance, points, geom, shift, CYLINDER)
            elif geom.kind == SPHERE:
                _lower(distance, points, geom, shift, SPHERE)
            elif geom.kind == ELLIPSOID:
                _lower(distance, points, geom, shift, ELLIPSOID)
            elif geom.kind == TRIANGLE:
                _lower(distance, points, geom, shift, TRIANGLE)
            else:
                _lower(distance, points, geom, shift, geom.kind)


@lean
def _lower(distance: Array, points: Array, geom: Array, shift: Array, kind: int) -> None:
    axes, half, centre = columns(geom.rot), vec(geom.half), plus(vec(geom.pos), shift)
    for k in range(len(distance)):
        p = into(axes, minus((points[0, k], points[1, k], points[2, k]), centre))
        distance[k] = np.minimum(distance[k], rough_distance(kind, half, p))


@scalar
def _foresee(cost: Array, distance: Array, radius: Real, price: Real) -> None:
    for k in range(len(cost)):
        touch = clamp(ONE - (distance[k] - radius) / F32(0.3), ZERO, ONE)
        cost[k] = np.maximum(cost[k], touch * price)


@scalar
def _accumulate(cost: Array, clearance: Array, distance: Array, radius: Real, metres: Real, price: Real) -> None:
    for k in range(len(cost)):
        cost[k] += metres * slowness(distance[k] - radius)
        cost[k] += price * clamp(ONE - (distance[k] - radius) / TOUCH_M, ZERO, F32(2))
        clearance[k] = np.minimum(clearance[k], distance[k] - radius)
