"""How an episode can end."""

from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from icarus_mj.jit import scalar


class Outcome(IntEnum):
    flying = 0
    success = 1
    collision = 2
    timeout = 3
    out_of_bounds = 4
    diverged = 5


FLYING, SUCCESS, COLLISION, TIMEOUT, OUT_OF_BOUNDS, DIVERGED = map(int, Outcome)  # for kernels
ENDINGS = [each for each in Outcome if each != Outcome.flying]


def rates(outcomes: ArrayLike) -> dict[str, float]:
    """Each ending's share of the episodes."""
    return {ending.name: float(np.mean(np.asarray(outcomes) == ending)) for ending in ENDINGS}


@scalar
def outcome(diverged: bool, touched: bool, reached: bool, inside: bool, late: bool) -> int:
    """Where several endings fall in one step, the earlier line wins: a touch spoils an arrival."""
    if diverged:
        return DIVERGED
    if touched:
        return COLLISION
    if reached:
        return SUCCESS
    if not inside:
        return OUT_OF_BOUNDS
    return TIMEOUT if late else FLYING
