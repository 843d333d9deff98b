"""The settings of imitation, PPO and validation."""

from dataclasses import dataclass, field

from icarus_mj.policy.config import ACTIVATIONS, POOLINGS, require_encoder
from randomization.wind import MAX_WIND_M_S

OPTIMIZERS = ("muon", "adam")
PLANNER = "planner"
# The rate at which `cells` learns, which also sets its parallax's baseline. Closer views would be too much alike.
STEERING_HZ = 5


@dataclass
class ImitationConfig:
    share: float = field(default=0.87, metadata={"min": 0, "max": 1})  # of `steps`; 0 is PPO from scratch
    teacher: str = PLANNER  # or in a race, a policy that is told of the next gate
    epochs: int = field(default=2, metadata={"min": 1})
    minibatch: int = field(default=256, metadata={"min": 2})
    learning_rate: float = field(default=8e-3, metadata={"above": 0})
    speed_m_s: float = field(default=2.65, metadata={"above": 0})  # at which the planner cruises
    open_speed_m_s: float = field(default=3.4, metadata={"above": 0})  # and where it has room to spare
    # Of the planner's views, drawn at quality "fast". Without them, a policy judges distance by `photo`'s shading.
    plain_share: float = field(default=0.35, metadata={"min": 0, "max": 1})
    temperature_m: float = field(default=0.1, metadata={"above": 0})  # regret that divides a label by e
    regret_weight: float = field(default=3.0, metadata={"min": 0})
    nearness_weight: float = field(default=10.0, metadata={"min": 0})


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

    def look_up(self) -> None:
        require_encoder("critic_encoder", self.critic_encoder)


@dataclass
class ValidationConfig:
    every_steps: int = field(default=1_000_000, metadata={"min": 1})  # and at the end of each stage
    episodes: int = field(default=384, metadata={"min": 1, "max": 100_000})
    wind_m_s: float = field(default=5.0, metadata={"min": 0, "max": MAX_WIND_M_S})
    video: bool = True
