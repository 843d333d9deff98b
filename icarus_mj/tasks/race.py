"""Pass every gate in order without a touch."""

import math

from icarus_mj.jit import lean
from icarus_mj.scalars import Array, Vec, dot, minus, norm, plus, scaled
from icarus_mj.vehicle.algebra import Record, Row, vec

RUN_OUT_M = 5.0  # between the imagined gates that follow the last, so that a policy need not know that it is the last


@lean
def gate_ahead(task: Record, gates: Array, ahead: int) -> tuple[Vec, Vec]:
    """The centre and normal of the gate that comes `ahead` after the next."""
    beyond = max(task.next + ahead - task.count + 1, 0)
    gate = gates[task.next + ahead - beyond]
    return plus(gate.pos, scaled(gate.axes[0], RUN_OUT_M * beyond)), vec(gate.axes[0])


@lean
def pass_gate(
    task: Record, gates: Array, passes: Array, path: Array, end_s: float, dt_s: float, miss_m: float
) -> tuple[bool, bool]:
    """Whether a path (K, 3), flown in the `dt_s` up to `end_s`, passed the next gate; and whether it just missed.

    A pass is noted in `passes`, and makes the gate after it the next.
    """
    if task.next == task.count:
        return False, False
    gate, substeps = gates[task.next], len(path) - 1
    for k in range(substeps):
        before, after = _local(gate, path[k]), _local(gate, path[k + 1])
        if before[0] < 0.0 <= after[0]:
            move = minus(after, before)
            share = -before[0] / max(move[0], 1e-12)
            _, left, up = plus(before, scaled(move, share))
            y, z = abs(left / gate.half[0]), abs(up / gate.half[1])
            if (math.hypot(y, z) if gate["round"] else max(y, z)) > 1.0:
                return False, math.hypot(left, up) <= miss_m
            noted = passes[task.next]
            noted[0] = end_s + ((k + share) / substeps - 1.0) * dt_s
            noted[1] = norm(move) * substeps / dt_s
            noted[2] = math.degrees(math.acos(min(move[0] / norm(move), 1.0)))
            task.next += 1
            return True, False
    return False, False


@lean
def _local(gate: Record, point: Row) -> Vec:
    offset = minus(point, gate.pos)
    return dot(gate.axes[0], offset), dot(gate.axes[1], offset), dot(gate.axes[2], offset)
