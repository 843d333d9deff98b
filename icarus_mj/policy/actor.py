"""What every policy's network has in common."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from icarus_mj.env import Observation
from icarus_mj.errors import InputError
from icarus_mj.policy.config import PolicyConfig
from icarus_mj.policy.heads import Head, Mixture
from icarus_mj.policy.normalizer import Normalizer


class Output(NamedTuple):
    policy: Mixture
    guesses: dict[str, Tensor]  # of the auxiliary heads
    memory: Tensor
    features: Tensor | None = None  # what the dense layers are given, which a shared critic also reads


class Focus(NamedTuple):
    """Where a network looks."""

    points: Tensor  # (N, K, 2) right and down, from −1 to 1 across the image
    weights: Tensor | None  # (N, h, w), which sum to 1


class Actor(nn.Module):
    head: Head
    mirrors = False  # whether it also learns from mirror images
    batch = 64  # of `act`
    past = 0  # floats of history that `perceive` keeps for each world

    def __init__(self, cfg: PolicyConfig, states: int) -> None:
        super().__init__()
        self.cfg, self.normalizer, self._carried = cfg, Normalizer(states), torch.zeros(0)

    @property
    def memory_size(self) -> int:
        """Of the one flat memory of `decide`: the history of `perceive`, then the GRU's."""
        return self.past + self.cfg.memory

    def perceive(self, image: Tensor, state: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """The fixed first layer, if there is one: what it sees, and its next history (N, `past`).

        An episode's first history is zero. It changes none of its arguments. Rollouts store what it sees in place of
        the image, and never the history.
        """
        return image, past

    def glance(self, image: Tensor, state: Tensor) -> Tensor:
        """What `perceive` sees at an episode's first step."""
        return self.perceive(image, state, state.new_zeros(len(state), self.past))[0]

    def forward(self, seen: Tensor, state: Tensor, memory: Tensor | None = None, first: Tensor | None = None) -> Output:
        """With the GRU's `memory` (N, M), the rows are T steps of N worlds in turn; `first` marks episodes' starts."""
        raise NotImplementedError

    def focus(self, seen: Tensor) -> Focus | None:
        """Its keypoints or attention, if it has either."""
        return None

    def decide(self, image: Tensor, state: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """One step without exploration: the actions, and the next memory. An episode's first memory is zero."""
        seen, past = self.perceive(image, state, memory[:, : self.past])
        output = self(seen, state, memory[:, self.past :])
        return self.head.likeliest_action(output.policy, state), torch.cat([past, output.memory], 1)

    @torch.no_grad()
    def act(self, obs: Observation) -> Tensor:
        """`decide` for the next observation of the same worlds, in batches of one size, since size changes rounding.

        Rows that are marked "idle" are left out, and get zeros.
        """
        device, count = self.head.limits.device, len(obs["state"])
        if (given := obs["state"].shape[1]) != (own := len(self.normalizer.mean)):
            raise InputError(f"the state has {given} numbers, not {own}; make the Env from the policy's env_config()")
        if self.memory_size and "first" not in obs:
            raise InputError('this policy has a memory, and needs obs["first"]: true where an episode has just begun')
        inputs = [torch.as_tensor(each, device=device) for each in (image_of(obs), obs["state"])]
        memory, actions = (
            inputs[1].new_zeros(count, self.memory_size),
            inputs[1].new_zeros(count, len(self.head.log_std)),
        )
        if self.memory_size and len(self._carried) == count:
            memory = self._carried * ~torch.as_tensor(obs["first"], device=device)[:, None]
        busy = (~obs["idle"]).nonzero()[:, 0].to(device) if "idle" in obs else torch.arange(count, device=device)
        for rows in busy.split(self.batch) if len(busy) else ():
            padded = torch.cat([rows, rows[-1:].expand(self.batch - len(rows))])
            decided = self.decide(*(each.index_select(0, padded) for each in (*inputs, memory)))
            actions[rows], memory[rows] = (part[: len(rows)] for part in decided)
        self._carried = memory
        return actions


def image_of(obs: Observation) -> Tensor:
    """The images, or where none are drawn, an empty row for each world."""
    return obs["image"] if "image" in obs else obs["state"][:, :0]
