"""One world's step as its task sees it: how it ended, what rewards are made from, and what observations are.

As torch calls, this arithmetic would outlast the physics. `w` is a record of the fleet, and `task` one of TASK.
"""

import numpy as np

from icarus_mj.jit import lean
from icarus_mj.launch import per_item
from icarus_mj.physics.world import put
from icarus_mj.scalars import F32, Array, minus, norm
from icarus_mj.tasks.config import MAX_LOOK_AHEAD
from icarus_mj.tasks.endings import FLYING, TIMEOUT, outcome
from icarus_mj.tasks.navigate import inside, reached
from icarus_mj.tasks.race import gate_ahead, pass_gate
from icarus_mj.vehicle.algebra import Row, clip, heading, quad, sum4, to_body, to_world, vec, yawed

MAX_CLEARANCE_M = 2.0
TASK = np.dtype(
    [
        ("goal", "f8", (3,)),
        ("normal", "f8", (3,)),  # zero where the goal is a ball
        ("radius", "f8"),
        ("bounds", "f8", (2, 3)),
        ("time_limit", "f8"),
        ("first_range", "f8"),  # from the start site to the first target
        ("count", "i8"),  # of gates; 0 unless it is a race
        # The rest change as the episode goes on.
        ("next", "i8"),
        ("clearance", "f8"),  # the least during the last step
        ("min_clearance", "f8"),
        ("path", "f8"),  # metres flown
        ("return", "f8"),
    ],
    align=True,
)
# The widths of the parts of a row of `judge`'s facts: the vectors of `Transition`, and then its numbers.
FACTS = (3, 3, 4, 3, 3, 3, 5)
# Likewise of `gather`'s: `Sensed`'s estimate, IMU, last action, goal, gates and axes; the true position and axes; the
# start of `privileged`; and whether the episode has just begun.
KNOWN = (13, 6, 4, 3, 6 * MAX_LOOK_AHEAD, 9, 3, 9, 11, 1)
_, IMU, ACTION, GOAL, GATES, AXES, TRUE_POS, TRUE_AXES, HIDDEN, FIRST = np.cumsum((0, *KNOWN[:-1])).tolist()


@per_item()
def judge(
    i: int,
    worlds: Array,
    tasks: Array,
    gates: Array,
    passes: Array,
    paths: Array,
    distances: Array,
    rules: tuple[float, float, float, float, bool, bool],
    facts: Array,
    flags: Array,
    outcomes: Array,
) -> None:
    """Follows the path that was just flown. `flags` (3, N) are passed, terminated and truncated."""
    dt_s, radius_m, weight_n, miss_m, touch_ends, goal_ends = rules
    w, task, path = worlds[i], tasks[i], paths[i]
    start, end, end_s = vec(path[0]), vec(path[len(path) - 1]), w.steps * dt_s
    task.clearance = distances[i] - F32(radius_m)
    task.min_clearance = min(task.min_clearance, task.clearance)
    for k in range(1, len(path)):
        task.path += norm(minus(path[k], path[k - 1]))

    if task.count:
        target, normal = gate_ahead(task, gates[i], 0)
        passed, missed = pass_gate(task, gates[i], passes[i], path, end_s, dt_s, miss_m)
        finished = task.next == task.count
    else:
        target, normal, missed = vec(task.goal), vec(task.normal), False
        finished = passed = goal_ends and reached(task, path)
    touched, late = touch_ends and task.clearance <= 0.0, end_s + dt_s > task.time_limit + 1e-9
    outcomes[i] = ending = outcome(w.diverged != 0, touched, finished, inside(end, task.bounds) and not missed, late)
    flags[0, i], flags[1, i], flags[2, i] = passed, ending != FLYING and ending != TIMEOUT, ending == TIMEOUT

    put(facts[i], minus(target, end) + normal + quad(w.quat) + to_world(w.quat, (1.0, 0.0, 0.0)))
    numbers = task.first_range, norm(minus(target, start)), sum4(w.thrust) / weight_n, task.clearance, norm(w.wind_w)
    put(facts[i], vec(w.vel_w) + vec(w.rate_b) + numbers, 13)


@per_item()
def gather(n: int, ids: Array, worlds: Array, tasks: Array, gates: Array, actions: Array, known: Array) -> None:
    i, row = ids[n], known[n]
    w, task = worlds[i], tasks[i]
    put(row, w.estimate)
    put(row, w.imu, IMU)
    for j in range(GOAL - ACTION):
        row[ACTION + j] = actions[i, j] if j < actions.shape[1] else 0.0
    put(row, task.goal, GOAL)
    for j in range(MAX_LOOK_AHEAD):
        centre, normal = gate_ahead(task, gates[i], j) if task.count else ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0))
        put(row, centre + normal, GATES + 6 * j)
    _put_axes(row, quad(w.estimate, 3), AXES)
    put(row, w.pos, TRUE_POS)
    _put_axes(row, quad(w.quat), TRUE_AXES)
    if task.count:
        put(row, to_body(w.quat, vec(w.vel_w)) + to_body(w.quat, vec(w.wind_w)), HIDDEN)
    else:
        cos, sin = heading(w.quat)
        put(row, yawed(w.vel_w, cos, -sin) + yawed(w.wind_w, cos, -sin), HIDDEN)
    put(row, (w.mass_ratio, clip(task.clearance, 0.0, MAX_CLEARANCE_M)) + vec(row, TRUE_AXES + 6), HIDDEN + 6)  # noqa: RUF005
    row[FIRST] = w.steps == 0


@lean
def _put_axes(row: Row, q: Row, start: int) -> None:
    """A rotation matrix, row by row."""
    put(row, to_body(q, (1.0, 0.0, 0.0)) + to_body(q, (0.0, 1.0, 0.0)) + to_body(q, (0.0, 0.0, 1.0)), start)
