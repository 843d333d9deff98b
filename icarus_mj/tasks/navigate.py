"""Reach the goal without a touch."""

from icarus_mj.jit import lean
from icarus_mj.scalars import Array, dot, minus, norm, plus, scaled
from icarus_mj.vehicle.algebra import Record, Row, clip


@lean
def inside(point: Row, bounds: Array) -> bool:
    within = True
    for axis in range(3):
        within &= bounds[0, axis] <= point[axis] <= bounds[1, axis]
    return within


@lean
def reached(task: Record, path: Array) -> bool:
    """Whether a path (K, 3) meets the goal.

    That is a ball, or where the task has a normal, as much of a plane as lies within the bounds.
    """
    last = len(path) - 1
    if dot(task.normal, task.normal) > 0.0:
        past = dot(minus(path[last], task.goal), task.normal)
        return past >= 0.0 and inside(minus(path[last], scaled(task.normal, past)), task.bounds)
    for k in range(last):  # the nearest point to the goal on each physics step: a small goal is not jumped over
        start, move = minus(path[k], task.goal), minus(path[k + 1], path[k])
        share = clip(-dot(start, move) / max(dot(move, move), 1e-18), 0.0, 1.0)
        if norm(plus(start, scaled(move, share))) <= task.radius:
            return True
    return False
