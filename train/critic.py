"""The privileged critic. It needs no image, since it knows the depth."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from icarus_mj.env import Observation
from icarus_mj.policy.normalizer import Normalizer

GRID = 8


def critic_input(obs: Observation) -> Tensor:
    near = [nn.functional.adaptive_max_pool2d(obs["nearness"][:, None], GRID).flatten(1)] if "nearness" in obs else []
    return torch.cat([obs["state"], obs["privileged"], *near], 1)


class Critic(nn.Module):
    def __init__(self, size: int, layers: Sequence[int]) -> None:
        super().__init__()
        widths, self.normalizer = [size, *layers], Normalizer(size)
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths))
        self.output = nn.Linear(widths[-1], 1)

    def forward(self, features: Tensor) -> Tensor:
        """The value (N,) of `critic_input`s, in scaled reward."""
        x = self.normalizer(features)
        for layer in self.layers:
            x = nn.functional.silu(layer(x))
        return self.output(x)[:, 0]
