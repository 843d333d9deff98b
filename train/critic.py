"""The privileged critic. It needs no image, since it knows the depth."""

import torch
from torch import Tensor, nn

from icarus_mj.env import Observation
from icarus_mj.policy.normalizer import Normalizer

GRID, HIDDEN = 8, 128


def critic_input(obs: Observation) -> Tensor:
    near = nn.functional.adaptive_max_pool2d(obs["nearness"][:, None], GRID)
    return torch.cat([obs["state"], obs["privileged"], near.flatten(1)], 1)


class Critic(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.normalizer = Normalizer(size)
        self.layers = nn.Sequential(nn.Linear(size, HIDDEN), nn.ELU(), nn.Linear(HIDDEN, HIDDEN), nn.ELU())
        self.output = nn.Linear(HIDDEN, 1)

    def forward(self, features: Tensor) -> Tensor:
        """The value (N,) of `critic_input`s, in normalised reward."""
        return self.output(self.layers(self.normalizer(features)))[:, 0]
