"""Flies `navigator` faster than it was taught, to see where it breaks.

python -m eval.suite --policy examples/paced.py:x2 --maps forest-medium --wind 5

The policy is told that it flies slower, and its commands are scaled up. The vehicle's inertia is not scaled.
"""

from functools import partial

import icarus_mj
from icarus_mj.tasks.observations import LAST_ACTION, VEL_H

policy = icarus_mj.load_policy("navigator")
INTERFACE = policy.interface


def paced(pace, obs):
    obs["state"][:, VEL_H] /= pace
    obs["state"][:, LAST_ACTION] /= pace
    return pace * policy(obs)


x1_5, x2, x3 = (partial(paced, pace) for pace in (1.5, 2.0, 3.0))
