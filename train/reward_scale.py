"""Bringing rewards to about unit size: each term, if asked, and then their sum."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from icarus_mj.env import Step
from icarus_mj.policy.normalizer import Normalizer
from train.method_config import PpoConfig

TOTAL = "total"


class RewardScale(nn.Module):
    """Its state is the same on every rank. `sums` are this rank's worlds' discounted sums so far."""

    def __init__(self, cfg: PpoConfig, terms: Iterable[str]) -> None:
        super().__init__()
        self._cfg, self._names = cfg, [TOTAL, *(f"term {name}" for name in terms if cfg.normalize_terms)]
        self._spreads = nn.ModuleList(Normalizer(1) for _ in self._names)
        self.sums: dict[str, Tensor] = {}

    def forward(
        self, steps: list[Step], weights: Mapping[str, float], ended: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The rewards (T, N) to learn from, and what each term was divided by."""
        cfg, sizes = self._cfg, {}
        reward = torch.stack([step.reward for step in steps]).float()
        if cfg.normalize_terms:
            reward = torch.zeros_like(reward)
            for name in steps[0].terms:
                term = torch.stack([step.terms[name] for step in steps]).float()
                # Without its weight, which would cancel; and about zero, since a constant term has no spread.
                spread = self._updated(f"term {name}", term / weights[name], ended)
                sizes[name] = (spread.variance + spread.mean.square()).sqrt().float().clamp(min=1e-8)
                reward += term / sizes[name]
        if cfg.reward_scale != "none":
            reward = reward / self._updated(TOTAL, reward, ended if cfg.reward_scale == "return" else None).std
        return reward, sizes

    def _updated(self, name: str, values: Tensor, ended: Tensor | None) -> Normalizer:
        """With the values' discounted sums, or without `ended`, with the values themselves."""
        spread = self._spreads[self._names.index(name)]
        assert isinstance(spread, Normalizer)
        if ended is not None:
            carried, sums = self.sums.get(name, torch.zeros_like(values[0])), []
            for row, kept in zip(values, self._cfg.gamma * ~ended, strict=True):
                sums.append(carried + row)
                carried = sums[-1] * kept
            self.sums[name], values = carried, torch.stack(sums)
        spread.update(values.view(-1, 1))
        return spread
