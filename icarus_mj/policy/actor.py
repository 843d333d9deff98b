"""What every policy's network has in common."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn

from icarus_mj.env import Observation
from icarus_mj.policy.heads import Head, Mixture
from icarus_mj.policy.normalizer import Normalizer

BATCH = 64  # of `act`


@dataclass
class PolicyConfig:
    network: str = field(default="cells", metadata={"choices": ("cells", "dense", "finder")})
    channels: int = field(default=32, metadata={"min": 1, "max": 512})
    blocks: int = field(default=3, metadata={"min": 0, "max": 16})  # residual 3×3 convolutions
    summary: int = field(default=64, metadata={"min": 1, "max": 4096})  # the features of the whole view
    hidden: int = field(default=32, metadata={"min": 1, "max": 1024})  # cells: of the network that judges a cell
    layers: list[int] = field(default_factory=lambda: [128, 128], metadata={"min": 1, "max": 4096})  # dense: widths
    memory: int = field(default=0, metadata={"min": 0, "max": 1024})  # dense: the width of a GRU before them
    log_std: float = field(default=-1.0, metadata={"min": -5, "max": 2})  # of exploration, at first


class Output(NamedTuple):
    policy: Mixture
    guesses: dict[str, Tensor]  # of the auxiliary heads
    memory: Tensor


class Actor(nn.Module):
    head: Head
    mirrors = False  # whether it also learns from mirror images

    def __init__(self, cfg: PolicyConfig, states: int) -> None:
        super().__init__()
        self.cfg, self.normalizer, self._carried = cfg, Normalizer(states), torch.zeros(0, cfg.memory)

    def perceive(self, image: Tensor) -> Tensor:
        """The fixed first layer, if there is one. Rollouts store its answer in place of the image."""
        return image

    def forward(self, seen: Tensor, state: Tensor, memory: Tensor | None = None, first: Tensor | None = None) -> Output:
        """With `memory` (N, M), the rows are T steps of N worlds, step by step; `first` marks episodes' first steps."""
        raise NotImplementedError

    def decide(self, image: Tensor, state: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """One step without exploration: the actions, and the next memory. An episode's first memory is zero."""
        output = self(self.perceive(image), state, memory)
        return self.head.likeliest_action(output.policy, state), output.memory

    @torch.no_grad()
    def act(self, obs: Observation) -> Tensor:
        """`decide` for the next observation of the same worlds, in batches of one size, since size changes rounding."""
        device, count, decided = self.head.limits.device, len(obs["state"]), []
        inputs = [torch.as_tensor(each, device=device) for each in (image_of(obs), obs["state"])]
        memory = inputs[1].new_zeros(count, self.cfg.memory)
        if self.cfg.memory and len(self._carried) == count:
            memory = self._carried * ~torch.as_tensor(obs["first"], device=device)[:, None]
        for begin in range(0, count, BATCH):
            rows = torch.arange(begin, begin + BATCH, device=device).clamp(max=count - 1)
            decided.append(self.decide(*(each.index_select(0, rows) for each in (*inputs, memory))))
        actions, self._carried = (torch.cat(parts)[:count] for parts in zip(*decided, strict=True))
        return actions


def image_of(obs: Observation) -> Tensor:
    """The images, or where none are drawn, an empty row for each world."""
    return obs["image"] if "image" in obs else obs["state"][:, :0]
