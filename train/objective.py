"""PPO's advantages and clipped objective."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from icarus_mj.policy.heads import Choice, Mixture


@dataclass
class PpoConfig:
    horizon: int = field(default=32, metadata={"min": 2})  # steps of each world between updates
    epochs: int = field(default=2, metadata={"min": 1})
    minibatch: int = field(default=1024, metadata={"min": 2})
    learning_rate: float = field(default=3e-4, metadata={"above": 0})  # falls to 0 over the stage
    critic_learning_rate: float = field(default=1e-3, metadata={"above": 0})
    critic_layers: list[int] = field(default_factory=lambda: [128, 128], metadata={"min": 1, "max": 4096})
    critic_warmup: int = field(default=4, metadata={"min": 0})  # updates for which a trained actor waits for it
    # Rewards are divided by the running standard deviation of their discounted sums, of themselves, or by nothing.
    reward_scale: str = field(default="return", metadata={"choices": ("return", "reward", "none")})
    gamma: float = field(default=0.97, metadata={"min": 0, "max": 1})
    gae_lambda: float = field(default=0.9, metadata={"min": 0, "max": 1})
    # Values go on past a success, as past a time-out. It suits a race, whose last gate looks like any other.
    bootstrap_success: bool = False
    clip: float = field(default=0.2, metadata={"above": 0})
    entropy_weight: float = field(default=0.002, metadata={"min": 0})  # falls to 0 over the stage
    anchor_weight: float = field(default=1.0, metadata={"min": 0})  # of the KL from the policy before PPO
    anchored_learning_rate: float = field(default=7e-5, metadata={"above": 0})  # the rate while that weight applies
    nearness_weight: float = field(default=5.0, metadata={"min": 0})


def advantages(
    reward: Tensor, value: Tensor, final_value: Tensor, ended: Tensor, gamma: float, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimates (T, N).

    `value` has T + 1 rows. Where an episode `ended`, `final_value` stands in for the next row, which is
    another episode's: it is the value of the last observation after a time-out, and 0 after any other ending.
    """
    surprise = reward + gamma * torch.where(ended, final_value, value[1:]) - value[:-1]
    result, carried = torch.empty_like(reward), torch.zeros_like(reward[0])
    for t in reversed(range(len(reward))):
        result[t] = carried = surprise[t] + gamma * gae_lambda * ~ended[t] * carried
    return result


def nearness_loss(guess: Tensor, truth: Tensor) -> Tensor:
    return torch.nn.functional.smooth_l1_loss(guess, truth, beta=0.05)


def ppo_loss(
    cfg: PpoConfig, policy: Mixture, batch: dict[str, Tensor], anneal: float
) -> tuple[Tensor, dict[str, Tensor]]:
    log_ratio = policy.log_prob(Choice(batch["component"], batch["choice"])) - batch["log_prob"]
    ratio, advantage = log_ratio.exp(), batch["advantage"]
    surrogate = -torch.min(ratio * advantage, ratio.clamp(1 - cfg.clip, 1 + cfg.clip) * advantage).mean()
    entropy = policy.entropy().mean()
    parts = {
        "surrogate": surrogate,
        "entropy": entropy,
        "kl": (ratio - 1 - log_ratio).mean(),
        "clip_fraction": ((ratio - 1).abs() > cfg.clip).float().mean(),
    }
    loss = surrogate - anneal * cfg.entropy_weight * entropy
    if "anchor_weights" in batch:
        parts["anchor"] = policy.divergence(batch["anchor_weights"], batch["anchor_means"]).mean()
        loss = loss + cfg.anchor_weight * parts["anchor"]
    return loss, parts
