"""How PPO's learning rate and entropy bonus change over a run."""

from typing import Any

from train.method_config import PpoConfig

STEP, LEAST, MOST = 1.5, 0.01, 10.0  # the factors of the KL-adaptive rate


class Schedule:
    """`left` is the share of the stage that is still to come."""

    def __init__(self, cfg: PpoConfig) -> None:
        self._cfg, self._factor = cfg, 1.0

    def rate(self, left: float, anchored: bool) -> float:
        cfg = self._cfg
        first = cfg.anchored_learning_rate if anchored else cfg.learning_rate
        return first * (self._factor if cfg.target_kl else left if cfg.anneal_rate else 1.0)

    def entropy_weight(self, left: float) -> float:
        return self._cfg.entropy_weight * (left if self._cfg.anneal_entropy else 1.0)

    def adapt(self, kl: float) -> None:
        """To an update's mean KL divergence over all ranks, where that is more than a factor of 2 from its target."""
        if target := self._cfg.target_kl:
            change = 1 / STEP if kl > 2 * target else STEP if kl < target / 2 else 1.0
            self._factor = min(max(self._factor * change, LEAST), MOST)

    def state_dict(self) -> dict[str, Any]:
        return {"factor": self._factor}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._factor = state["factor"]
