"""From images to a summary of the whole view: a trunk that is chosen by name, and then a pooling."""

import itertools
from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from icarus_mj.errors import InputError
from icarus_mj.policy.actor import Focus
from icarus_mj.policy.config import PolicyConfig
from icarus_mj.policy.pooling import POOLINGS
from icarus_mj.policy.resnet import ResNet
from icarus_mj.rendering.config import CameraConfig

ENCODERS: dict[str, Callable[[int, PolicyConfig], nn.Module]] = {}


def encoder[Builder: Callable[..., nn.Module]](function: Builder) -> Builder:
    """Lets `policy.encoder` name a function from (input channels, `PolicyConfig`) to a torch module.

    The module takes floats (N, channels, H, W) from 0 to 1, and gives a map (N, K, h, w) or a vector (N, K).
    """
    ENCODERS[function.__name__] = function
    return function


class _Small(nn.Module):
    def __init__(self, channels: int, cfg: PolicyConfig) -> None:
        super().__init__()
        self.stem = nn.Conv2d(channels, cfg.channels, 4, stride=4)
        self.reduce = nn.Conv2d(cfg.channels, cfg.channels, 3, stride=2, padding=1)
        self.blocks = nn.ModuleList(nn.Conv2d(cfg.channels, cfg.channels, 3, padding=1) for _ in range(cfg.blocks))

    def forward(self, x: Tensor) -> Tensor:
        # The stem of 4 x − 2, which is of about unit size. Scaling the weights spares two passes over the images.
        weight, bias = self.stem.weight, self.stem.bias
        assert bias is not None
        x = self.reduce(nn.functional.conv2d(x, 4 * weight, bias - 2 * weight.sum((1, 2, 3)), 4).relu_()).relu_()
        for block in self.blocks:
            x = x + block(x).relu_()
        return x


@encoder
def small(channels: int, cfg: PolicyConfig) -> nn.Module:
    return _Small(channels, cfg)


@encoder
def plain(channels: int, cfg: PolicyConfig) -> nn.Module:
    """Three 3×3 convolutions with ReLU, each of stride 2."""
    pairs = itertools.pairwise([channels, *[cfg.channels] * 3])
    return nn.Sequential(*(layer for pair in pairs for layer in (nn.Conv2d(*pair, 3, 2, 1), nn.ReLU(inplace=True))))


@encoder
def resnet18(channels: int, cfg: PolicyConfig) -> nn.Module:
    return ResNet(18, channels)


@encoder
def resnet50(channels: int, cfg: PolicyConfig) -> nn.Module:
    return ResNet(50, channels)


class Encoder(nn.Module):
    """`fixed` runs once for each frame. `forward` takes `cfg.frames` of its answers, joined along their last axis."""

    def __init__(self, cfg: PolicyConfig, camera: CameraConfig, channels: int) -> None:
        super().__init__()
        self._frozen, self._averaged = cfg.frozen, cfg.pooling == "average"
        stacked = channels if cfg.frozen else channels * cfg.frames
        self.trunk = ENCODERS[cfg.encoder](stacked, cfg)
        if cfg.frozen:
            self.trunk.requires_grad_(False)
        self.eval()
        with torch.no_grad():
            try:
                _, depth, rows, columns = self._maps(torch.zeros(1, camera.height, camera.width, stacked)).shape
            except (RuntimeError, ValueError, AttributeError) as error:
                given = (stacked, camera.height, camera.width)
                raise InputError(f"encoder {cfg.encoder} gives no map or vector for images {given}: {error}") from None
            self.fixed_shape = self.fixed(torch.zeros(1, camera.height, camera.width, channels)).shape[1:]
        if rows * columns == 1 and cfg.pooling in ("keypoints", "attention"):
            raise InputError(f"pooling by {cfg.pooling} needs a map, and {cfg.encoder} gives one place for this camera")
        self.pool = POOLINGS[cfg.pooling](depth * (cfg.frames if cfg.frozen else 1), rows, columns, cfg)
        self.size: int = self.pool.size
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def train(self, mode: bool = True) -> Self:
        """Batch norm and dropout always act as in evaluation, or PPO would judge another policy than it flew."""
        return super().train(False)

    def fixed(self, image: Tensor) -> Tensor:
        """All that does not learn: (N, H, W, C) to (N, h, w, K)."""
        if not self._frozen:
            return image
        maps = self._maps(image)
        return (maps.mean((2, 3), keepdim=True) if self._averaged else maps).permute(0, 2, 3, 1)

    def forward(self, seen: Tensor) -> Tensor:
        return self.pool(self._learned(seen))

    def focus(self, seen: Tensor) -> Focus | None:
        return self.pool.focus(self._learned(seen))

    def _learned(self, seen: Tensor) -> Tensor:
        return seen.permute(0, 3, 1, 2) if self._frozen else self._maps(seen)

    def _maps(self, image: Tensor) -> Tensor:
        maps = self.trunk(image.to(torch.float32, copy=True).mul_(1 / 255).permute(0, 3, 1, 2))
        return maps[..., None, None] if maps.dim() == 2 else maps
