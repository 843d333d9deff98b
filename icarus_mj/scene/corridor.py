"""Straight corridors, cluttered with pillars, crates, balls and pipes, and cut by doorways.

Obstacles are placed without regard to any route, and a corridor is drawn again until one is found. Keeping
a route clear from the start would be quicker, but leaves a telltale gap that makes the task far easier.
"""

import math
from typing import NamedTuple

import numpy as np

from icarus_mj.jit import kernel, scalar
from icarus_mj.scalars import F32, INF, Array, lesser, vec
from icarus_mj.scene.geoms import BARE, BOX, CYLINDER, GEOM, SPHERE, segment_distance
from icarus_mj.scene.route import find_route
from icarus_mj.scene.scene import Scene
from randomization.streams import uniform_at


class Level(NamedTuple):
    obstacles: int
    doorways: int
    doorway_width_m: tuple[float, float]
    route_clearance_m: float  # from the route's centre line to any surface
    blocked: bool  # whether the straight line from start to goal must meet something


LEVELS = {
    "easy": Level(10, 1, (1.5, 2.0), 0.55, False),
    "medium": Level(22, 1, (1.1, 1.2), 0.42, True),
    "hard": Level(30, 2, (0.9, 1.05), 0.33, True),
}
LENGTH_M, TIME_LIMIT_S = 30.0, 15.0
SHELL = 6  # floor, ceiling and four walls
MAX_GEOMS = max(SHELL + 2 * level.doorways + level.obstacles for level in LEVELS.values())


def corridor(key: int | np.uint64, difficulty: str = "medium") -> Scene:
    """The corridor that belongs to `key`: any whole number, or an episode's key."""
    level = LEVELS[difficulty]
    geoms = np.zeros(SHELL + 2 * level.doorways + level.obstacles, GEOM)
    ends, doorways, stream = np.zeros((2, 3)), np.zeros((level.doorways, 7)), np.array([key, 0], np.uint64)
    while True:
        side, height = _fill(stream, geoms, ends, doorways, level.doorway_width_m)
        if level.blocked and not _blocked(geoms, ends):
            continue
        route = find_route(geoms[SHELL:], ends, side, height, level.route_clearance_m)
        if len(route):
            name = f"corridor-{difficulty}"
            return Scene(name, geoms, ends[0], ends[1], TIME_LIMIT_S, doorways=doorways, route=route)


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
def _draw_doorway(stream: Array, leaves: Array, doorway: Array, x: float, room: Array, width: float) -> None:
    side, up = room[0], room[1] / 2
    y = _draw(stream, width / 2 + 0.1 - side, side - width / 2 - 0.1)
    for i in range(2):
        sign = 2.0 * i - 1.0
        jamb, wall = y + sign * width / 2, sign * side
        half = (abs(wall - jamb) / 2, up, 0.06)
        _place(leaves[i], BOX, (x, (jamb + wall) / 2, up), half, math.pi / 2, math.pi / 2)
    doorway[0], doorway[1], doorway[2], doorway[3], doorway[6] = x, y, up, 1.0, width / 2


@scalar
def _draw_obstacle(stream: Array, geom: Array, side: float, height: float) -> None:
    choice = _draw(stream, 0.0, 1.0)
    x, y = _draw(stream, 2.5, LENGTH_M - 2.0), _draw(stream, 0.2 - side, side - 0.2)
    if choice < 0.38:  # pillar
        radius = _draw(stream, 0.08, 0.32)
        _place(geom, CYLINDER, (x, y, height / 2), (radius, radius, height / 2), 0.0, 0.0)
    elif choice < 0.66:  # crate
        half = (_draw(stream, 0.2, 0.52), _draw(stream, 0.2, 0.52), _draw(stream, 0.35, 1.15))
        _place(geom, BOX, (x, y, half[2]), half, _draw(stream, 0.0, math.pi), 0.0)
    elif choice < 0.88:  # ball
        radius = _draw(stream, 0.2, 0.5)
        _place(geom, SPHERE, (x, y, _draw(stream, 0.6, height - 0.6)), (radius, radius, radius), 0.0, 0.0)
    else:  # pipe
        radius = _draw(stream, 0.05, 0.16)
        pos = (x, 0.0, _draw(stream, 0.5, height - 0.5))
        _place(geom, CYLINDER, pos, (radius, radius, side), 0.0, math.pi / 2)


@kernel
def _fill(stream: Array, geoms: Array, ends: Array, doorways: Array, widths: Array) -> tuple[float, float]:
    """Draws a whole corridor, flyable or not, and returns its half width and height."""
    side, height = _draw(stream, 1.5, 2.5), _draw(stream, 2.6, 3.4)
    _build_shell(geoms, side, height)
    for k in range(2):
        ends[k, 0], ends[k, 1], ends[k, 2] = (
            k * LENGTH_M,
            _draw(stream, 0.8 - side, side - 0.8),
            _draw(stream, 0.9, height - 0.9),
        )
    share = (LENGTH_M - 8.0) / len(doorways)
    for d in range(len(doorways)):
        x, width = _draw(stream, 5.0 + d * share, 3.0 + (d + 1) * share), _draw(stream, widths[0], widths[1])
        _draw_doorway(stream, geoms[SHELL + 2 * d :], doorways[d], x, (side, height), width)
    for g in range(SHELL + 2 * len(doorways), len(geoms)):
        _draw_obstacle(stream, geoms[g], side, height)
    return side, height


@kernel
def _blocked(geoms: Array, ends: Array) -> bool:
    least = INF
    for g in range(len(geoms)):
        least = segment_distance(geoms[g], vec(ends[0]), vec(ends[1]), lesser(least, F32(0.01)))
    return least <= 0
