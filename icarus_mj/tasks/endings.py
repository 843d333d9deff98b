"""How an episode can end."""

from enum import IntEnum

import torch
from torch import Tensor


class Outcome(IntEnum):
    flying = 0
    success = 1
    collision = 2
    timeout = 3
    out_of_bounds = 4
    diverged = 5


def inside(pos: Tensor, bounds: Tensor) -> Tensor:
    return ((bounds[:, 0] <= pos) & (pos <= bounds[:, 1])).all(-1)


def outcome(diverged: Tensor, clearance_m: Tensor, reached: Tensor, inside: Tensor, late: Tensor) -> Tensor:
    """Where several endings fall in one step, the later line wins: a touch spoils an arrival."""
    result = torch.zeros_like(late, dtype=torch.int64)
    result.masked_fill_(late, Outcome.timeout)
    result.masked_fill_(~inside, Outcome.out_of_bounds)
    result.masked_fill_(reached, Outcome.success)
    result.masked_fill_(clearance_m <= 0, Outcome.collision)
    return result.masked_fill_(diverged, Outcome.diverged)
