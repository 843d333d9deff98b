"""A network of dense layers over the state and, if there is an image, a convolutional summary of it."""

import itertools

import torch
from torch import Tensor, nn

from icarus_mj.policy.actor import Actor, Output, PolicyConfig
from icarus_mj.policy.encoders import SmallEncoder
from icarus_mj.policy.heads import Head, Mixture
from icarus_mj.rendering.camera import CameraConfig


class DenseActor(Actor):
    def __init__(self, cfg: PolicyConfig, camera: CameraConfig | None, limits: Tensor, states: int) -> None:
        super().__init__(cfg, states)
        self.encoder = SmallEncoder(cfg, camera) if camera else None
        inputs = states + (cfg.summary if camera else 0)
        self.recall = nn.GRUCell(inputs, cfg.memory) if cfg.memory else None
        widths = [inputs + cfg.memory, *cfg.layers]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in itertools.pairwise(widths))
        self.output = nn.Linear(widths[-1], limits.shape[1])
        self.output.weight.data *= 0.1
        self.output.bias.data.zero_()
        self.head = Head(limits, cfg.log_std)

    def forward(self, seen: Tensor, state: Tensor, memory: Tensor | None = None, first: Tensor | None = None) -> Output:
        x = self.normalizer(state)
        if self.encoder:
            x = torch.cat([x, self.encoder(seen)], 1)
        memory = x.new_zeros(x.shape[0], self.cfg.memory) if memory is None else memory
        if self.recall:
            recalled, worlds = [], memory.shape[0]
            for t, step in enumerate(x.split(worlds)):
                if first is not None:
                    memory = memory * ~first[t * worlds : (t + 1) * worlds, None]
                recalled.append(memory := self.recall(step, memory))
            x = torch.cat([x, torch.cat(recalled)], 1)
        for layer in self.layers:
            x = nn.functional.silu(layer(x))
        return Output(Mixture(x.new_zeros(x.shape[0], 1), self.output(x)[:, None], self.head.log_std), {}, memory)
