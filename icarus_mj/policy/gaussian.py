"""The dense network's policy: one Gaussian."""

import math

import torch
from torch import Tensor

from icarus_mj.policy.heads import Choice, Mixture

LOG_ROOT_TAU = 0.5 * math.log(math.tau)


class Gaussian(Mixture):
    """A mixture of one component, which spares it the choice. Its `log_std` may also be (N, D)."""

    def sample(self, generator: torch.Generator) -> Choice:
        mean = self.means.squeeze(1)
        noise = torch.empty_like(mean).normal_(generator=generator)
        return Choice(self.log_weights.squeeze(1).long(), mean.addcmul(noise, self.log_std.exp()))

    def log_prob(self, choice: Choice) -> Tensor:
        return -self._apart(choice.values, self.log_std) - (self.log_std + LOG_ROOT_TAU).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + (LOG_ROOT_TAU + 0.5)).sum(-1).expand(len(self.means))

    def divergence(self, log_weights: Tensor, means: Tensor) -> Tensor:
        return self._apart(means.squeeze(1), self.log_std.detach())

    def _apart(self, values: Tensor, log_std: Tensor) -> Tensor:
        """Half the square of the standard deviations from the mean."""
        offset, weights = values - self.means.squeeze(1), 0.5 * (-2.0 * log_std).exp()
        # A product is several times faster than a sum along so short an axis.
        return (offset * offset) @ weights if weights.dim() == 1 else (offset * offset * weights).sum(1)
