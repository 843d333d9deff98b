"""Every observation but the images, from the rows of `Task.known`. `actions` is the number of channels."""

import torch
from torch import Tensor

from icarus_mj.tasks.config import MAX_LOOK_AHEAD, TaskConfig
from icarus_mj.tasks.kernels import KNOWN
from icarus_mj.tasks.observations import Sensed, gates_seen, state
from icarus_mj.tasks.obstacles import COUNT

_WIDTH = sum(KNOWN)
_ALWAYS_HIDDEN = 8  # of `privileged`: velocity, wind, mass and clearance


def sensed(known: Tensor, actions: int) -> Sensed:
    return _parts(known, actions)[0]


def states(known: Tensor, actions: int, cfg: TaskConfig) -> dict[str, Tensor]:
    """Worked out in doubles, since torch's last bit depends on a row's place in the batch."""
    own, true_pos, true_axes, hidden, first = _parts(known, actions)
    if cfg.name == "race":
        hidden = torch.cat([hidden, gates_seen(true_pos, true_axes.view(-1, 3, 3), own.gates, cfg)], 1)
    else:
        hidden = hidden[:, :_ALWAYS_HIDDEN]
    first, imu, hidden = (
        first.bool().view(-1),
        own.imu.float(),
        hidden.float(),
    )  # before a user's term could write there
    return {"state": state(own, cfg).float(), "imu": imu, "first": first, "privileged": hidden}


def _parts(known: Tensor, actions: int) -> tuple[Sensed, Tensor, Tensor, Tensor, Tensor]:
    rest = known.shape[1] - _WIDTH
    estimate, imu, action, goal, gates, axes, *truths, spheres = known.split_with_sizes((*KNOWN, rest), 1)
    gates, obstacles = gates.view(-1, MAX_LOOK_AHEAD, 6), spheres.view(-1, COUNT, 4) if rest else None
    true_pos, true_axes, hidden, first = truths
    own = Sensed(estimate, imu, action[:, :actions], goal, gates, obstacles, axes.view(-1, 3, 3))
    return own, true_pos, true_axes, hidden, first
