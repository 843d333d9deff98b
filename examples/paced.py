"""Flies `navigator` at a fixed speed, faster than it was taught, to see where it breaks.

python -m eval.suite --policy examples/paced.py:at_6 --maps forest-medium --wind 5

The policy still steers, but may not slow down. It is told that it flies at its usual speed; inertia is not scaled.
"""

from functools import partial

from torch.nn.functional import normalize

import icarus_mj
from icarus_mj.tasks.observations import LAST_ACTION, VEL_H

USUAL_M_S = 3.3
policy = icarus_mj.load_policy("navigator")
INTERFACE = policy.interface


def paced(speed_m_s, obs):
    pace = speed_m_s / USUAL_M_S
    obs["state"][:, VEL_H] /= pace
    obs["state"][:, LAST_ACTION] /= pace
    action = pace * policy(obs)
    action[:, :3] = speed_m_s * normalize(action[:, :3])
    return action


at_6, at_8, at_10 = (partial(paced, speed) for speed in (6.0, 8.0, 10.0))
