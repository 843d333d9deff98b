"""PPO's advantages and clipped objective."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from icarus_mj.policy.actor import ACTIVATIONS, POOLINGS
from icarus_mj.policy.encoders import ENCODERS
from icarus_mj.policy.heads import Choice, Mixture


@dataclass
class PpoConfig:
    horizon: int = field(default=32, metadata={"min": 2})  # samples of each world between updates
    # Control steps for which a sample's action is held, so that its effect stands out from the noise in the returns.
    # By default, 0.2 s for `cells` on velocity commands, and else 1. Validation and the saved policy hold none.
    action_repeat: int | None = field(default=None, metadata={"min": 1})
    epochs: int = field(default=2, metadata={"min": 1})
    minibatch: int = field(default=1024, metadata={"min": 2})
    learning_rate: float = field(default=3e-4, metadata={"above": 0})
    anneal_rate: bool = True  # to 0 over the stage
    target_kl: float | None = field(default=None, metadata={"above": 0})  # the rate follows it, and is not annealed
    gamma: float = field(default=0.97, metadata={"min": 0, "max": 1})  # for a control step, as is the next
    gae_lambda: float = field(default=0.9, metadata={"min": 0, "max": 1})
    clip: float = field(default=0.2, metadata={"above": 0})
    entropy_weight: float = field(default=0.002, metadata={"min": 0})
    anneal_entropy: bool = True
    anchor_weight: float = field(default=0.05, metadata={"min": 0})  # of the KL from the policy before PPO
    anchored_learning_rate: float = field(default=3e-4, metadata={"above": 0})  # the rate while that weight applies

    critic: str = field(default="privileged", metadata={"choices": ("privileged", "separate", "shared")})
    critic_learning_rate: float = field(default=3e-3, metadata={"above": 0})
    critic_layers: list[int] = field(default_factory=lambda: [128, 128], metadata={"min": 1, "max": 4096})
    critic_activation: str | None = field(default=None, metadata={"choices": ACTIVATIONS})  # else the policy's
    critic_encoder: str = "small"  # of a separate one
    critic_pooling: str = field(default=POOLINGS[0], metadata={"choices": POOLINGS})
    critic_warmup: int = field(default=4, metadata={"min": 0})  # updates for which a trained actor waits for it
    value_weight: float = field(default=1.0, metadata={"above": 0})  # of its mean squared error
    bootstrap_timeout: bool = True  # values go on past a time-out
    bootstrap_success: bool = False  # and past a success. It suits a race, whose last gate looks like any other.

    # Rewards are divided by the running standard deviation of their discounted sums, of themselves, or by nothing.
    reward_scale: str = field(default="return", metadata={"choices": ("return", "reward", "none")})
    normalize_terms: bool = False  # before that, each term by the size of its own discounted sums
    normalize_advantages: bool = True
    popart: bool = False
    popart_rate: float = field(default=0.05, metadata={"above": 0, "max": 1})  # an update's share in its statistics

    max_grad_norm: float | None = field(default=1.0, metadata={"above": 0})
    clip_together: bool = False  # the actor's and the critic's gradients, as one
    adam_betas: list[float] = field(default_factory=lambda: [0.9, 0.99], metadata={"min": 0, "max": 0.99999})
    adam_epsilon: float = field(default=1e-8, metadata={"above": 0})

    # Of the auxiliary losses, where the policy has those heads.
    nearness_weight: float = field(default=5.0, metadata={"min": 0})
    collision_weight: float = field(default=0.5, metadata={"min": 0})
    goal_weight: float = field(default=1.0, metadata={"min": 0})
    forecast_s: float = field(default=1.0, metadata={"above": 0})  # a collision this far ahead has the label 1 / e

    def check(self) -> None:
        if len(self.adam_betas) != 2:
            raise ValueError(f"adam_betas must be two numbers, not {self.adam_betas}")
        if self.critic_encoder not in ENCODERS:
            raise ValueError(f"critic_encoder must be one of {', '.join(ENCODERS)}, not {self.critic_encoder!r}")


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
