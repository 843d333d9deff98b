"""The labels and losses of an actor's guesses, which teach it to see without changing what it is paid for."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from icarus_mj.env import Env, Observation
from icarus_mj.policy.cells import split_cells

LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "nearness": lambda guess, truth: F.smooth_l1_loss(guess, truth, beta=0.05),
    "collision": F.binary_cross_entropy_with_logits,
    "goal": F.mse_loss,
}


def labels(guesses: dict[str, Tensor], env: Env, obs: Observation) -> dict[str, Tensor]:
    """Those that are known at once. For "collision", it is the guess itself, until `forecasts` replaces it."""
    known = {}
    if "nearness" in guesses:
        known["nearness"] = split_cells(obs["nearness"])
    if "collision" in guesses:
        known["collision"] = guesses["collision"].sigmoid()
    if "goal" in guesses:  # the direction, in the body frame, of the goal or the next gate
        sensed = env.sensed()
        target = sensed.gates[:, 0, :3] if env.cfg.task.name == "race" else sensed.goal
        known["goal"] = F.normalize(sensed.to_body((target - sensed.pos)[:, None]), dim=1).float()
    return known


def forecasts(collided: Tensor, ended: Tensor, last_guess: Tensor, decay: float) -> Tensor:
    """(T, N): `decay` to the power of the steps until a collision, and 0 if the episode ends otherwise.

    Where an episode outlasts the rollout, the actor's own `last_guess` (N,) stands for what is to come.
    """
    result, ahead = torch.empty_like(ended, dtype=torch.float32), last_guess
    for t in reversed(range(len(ended))):
        result[t] = torch.where(ended[t], collided[t], ahead)
        ahead = decay * result[t]
    return result
