"""The fixed first layer: how strong the image's edges are, in brightness and in hue."""

import torch
from torch import Tensor, nn

CHANNELS = 8
DARK = 6.0  # added to every level before the logarithm, so that noise in the dark is not an edge
BRIGHTNESS_GAIN, HUE_GAIN = 2.5, 8.0


class Edges(nn.Module):
    """Images (N, H, W, 3) of bytes to features (N, 8, H/2, W/2).

    Differences of logarithms depend on neither exposure nor the light's colour, and their size on neither side
    being the brighter. A small network would spend most of its training finding that out.
    """

    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        brightness = BRIGHTNESS_GAIN * torch.full((3,), 1 / 3)
        hues = HUE_GAIN * torch.tensor([[1.0, -1.0, 0.0], [0.58, 0.58, -1.16]])
        across = torch.outer(torch.tensor([0.25, 0.5, 0.25]), torch.tensor([-1.0, 0.0, 1.0]))
        slanted = torch.tensor([[0.5, 0.25, 0.0], [0.25, 0.0, -0.25], [0.0, -0.25, -0.5]])
        pairs = [(color, slope) for slope in (across, across.T) for color in (brightness, *hues)]
        pairs += [(brightness, slanted), (brightness, slanted.flip(1))]
        self.register_buffer("filters", torch.stack([color[:, None, None] * slope for color, slope in pairs]))

    def forward(self, image: Tensor) -> Tensor:
        levels = image.float().add_(DARK).log_().permute(0, 3, 1, 2)
        edges = nn.functional.conv2d(levels, self.filters, stride=2, padding=1)
        edges[:, :, 0] = edges[:, :, :, 0] = 0.0  # those saw the padding
        return edges.abs_().clamp_(max=1.0).sub_(0.25)
