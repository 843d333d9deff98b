"""The ways from a map of features (N, K, h, w) to a vector."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from icarus_mj.policy.actor import Focus
from icarus_mj.policy.config import POOLINGS as NAMES
from icarus_mj.policy.config import PolicyConfig


class Pooling(nn.Module):
    size: int

    def focus(self, maps: Tensor) -> Focus | None:
        return None


class Flatten(Pooling):
    """One dense layer over every place."""

    def __init__(self, depth: int, rows: int, columns: int, cfg: PolicyConfig) -> None:
        super().__init__()
        self.gather, self.size = nn.Linear(depth * rows * columns, cfg.summary), cfg.summary

    def forward(self, maps: Tensor) -> Tensor:
        return self.gather(maps.permute(0, 2, 3, 1).flatten(1))


class Average(Pooling):
    """It keeps what is in view, and loses where."""

    def __init__(self, depth: int, rows: int, columns: int, cfg: PolicyConfig) -> None:
        super().__init__()
        self.size = depth

    def forward(self, maps: Tensor) -> Tensor:
        return maps.mean((2, 3))


class _Softmax(Pooling):
    """Gives `count` distributions over the places."""

    places: Tensor

    def __init__(self, depth: int, rows: int, columns: int, count: int) -> None:
        super().__init__()
        self.scores = nn.Conv2d(depth, count, 1, bias=False)
        down, right = ((2 * torch.arange(n) + 1) / n - 1 for n in (rows, columns))
        self.register_buffer("places", torch.cartesian_prod(down, right).flip(1), persistent=False)

    def _weights(self, maps: Tensor) -> Tensor:
        return self.scores(maps).flatten(2).softmax(2)


class Keypoints(_Softmax):
    """Spatial softmax: the expected place of each of `cfg.keypoints` features."""

    def __init__(self, depth: int, rows: int, columns: int, cfg: PolicyConfig) -> None:
        super().__init__(depth, rows, columns, cfg.keypoints)
        self.size = 2 * cfg.keypoints

    def forward(self, maps: Tensor) -> Tensor:
        return (self._weights(maps) @ self.places).flatten(1)

    def focus(self, maps: Tensor) -> Focus:
        return Focus(self(maps).unflatten(1, (-1, 2)), None)


class Attention(_Softmax):
    """The features' mean under one learned distribution over the places, and the expected place."""

    def __init__(self, depth: int, rows: int, columns: int, cfg: PolicyConfig) -> None:
        super().__init__(depth, rows, columns, 1)
        self.gather, self.size = nn.Linear(depth, cfg.summary), cfg.summary + 2

    def forward(self, maps: Tensor) -> Tensor:
        weights = self._weights(maps)
        return torch.cat([self.gather(weights @ maps.flatten(2).mT), weights @ self.places], 2)[:, 0]

    def focus(self, maps: Tensor) -> Focus:
        weights = self._weights(maps)
        return Focus(weights @ self.places, weights[:, 0].unflatten(1, maps.shape[2:]))


POOLINGS: dict[str, Callable[..., Pooling]] = dict(zip(NAMES, (Flatten, Average, Keypoints, Attention), strict=True))
