"""Refusing a map that no pilot could finish."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.worlds import Worlds

MAX_TIME_LIMIT_S, MIN_GOAL_M = 3600.0, 0.02
_ACROSS_OPENING = np.mgrid[-3:4, -3:4].reshape(2, -1).T / 4  # in half openings


def require_flyable(scene: Scene, radius: float) -> None:
    if scene.goal is None and not len(scene.gates):
        raise InputError(
            f'{scene.name}: no site named "goal" or "gate_0"; add <site name="goal" pos="x y z" size="0.5"/>'
        )
    if scene.time_limit > MAX_TIME_LIMIT_S:
        raise InputError(f"{scene.name}: time_limit may be at most {MAX_TIME_LIMIT_S:.0f} s")
    if scene.goal is not None:
        _require_goal(scene, scene.goal, radius)
    if len(scene.gates):
        _require_gates(scene, radius)
    starts = scene.start[None] if scene.starts is None else scene.starts
    if scene.bounds is not None and (starts != starts.clip(*scene.bounds)).any():
        raise InputError(f'{scene.name}: the "start" site lies outside the bounds')
    room = swept_distance(Worlds.of([scene]), np.zeros(len(starts), np.int64), starts[:, None]).min()
    if room <= radius:
        raise InputError(
            f'{scene.name}: the "start" site is {room:.2f} m from a geom; the vehicle needs {radius:.2f} m'
        )


def _require_goal(scene: Scene, goal: NDArray[np.float64], radius: float) -> None:
    if np.linalg.norm(goal - scene.start) <= scene.goal_radius:
        raise InputError(f'{scene.name}: the "start" site lies within the goal')
    if scene.goal_normal is not None:
        if (goal - scene.start) @ scene.goal_normal <= 0:
            raise InputError(f'{scene.name}: the "start" site lies past the finish; turn goal_normal round')
    elif scene.goal_radius < MIN_GOAL_M:
        raise InputError(
            f'{scene.name}: the "goal" site\'s size is its radius, {scene.goal_radius:g} m; add size="0.5"'
        )
    elif scene.bounds is not None and np.linalg.norm(goal - goal.clip(*scene.bounds)) > scene.goal_radius:
        raise InputError(f'{scene.name}: the "goal" site lies outside the bounds')
    elif _room_at_rest(scene, goal[None])[0] + scene.goal_radius <= radius:
        raise InputError(f'{scene.name}: the "goal" site is buried in a geom')


def _require_gates(scene: Scene, radius: float) -> None:
    gates = scene.gates
    points = gates["pos"][:, None] + (_ACROSS_OPENING * gates["half"][:, None]) @ gates["axes"][:, 1:]
    in_opening = ~gates["round"][:, None] | (np.linalg.norm(_ACROSS_OPENING, axis=1) < 1)
    if scene.bounds is not None:
        in_opening &= (points == points.clip(*scene.bounds)).all(-1)
    rooms = _room_at_rest(scene, points.reshape(-1, 3)).reshape(len(gates), -1)
    for number, (room, usable) in enumerate(zip(rooms, in_opening, strict=True)):
        if not usable.any():
            raise InputError(f"{scene.name}: gate_{number} lies outside the bounds")
        if (most := room[usable].max()) <= radius:
            raise InputError(
                f"{scene.name}: gate_{number} is blocked or too small: no place in it is over {max(most, 0):.2f} m "
                f"from a geom, and the vehicle needs {radius:.2f} m"
            )


def _room_at_rest(scene: Scene, points: NDArray[np.float64]) -> NDArray[Any]:
    """From each point (N, 3) to the nearest geom that never moves."""
    at_rest = replace(scene, geoms=scene.geoms[scene.geoms["keys"] == 0]) if len(scene.keys) else scene
    return swept_distance(Worlds.of([at_rest]), np.zeros(len(points), np.int64), points[:, None])
