"""Swapping left and right, for policies that command velocities. A mirrored flight is as good as any other."""

from torch import Tensor

from icarus_mj.tasks.observations import GOAL_H, LAST_ACTION, RATE_B, UP_B, VEL_H

_SIDEWAYS = [part.start + 1 for part in (VEL_H, UP_B, GOAL_H, LAST_ACTION)]
_TURNS = [RATE_B.start, RATE_B.start + 2, LAST_ACTION.start + 3]  # roll rate, yaw rate, and its command


def mirror_state(state: Tensor) -> Tensor:
    """Of navigation's own terms. The pose that may follow is for parallax, whose features are mirrored instead."""
    return _negated(state, _SIDEWAYS + _TURNS)


def mirror_cells(cells: Tensor, columns: int) -> Tensor:
    """For anything (N, rows × columns, ...) that is laid out as the image is."""
    return cells.unflatten(1, (-1, columns)).flip(2).flatten(1, 2)


def mirror_values(values: Tensor, columns: int) -> Tensor:
    """For the values (N, cells, D) of a `Steering` head: the offset to the left and the yaw rate change sign."""
    return _negated(mirror_cells(values, columns), [0, 3])


def _negated(x: Tensor, indices: list[int]) -> Tensor:
    return x * x.new_tensor([-1.0 if i in indices else 1.0 for i in range(x.shape[-1])])
