"""What every policy's network has in common."""

from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn

from icarus_mj.env import Observation
from icarus_mj.errors import InputError
from icarus_mj.policy.heads import Head, Mixture
from icarus_mj.policy.normalizer import Normalizer

ACTIVATIONS = ("silu", "relu", "tanh", "elu")
POOLINGS = ("flatten", "average", "keypoints", "attention")
# The settings that only `dense` has.
DENSE = ("encoder", "weights", "frozen", "pooling", "keypoints", "frames", "memory", "activation", "normalize")
DENSE_HEAD = ("state_log_std", "tanh_output", "action_span", "action_unit", "action_centre", "auxiliary")
USED_BY = {"layers": ("dense", "finder"), "hidden": ("cells", "finder"), "parallax": ("cells",)} | dict.fromkeys(
    (*DENSE, *DENSE_HEAD), ("dense",)
)


@dataclass
class PolicyConfig:
    network: str = field(default="cells", metadata={"choices": ("cells", "dense", "finder")})
    channels: int = field(default=32, metadata={"min": 1, "max": 512})
    blocks: int = field(default=3, metadata={"min": 0, "max": 16})  # residual 3×3 convolutions
    summary: int = field(default=64, metadata={"min": 1, "max": 4096})  # the features of the whole view
    hidden: int = field(default=32, metadata={"min": 1, "max": 1024})  # cells, finder: of what judges a cell
    parallax: bool = True  # cells: it remembers earlier images, and compares them with the latest
    layers: list[int] = field(default_factory=lambda: [128, 128], metadata={"min": 1, "max": 4096})  # dense, finder
    log_std: float = field(default=-1.0, metadata={"min": -5, "max": 2})  # of exploration, at first
    # The rest are for `dense` alone.
    encoder: str = "small"  # or plain, resnet18, resnet50, or one that was registered with `icarus_mj.encoder`
    weights: str = "imagenet"  # that a ResNet begins with; or random, or a safetensors file
    frozen: bool = False  # the encoder's trunk does not learn, and runs once for each frame
    pooling: str = field(default=POOLINGS[0], metadata={"choices": POOLINGS})
    keypoints: int = field(default=20, metadata={"min": 1, "max": 512})
    frames: int = field(default=1, metadata={"min": 1, "max": 16})  # the latest images, or without them, states
    memory: int = field(default=0, metadata={"min": 0, "max": 1024})  # the width of a GRU before the layers
    activation: str = field(default="silu", metadata={"choices": ACTIVATIONS})
    normalize: bool = True  # the actor's and the critic's states, by their running mean and standard deviation
    state_log_std: bool = False  # the network also gives the log standard deviation
    tanh_output: bool = False  # keeps the Gaussian's mean within ±1
    action_span: float = field(default=Head.SPAN, metadata={"above": 0})  # of an action's range, for an output of 1
    action_unit: float | None = field(default=None, metadata={"above": 0})  # in its place: m/s, rad/s and so on
    action_centre: str = field(default="hover", metadata={"choices": ("hover", "middle")})  # for an output of 0
    auxiliary: list[str] = field(default_factory=list, metadata={"choices": ("depth", "collision", "goal")})

    def check(self) -> None:
        from icarus_mj.policy.encoders import ENCODERS  # it imports this

        if self.encoder not in ENCODERS:
            raise ValueError(
                f"encoder must be one of {', '.join(ENCODERS)}, not {self.encoder!r}; "
                "register your own with @icarus_mj.encoder first"
            )
        usual = PolicyConfig()
        for name, networks in USED_BY.items():
            if self.network not in networks and getattr(self, name) != getattr(usual, name):
                raise ValueError(f"{name} needs policy.network={' or '.join(networks)}")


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
