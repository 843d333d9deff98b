"""ResNet-18 and ResNet-50 without their classifiers. Weights are named as timm and torchvision name them.

They are written out here so that a saved policy loads with torch alone.
"""

from pathlib import Path

import torch
from torch import Tensor, nn

from icarus_mj.devices import missing
from icarus_mj.errors import InputError
from icarus_mj.policy.config import IMAGENET, RANDOM

BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}
HUB = {18: "timm/resnet18.a1_in1k", 50: "timm/resnet50.a1_in1k"}
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet's colours


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        shapes = [(inputs, width, 3, stride), (width, width, 3, 1)]
        if bottleneck:
            shapes = [(inputs, width, 1, 1), (width, width, 3, stride), (width, self.outputs, 1, 1)]
        self._layers = [_normed(*shape) for shape in shapes]
        for number, (conv, norm) in enumerate(self._layers, 1):
            self.add_module(f"conv{number}", conv)
            self.add_module(f"bn{number}", norm)
        nn.init.zeros_(self._layers[-1][1].weight)  # with fixed statistics, nothing else keeps random sums small
        same = stride == 1 and inputs == self.outputs
        self.downsample = nn.Identity() if same else nn.Sequential(*_normed(inputs, self.outputs, 1, stride))

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for number, (conv, norm) in enumerate(self._layers):
            y = norm(conv(y.relu() if number else y))
        return (y + self.downsample(x)).relu_()


class ResNet(nn.Module):
    """Its input is RGB or grey frames, joined along the channels. The map is 32 times smaller."""

    mean: Tensor
    std: Tensor

    def __init__(self, depth: int, channels: int) -> None:
        super().__init__()
        self.depth, inputs, self._stages = depth, 64, []
        self._colours = 3 if channels % 3 == 0 else 1
        for name, values in (("mean", MEAN), ("std", STD)):
            each = torch.tensor(values).view(self._colours, -1).mean(1).repeat(channels // self._colours)
            self.register_buffer(name, each[:, None, None], persistent=False)
        self.conv1, self.bn1 = _normed(channels, inputs, 7, 2)
        for stage, count in enumerate(BLOCKS[depth]):
            blocks = []
            for number in range(count):
                blocks.append(_Block(inputs, 64 << stage, 2 if stage and not number else 1, depth > 34))
                inputs = blocks[-1].outputs
            self._stages.append(nn.Sequential(*blocks))
            self.add_module(f"layer{stage + 1}", self._stages[-1])

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.bn1(self.conv1((x - self.mean) / self.std)).relu_(), 3, 2, 1)
        for stage in self._stages:
            x = stage(x)
        return x

    def load(self, source: str) -> None:
        """From `imagenet` on the Hugging Face hub, or from a safetensors file. `random` leaves it as it is."""
        if source == RANDOM:
            return
        if reason := missing("pretrained"):
            raise InputError(f"policy.weights: {reason}")
        from huggingface_hub import hf_hub_download
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        name = HUB[self.depth] if source == IMAGENET else source
        try:
            path = hf_hub_download(name, "model.safetensors") if source == IMAGENET else Path(source).expanduser()
            weights = {key: value for key, value in load_file(path).items() if not key.startswith("fc.")}
        except (OSError, SafetensorError) as error:
            raise InputError(f"policy.weights: cannot read {name}: {error}") from None
        try:
            # Grey is shown to all three colours' filters, and equal frames answer as one would.
            first, frames = weights["conv1.weight"], self.conv1.in_channels // self._colours
            weights["conv1.weight"] = first.unflatten(1, (self._colours, -1)).sum(2).repeat(1, frames, 1, 1) / frames
            self.load_state_dict(weights)
        except KeyError, RuntimeError:
            raise InputError(f"policy.weights: {name} is not a ResNet-{self.depth} of timm or torchvision") from None


def _normed(inputs: int, outputs: int, size: int, stride: int) -> tuple[nn.Conv2d, nn.BatchNorm2d]:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return conv, nn.BatchNorm2d(outputs)
