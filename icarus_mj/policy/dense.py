"""The general network: dense layers over the state and, if there is an image, an encoder's summary of it."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from icarus_mj.policy.actor import Actor, Focus, Output
from icarus_mj.policy.config import CELL, PolicyConfig
from icarus_mj.policy.encoders import Encoder
from icarus_mj.policy.gaussian import Gaussian
from icarus_mj.policy.heads import Head
from icarus_mj.policy.resnet import ResNet
from icarus_mj.rendering import nearness
from icarus_mj.rendering.config import CameraConfig

GUESSER = 128  # the width of an auxiliary head's hidden layer
RESNET_BATCH = 4  # of `act`, so that a single flight does not pay for 64
LOG_STD_RANGE = (-5.0, 2.0)


class Layers(nn.ModuleList):
    """Dense layers, each with its activation."""

    def __init__(self, inputs: int, widths: Sequence[int], activation: str) -> None:
        super().__init__(nn.Linear(*pair) for pair in itertools.pairwise([inputs, *widths]))
        self.size, self._activation = [inputs, *widths][-1], getattr(F, activation)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self:
            x = self._activation(layer(x))
        return x


class _Guesser(nn.Module):
    def __init__(self, inputs: int, shape: tuple[int, ...], activation: str) -> None:
        super().__init__()
        self.layers, self.output = Layers(inputs, [GUESSER], activation), _quiet(GUESSER, math.prod(shape))
        self._shape = shape

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.layers(x)).view(-1, *self._shape)


class DenseActor(Actor):
    def __init__(
        self, cfg: PolicyConfig, camera: CameraConfig | None, limits: Tensor, states: int, channels: int = 3
    ) -> None:
        super().__init__(cfg, states)
        self.encoder = Encoder(cfg, camera, channels) if camera else None
        inputs = states + self.encoder.size if self.encoder else states * cfg.frames
        if cfg.frames > 1:  # whether an episode has begun, and the earlier frames
            self.past = 1 + (cfg.frames - 1) * (math.prod(self.encoder.fixed_shape) if self.encoder else states)
        if self.encoder and isinstance(self.encoder.trunk, ResNet):
            self.batch = RESNET_BATCH
        self.recall = nn.GRUCell(inputs, cfg.memory) if cfg.memory else None
        self.layers = Layers(inputs + cfg.memory, cfg.layers, cfg.activation)
        self.output = _quiet(self.layers.size, limits.shape[1])
        self.std_output = _quiet(self.layers.size, limits.shape[1]) if cfg.state_log_std else None
        self.head = Head(limits, cfg)
        heads: dict[str, tuple[str, int, tuple[int, ...]]] = {"collision": ("collision", self.layers.size, ())}
        if self.encoder and camera:
            grid = (camera.width // CELL) * (camera.height // CELL), (CELL // nearness.CELL) ** 2
            heads |= {"depth": ("nearness", self.encoder.size, grid), "goal": ("goal", self.encoder.size, (3,))}
        self.guessers = nn.ModuleDict(
            {heads[name][0]: _Guesser(*heads[name][1:], cfg.activation) for name in cfg.auxiliary}
        )

    def perceive(self, image: Tensor, state: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """The latest frames, oldest first, along the last axis. The first frame stands in for those before it."""
        if not self.past:
            return self.encoder.fixed(image) if self.encoder else image, past
        frame = self.encoder.fixed(image) if self.encoder else state
        now, begun = frame.flatten(1).float(), past[:, :1] > 0
        stack = torch.cat([torch.where(begun, past[:, 1:], now.repeat(1, self.cfg.frames - 1)), now], 1)
        frames = stack.to(frame.dtype).unflatten(1, (-1, *frame.shape[1:])).unbind(1)
        width = 1 if frame.dtype == torch.uint8 else frame.shape[-1]  # colours are copied faster one by one
        seen = torch.cat([part for each in frames for part in each.split(width, -1)], -1)
        return seen, torch.cat([torch.ones_like(past[:, :1]), stack[:, now.shape[1] :]], 1)

    def forward(self, seen: Tensor, state: Tensor, memory: Tensor | None = None, first: Tensor | None = None) -> Output:
        """It may guess at "nearness" (N, cells, 4) and the "goal" (N, 3) by sight alone, and at a "collision" (N,)."""
        cfg, summary = self.cfg, None
        x = seen.unflatten(1, (cfg.frames, -1)) if self.past and not self.encoder else state
        x = (self.normalizer(x) if cfg.normalize else x).flatten(1)
        if self.encoder:
            x = torch.cat([x, summary := self.encoder(seen)], 1)
        memory = x.new_zeros(x.shape[0], cfg.memory) if memory is None else memory
        if self.recall:
            recalled, worlds = [], memory.shape[0]
            for t, step in enumerate(x.split(worlds)):
                if first is not None:
                    memory = memory * ~first[t * worlds : (t + 1) * worlds, None]
                recalled.append(memory := self.recall(step, memory))
            x = torch.cat([x, torch.cat(recalled)], 1)
        features, x = x, self.layers(x)
        mean, log_std = self.output(x), self.head.log_std
        spread = (log_std + self.std_output(x)).clamp(*LOG_STD_RANGE) if self.std_output else log_std
        policy = Gaussian(x.new_zeros(x.shape[0], 1), (mean.tanh() if cfg.tanh_output else mean).unsqueeze(1), spread)
        guesses = {name: guesser(x if name == "collision" else summary) for name, guesser in self.guessers.items()}
        return Output(policy, guesses, memory, features)

    def focus(self, seen: Tensor) -> Focus | None:
        return self.encoder.focus(seen) if self.encoder else None


def _quiet(inputs: int, outputs: int) -> nn.Linear:
    """A last layer, whose answers begin near zero."""
    layer = nn.Linear(inputs, outputs)
    layer.weight.data *= 0.1
    layer.bias.data.zero_()
    return layer
