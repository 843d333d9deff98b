"""PPO's advantages and clipped objective."""

import torch
from torch import Tensor

from icarus_mj.policy.heads import Choice, Mixture
from train.method_config import PpoConfig


def advantages(
    reward: Tensor, value: Tensor, final_value: Tensor, ended: Tensor, gamma: float, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimates (T, N).

    `value` has T + 1 rows. Where an episode `ended`, `final_value` stands in for the next row, which is
    another episode's: the value of the last observation after an ending that bootstraps, and otherwise 0.
    """
    surprise = reward + gamma * torch.where(ended, final_value, value[1:]) - value[:-1]
    rows = [torch.zeros_like(reward[0])]
    for row, kept in zip(surprise.unbind()[::-1], (gamma * gae_lambda * ~ended).unbind()[::-1], strict=True):
        rows.append(row.addcmul(kept, rows[-1]))
    return torch.stack(rows[:0:-1])


def ppo_loss(
    cfg: PpoConfig, policy: Mixture, batch: dict[str, Tensor], entropy_weight: float
) -> tuple[Tensor, dict[str, Tensor]]:
    """A loss that has the clipped objective's gradient, and figures to log."""
    log_prob, entropy = policy.log_prob(Choice(batch["component"], batch["choice"])), policy.entropy().mean()
    with torch.no_grad():
        log_ratio, advantage = log_prob - batch["log_prob"], batch["advantage"]
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - cfg.clip, 1 + cfg.clip)
        gain, clipped_gain = ratio * advantage, clipped * advantage
        # The slope of min(gain, clipped gain) in the log-probability. Autograd would take a dozen steps to find it.
        slope = gain.masked_fill(gain > clipped_gain, 0.0)
        parts = {
            "surrogate": -torch.min(gain, clipped_gain).mean(),
            "entropy": entropy,
            "kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": (ratio != clipped).float().mean(),
        }
    loss = (slope / -len(slope)).dot(log_prob).sub(entropy, alpha=entropy_weight)
    if "anchor_weights" in batch:
        parts["anchor"] = policy.divergence(batch["anchor_weights"], batch["anchor_means"]).mean()
        loss = loss + cfg.anchor_weight * parts["anchor"]
    return loss, parts
