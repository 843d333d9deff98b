"""Running mean and variance."""

import torch
from torch import Tensor, nn

from icarus_mj import ranks

LIMIT = 10.0  # standard deviations


class Normalizer(nn.Module):
    """Part of a network, so that it is saved and exported with it. It changes only in `update`."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size, dtype=torch.float64))
        self.register_buffer("variance", torch.ones(size, dtype=torch.float64))
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))

    @property
    def std(self) -> Tensor:
        return (self.variance + 1e-4).sqrt().float()

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean.float()).div_(self.std).clamp_(-LIMIT, LIMIT)

    def update(self, batch: Tensor) -> None:
        """Merges in the moments of every rank's batch (N, size), exactly, as in Welford's method."""
        (mean, variance), size = moments(batch), len(batch) * ranks.count()
        self.count += size
        share, shift = size / self.count, mean - self.mean
        self.variance += share * (variance - self.variance + (1 - share) * shift.square())
        self.mean += share * shift


def moments(batch: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and variance of the rows of all ranks, which have equally many."""
    rows = batch.double()
    ranks.average([mean := rows.mean(0)])
    ranks.average([variance := (rows - mean).square_().mean(0)])
    return mean, variance
