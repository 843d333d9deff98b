"""From images to a summary of the whole view."""

import torch
from torch import Tensor, nn

from icarus_mj.policy.actor import PolicyConfig
from icarus_mj.policy.heads import CELL
from icarus_mj.rendering.camera import CameraConfig


class SmallEncoder(nn.Module):
    def __init__(self, cfg: PolicyConfig, camera: CameraConfig) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, cfg.channels, 4, stride=4)
        self.reduce = nn.Conv2d(cfg.channels, cfg.channels, 3, stride=2, padding=1)
        self.blocks = nn.ModuleList(nn.Conv2d(cfg.channels, cfg.channels, 3, padding=1) for _ in range(cfg.blocks))
        self.gather = nn.Linear(cfg.channels * (camera.width // CELL) * (camera.height // CELL), cfg.summary)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, image: Tensor) -> Tensor:
        x = self.reduce(self.stem(image.permute(0, 3, 1, 2) / 64 - 2).relu_()).relu_()
        for block in self.blocks:
            x = x + block(x).relu_()
        return self.gather(x.permute(0, 2, 3, 1).flatten(1))
