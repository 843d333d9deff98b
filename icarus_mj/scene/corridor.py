"""Straight corridors, cluttered with pillars, crates, balls and pipes, and cut by doorways.

A winding route is drawn first, and whatever would come near it is drawn again: so every corridor can be
flown, without a search.
"""

import math
from typing import NamedTuple

import numpy as np

from icarus_mj.jit import kernel, scalar
from icarus_mj.scalars import F32, Array, vec
from icarus_mj.scene.geoms import BARE, BOX, CYLINDER, GEOM, SPHERE, segment_distance
from icarus_mj.scene.scene import Scene
from randomization.streams import uniform_at


class Level(NamedTuple):
    obstacles: int
    doorways: int
    doorway_width_m: tuple[float, float]
    route_clearance_m: float  # from the route's centre line to any surface
    blocked: bool  # whether the straight line from start to goal must meet something


LEVELS = {
    "easy": Level(10, 1, (1.5, 2.0), 0.6, False),
    "medium": Level(22, 1, (1.05, 1.2), 0.42, True),
    "hard": Level(32, 2, (0.9, 1.05), 0.36, True),
}
LENGTH_M, TIME_LIMIT_S = 30.0, 15.0
WAYPOINTS = 13
MAX_SLOPE_Y, MAX_SLOPE_Z = 0.5, 0.25  # of the route
SHELL = 6  # floor, ceiling and four walls
MAX_GEOMS = max(SHELL + 2 * level.doorways + level.obstacles for level in LEVELS.values())


def corridor(key: int | np.uint64, difficulty: str = "medium") -> Scene:
    """The corridor that belongs to `key`: any whole number, or an episode's key."""
    level = LEVELS[difficulty]
    geoms = np.zeros(SHELL + 2 * level.doorways + level.obstacles, GEOM)
    route, doorways = np.zeros((WAYPOINTS, 3)), np.zeros((level.doorways, 7))
    stream = np.array([key, 0], np.uint64)
    _fill(stream, geoms, route, doorways, level.doorway_width_m, level.route_clearance_m, level.blocked)
    return Scene(f"corridor-{difficulty}", geoms, route[0], route[-1], TIME_LIMIT_S, doorways=doorways, route=route)


@scalar
def _draw(stream: Array, low: float, high: float) -> float:
    """The next draw of a (key, counter) stream."""
    stream[1] += np.uint64(1)
    return low + (high - low) * uniform_at(stream[0], np.int64(stream[1]))


@scalar
def _place(geom: Array, kind: int, pos: Array, half: Array, yaw: float, roll: float) -> None:
    geom.kind, geom.material, geom.solid, geom.visible = kind, BARE, True, True
    cy, sy, cr, sr = math.cos(yaw), math.sin(yaw), math.cos(roll), math.sin(roll)
    rot = ((cy, -sy * cr, sy * sr), (sy, cy * cr, -cy * sr), (0.0, sr, cr))
    for i in range(3):
        geom.pos[i], geom.half[i] = pos[i], half[i]
        for j in range(3):
            geom.rot[i, j] = rot[i][j]


@scalar
def _build_shell(geoms: Array, side: float, height: float) -> None:
    """Each slab's own z is its thin axis, along which MuJoCo projects a texture."""
    middle, reach, up = LENGTH_M / 2, LENGTH_M / 2 + 2.0, height / 2
    for i in range(2):
        sign = 2.0 * i - 1.0
        _place(geoms[i], BOX, (middle, 0.0, up + sign * (up + 0.1)), (reach, side + 0.2, 0.1), 0.0, 0.0)
        _place(geoms[2 + i], BOX, (middle, sign * (side + 0.1), up), (reach, up, 0.1), 0.0, math.pi / 2)
        _place(geoms[4 + i], BOX, (middle + sign * reach, 0.0, up), (side, up, 0.1), math.pi / 2, math.pi / 2)


@scalar
def _draw_route(stream: Array, route: Array, side: float, height: float, clearance: float) -> None:
    spacing, edge = LENGTH_M / (WAYPOINTS - 1), max(clearance, 0.65)
    y, z = _draw(stream, 0.8 - side, side - 0.8), _draw(stream, 1.0, height - 1.0)
    for k in range(WAYPOINTS):
        route[k, 0], route[k, 1], route[k, 2] = k * spacing, y, z
        dy, dz = MAX_SLOPE_Y * spacing, MAX_SLOPE_Z * spacing
        y = _draw(stream, max(y - dy, edge - side), min(y + dy, side - edge))
        z = _draw(stream, max(z - dz, edge), min(z + dz, height - edge))


