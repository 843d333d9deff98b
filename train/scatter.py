"""Moving vehicles in flight to other places of their worlds, most of them on course for an obstacle."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from icarus_mj.jit import kernel, scalar, stage
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scalars import F32, Vec, columns, out_of, plus, put, times, vec
from icarus_mj.scene.geoms import BOX, MESH, PLANE, moved, segment_distance
from icarus_mj.scene.worlds import Worlds, rows_of
from randomization.roles import VARIANTS, look
from randomization.streams import Keys, fork, normal, uniform, uniform_at

Array = NDArray[np.float64]

MAX_ATTEMPTS = 12  # to find a free place; the rest go to the start
MAX_PICKS = 32  # to find a part to aim at
LARGE_M, LARGE_SHARE = 2.0, 0.15  # walls and floors of over this half length are in every view anyway
AIMED = 0.85  # the share of places that lie before a geom
APPROACH_M, MISS_M = (0.6, 3.2), 0.25  # how far before it, and the deviation to each side
ROOM_M = 0.35  # places with less clearance than this are rarer, as they are in flight
WAYPOINTS, SMOOTHING = 48, 6  # of a route; its direction is taken over so many to each side
WALLS = look("wall") // VARIANTS


def scatter(worlds: Worlds, keys: Keys, radius: float, motions: Array) -> Array:
    """Motions (K, N, 13) as `Fleet.estimate` has them, put elsewhere and turned to keep their angle to the way on.

    The first of each world's K finds the place, and the others go along with it.
    """
    ways, origin = _Ways(worlds), motions[0, :, :3]
    pos, ids = _free_places(worlds, ways, fork(keys, "place"), radius), np.arange(len(keys))
    before, after = (np.arctan2(*ways.onward(ids, place).T[[1, 0]]) for place in (origin, pos))
    turn = Rotation.from_rotvec(np.outer(after - before, [0.0, 0.0, 1.0]))
    moved = motions.copy()
    for motion in moved:
        motion[:, :3], motion[:, 7:10] = pos + turn.apply(motion[:, :3] - origin), turn.apply(motion[:, 7:10])
        motion[:, 3:7] = (turn * Rotation.from_quat(motion[:, 3:7], scalar_first=True)).as_quat(scalar_first=True)
    return moved


class _Ways:
    """Each world's route, or for want of one its straight line."""

    def __init__(self, worlds: Worlds) -> None:
        self._goal, self._points = worlds.goal, np.linspace(worlds.start, worlds.goal, WAYPOINTS, axis=1)
        self.known = np.zeros(len(worlds), bool)
        for i, scene in worlds.scenes.items():
            if scene.route is not None:
                self._points[i] = scene.route[np.arange(WAYPOINTS) * (len(scene.route) - 1) // (WAYPOINTS - 1)]
                self.known[i] = True

    def nearest(self, ids: NDArray[np.int64], places: Array) -> Array:
        return self._points[ids, self._index(ids, places)]

    def onward(self, ids: NDArray[np.int64], places: Array) -> Array:
        """Unit vectors halfway between the route's direction and the goal's."""
        k = self._index(ids, places).clip(SMOOTHING, WAYPOINTS - 1 - SMOOTHING)
        along = self._points[ids, k + SMOOTHING] - self._points[ids, k - SMOOTHING]
        return _unit(_unit(along) + _unit(self._goal[ids] - places))

    def _index(self, ids: NDArray[np.int64], places: Array) -> NDArray[np.int64]:
        offsets = self._points[ids] - places[:, None]
        return np.einsum("nki,nki->nk", offsets, offsets).argmin(1)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)


def _free_places(worlds: Worlds, ways: _Ways, keys: Keys, radius: float) -> Array:
    pos, left, ahead = worlds.start.copy(), np.arange(len(keys)), worlds.goal - worlds.start
    for attempt in range(MAX_ATTEMPTS):
        drawn = fork(keys[left], attempt)
        unit, noise, (low, high) = uniform(drawn, 6), normal(fork(drawn, "miss"), 3), worlds.extent[left].swapaxes(0, 1)
        anywhere = low + (high - low) * unit[:, :3]
        target = anywhere.copy()
        _aim(worlds.tables, worlds.time_s, worlds.extent, left, fork(drawn, "aim"), target)
        approach = target + MISS_M * noise - np.interp(unit[:, 3:4], (0, 1), APPROACH_M) * ways.onward(left, target)
        places = np.where(unit[:, 4:5] < AIMED, approach, anywhere)
        taken = swept_distance(worlds, left, places[:, None], device="cpu") - radius > ROOM_M * unit[:, 5]
        taken &= ((places > low) & (places < high)).all(1) & (((worlds.goal[left] - places) * ahead[left]).sum(1) > 0)
        doubtful = taken & ways.known[left]
        ids, outer = left[doubtful], places[doubtful]
        taken[doubtful] = ~_walled_off(worlds.tables, ids, outer, ways.nearest(ids, outer))
        pos[left[taken]], left = places[taken], left[~taken]
        if not len(left):
            break
    return pos


@kernel
def _aim(tables: tuple, time_s: Array, extent: Array, ids: NDArray[np.int64], keys: Keys, targets: Array) -> None:
    for n in range(len(ids)):
        put(targets[n], _in_a_part(tables, ids[n], time_s[ids[n]], extent[ids[n]], keys[n], vec(targets[n])))


@stage
def _in_a_part(tables: tuple, world: int, time_s: float, extent: Array, key: np.uint64, otherwise: Vec) -> Vec:
    """A point of a solid part's box, within the extent. Small parts are as likely as any."""
    parts, _, _, motions = rows_of(tables, world)
    for first in range(0, 4 * MAX_PICKS if len(parts) else 0, 4):
        part = parts[int(uniform_at(key, first) * len(parts))]
        within = vec((_signed(key, first + 1), _signed(key, first + 2), _signed(key, first + 3)))
        centre = plus(vec(part.pos), moved(part, motions, time_s))
        point, inside = plus(centre, out_of(columns(part.rot), times(vec(part.half), within))), part.solid
        for axis in range(3):
            inside &= extent[0, axis] <= point[axis] <= extent[1, axis]
        if max(part.half[0], part.half[1]) > LARGE_M and part.kind == BOX:
            inside &= uniform_at(key, 4 * MAX_PICKS + first) < LARGE_SHARE
        if inside and part.kind != PLANE and part.kind != MESH:
            return point
    return otherwise


@scalar
def _signed(key: np.uint64, counter: int) -> float:
    return 2 * uniform_at(key, counter) - 1


@kernel
def _walled_off(tables: tuple, ids: NDArray[np.int64], places: Array, inside: Array) -> NDArray[np.bool_]:
    """Whether a wall stands between each place and a point that is known to be inside."""
    return np.array([_crosses_wall(tables, ids[n], vec(places[n]), vec(inside[n])) for n in range(len(ids))])


@stage
def _crosses_wall(tables: tuple, world: int, a: Vec, b: Vec) -> bool:
    parts, least = rows_of(tables, world)[0], F32(0.01)
    for g in range(len(parts)):
        if parts[g].look // VARIANTS == WALLS:
            least = segment_distance(parts[g], a, b, least)
    return bool(least < 0)
