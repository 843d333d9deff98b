"""The critic. A privileged one needs no image, since it knows the depth."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from icarus_mj.env import Observation
from icarus_mj.policy.dense import Layers
from icarus_mj.policy.encoders import Encoder
from icarus_mj.policy.normalizer import Normalizer, moments
from train.config import TrainConfig
from train.sight import chunks

GRID = 8
LEAST_VARIANCE = 1e-8  # of PopArt's targets
Rows = dict[str, Tensor]  # "critic" (N, size), and for a separate critic with a camera, "image"


def critic_rows(kind: str, obs: Observation, features: Tensor | None) -> Rows:
    """What a critic is given. `features` are the actor's."""
    if kind == "shared":
        assert features is not None
        return {"critic": features}
    if kind == "separate":
        return {"critic": obs["state"]} | ({"image": obs["image"]} if "image" in obs else {})
    near = [nn.functional.adaptive_max_pool2d(obs["nearness"][:, None], GRID).flatten(1)] if "nearness" in obs else []
    return {"critic": torch.cat([obs["state"], obs["privileged"], *near], 1)}


class Critic(nn.Module):
    """Its output is in units of `scale` about `shift`, which only PopArt changes."""

    shift: Tensor
    scale: Tensor
    rescalings: Tensor

    def __init__(self, cfg: TrainConfig, example: Rows) -> None:
        super().__init__()
        ppo, size = cfg.ppo, example["critic"].shape[1]
        self.normalizer = Normalizer(size) if cfg.policy.normalize and ppo.critic != "shared" else None
        own = replace(cfg.policy, encoder=ppo.critic_encoder, pooling=ppo.critic_pooling, frames=1, frozen=False)
        self.encoder = Encoder(own, cfg.camera, cfg.image_channels) if "image" in example else None
        size += self.encoder.size if self.encoder else 0
        self.layers = Layers(size, ppo.critic_layers, ppo.critic_activation or cfg.policy.activation)
        self.output = nn.Linear(self.layers.size, 1)
        for name, value in (("shift", 0.0), ("scale", 1.0), ("rescalings", 0.0)):
            self.register_buffer(name, torch.tensor(value))

    def forward(self, rows: Rows) -> Tensor:
        x = self.normalizer(rows["critic"]) if self.normalizer else rows["critic"]
        if self.encoder:
            x = torch.cat([x, self.encoder(rows["image"])], 1)
        return self.output(self.layers(x)).squeeze(1)

    def values(self, rows: Rows) -> Tensor:
        """(N,) in scaled reward."""
        parts = chunks(*rows.values()) if self.encoder else [tuple(rows.values())]
        return self.shift + self.scale * torch.cat([self(dict(zip(rows, part, strict=True))) for part in parts])

    @torch.no_grad()
    def rescale(self, targets: Tensor, rate: float) -> None:
        """PopArt: moves the units toward those of all ranks' `targets` (N,), and leaves the values as they were."""
        (mean, variance), shift, scale = moments(targets), self.shift.clone(), self.scale.clone()
        self.rescalings += 1
        share = (1 / self.rescalings).clamp(min=rate)  # the first batches count alike
        spread = (1 - share) * (scale.square() + share * (mean - shift).square()) + share * variance
        self.shift += share * (mean - shift)
        self.scale.copy_(spread.clamp(min=LEAST_VARIANCE).sqrt())
        self.output.weight *= scale / self.scale
        self.output.bias.copy_((scale * self.output.bias + shift - self.shift) / self.scale)