@scalar
def _draw_doorway(
    stream: Array, leaves: Array, doorway: Array, route: Array, span: Array, room: Array, width: float
) -> None:
    """A cross wall at some x in `span`, open where the route passes."""
    side, up = room[0], room[1] / 2
    x = _draw(stream, span[0], span[1])
    k, fraction = divmod(x * (WAYPOINTS - 1) / LENGTH_M, 1.0)
    y = route[int(k), 1] * (1.0 - fraction) + route[int(k) + 1, 1] * fraction
    y = min(max(y, width / 2 + 0.02 - side), side - width / 2 - 0.02)
    for i in range(2):
        sign = 2.0 * i - 1.0
        jamb, wall = y + sign * width / 2, sign * side
        half = (abs(wall - jamb) / 2, up, 0.06)
        _place(leaves[i], BOX, (x, (jamb + wall) / 2, up), half, math.pi / 2, math.pi / 2)
    doorway[0], doorway[1], doorway[2], doorway[3], doorway[6] = x, y, up, 1.0, width / 2


@scalar
def _draw_obstacle(stream: Array, geom: Array, choice: float, side: float, height: float) -> None:
    x, y = _draw(stream, 2.5, LENGTH_M - 2.5), _draw(stream, 0.2 - side, side - 0.2)
    if choice < 0.38:  # pillar
        radius = _draw(stream, 0.08, 0.32)
        _place(geom, CYLINDER, (x, y, height / 2), (radius, radius, height / 2), 0.0, 0.0)
    elif choice < 0.68:  # crate
        half = (_draw(stream, 0.2, 0.52), _draw(stream, 0.2, 0.52), _draw(stream, 0.35, 1.15))
        _place(geom, BOX, (x, y, half[2]), half, _draw(stream, 0.0, math.pi), 0.0)
    elif choice < 0.84:  # ball
        radius = _draw(stream, 0.2, 0.5)
        _place(geom, SPHERE, (x, y, _draw(stream, 0.5, height - 0.5)), (radius, radius, radius), 0.0, 0.0)
    else:  # pipe
        radius = _draw(stream, 0.05, 0.16)
        pos = (x, 0.0, _draw(stream, 0.4, height - 0.4))
        _place(geom, CYLINDER, pos, (radius, radius, side), 0.0, math.pi / 2)


@kernel
def _crowds(geoms: Array, route: Array, stride: int, clearance: float) -> bool:
    """Whether any geom comes within `clearance` of the line through every `stride`th waypoint."""
    limit = F32(clearance)
    for g in range(len(geoms)):
        for k in range(0, len(route) - 1, stride):
            if segment_distance(geoms[g], vec(route[k]), vec(route[k + stride]), limit) < limit:
                return True
    return False


@kernel
def _fill(
    stream: Array, geoms: Array, route: Array, doorways: Array, widths: Array, clearance: float, blocked: bool
) -> None:
    first_obstacle = SHELL + 2 * len(doorways)
    while True:
        side, height = _draw(stream, 1.5, 2.5), _draw(stream, 2.6, 3.4)
        _build_shell(geoms, side, height)
        _draw_route(stream, route, side, height, clearance)
        share = (LENGTH_M - 6.0) / len(doorways)
        for d in range(len(doorways)):
            span, width = (4.0 + d * share, 2.0 + (d + 1) * share), _draw(stream, widths[0], widths[1])
            _draw_doorway(stream, geoms[SHELL + 2 * d :], doorways[d], route, span, (side, height), width)
        if _crowds(geoms[SHELL:first_obstacle], route, 1, clearance):
            continue
        for g in range(first_obstacle, len(geoms)):
            choice, tries = _draw(stream, 0.0, 1.0), 0
            while tries == 0 or _crowds(geoms[g : g + 1], route, 1, clearance):
                tries += 1  # the kind is kept for a while, or those that fit easily would take over
                _draw_obstacle(stream, geoms[g], choice if tries < 20 else 0.0, side, height)
        if not blocked or _crowds(geoms, route, WAYPOINTS - 1, 0.0):
            return
