"""The fixed first layer: how strong the image's edges are in brightness and hue, and how light and warm it is."""

import torch
from torch import Tensor, nn

CHANNELS, SLOPES = 8, 6
DARK = 6.0  # added to every level before the logarithm, so that noise in the dark is not an edge
MIDDLE = 64.0  # the level whose logarithm is 0: small terms lose less to rounding
BRIGHTNESS_GAIN, HUE_GAIN, LEVEL_GAIN = 2.5, 8.0, 0.8
LIFT = 128.0  # keeps levels positive, so that only slopes lose their sign
LATENCY_S = 0.025  # the usual age of an image
UNIT, TYPICAL_EDGE, MOST = 30, 32, 127


class Edges(nn.Module):
    """Images (N, H, W, 3) of bytes to features (N, H/4, W/4, 8) of size about `UNIT`, which fit in signed bytes.

    Differences of logarithms depend on neither exposure nor the light's colour, and their size on neither side
    being the brighter. A small network would spend most of its training finding that out. PPO stores these in
    place of images, and so works them out only once.
    """

    filters: Tensor
    is_level: Tensor

    def __init__(self) -> None:
        super().__init__()
        grey, warmth = torch.full((3,), 1 / 3), torch.tensor([1.0, 0.0, -1.0])
        hues = HUE_GAIN * torch.tensor([[1.0, -1.0, 0.0], [0.58, 0.58, -1.16]])
        across = torch.outer(torch.tensor([0.25, 0.5, 0.25]), torch.tensor([-1.0, 0.0, 1.0]))
        mean = torch.outer(torch.tensor([0.0, 0.5, 0.5]), torch.tensor([0.0, 0.5, 0.5]))
        pairs = [(color, slope) for slope in (across, across.T) for color in (BRIGHTNESS_GAIN * grey, *hues)]
        pairs += [(LEVEL_GAIN * grey, mean), (warmth, mean)]
        filters = torch.stack([color[:, None, None] * shape for color, shape in pairs])
        self.register_buffer("filters", MOST / 4 * filters)  # four answers are summed
        self.register_buffer("is_level", (torch.arange(CHANNELS) >= SLOPES).float(), persistent=False)

    def forward(self, image: Tensor) -> Tensor:
        levels = image.float().add_(DARK).mul_(1 / MIDDLE).log_().permute(0, 3, 1, 2)
        x = nn.functional.conv2d(levels, self.filters, LIFT * self.is_level, stride=2, padding=1).permute(0, 2, 3, 1)
        x[:, 0, :, :SLOPES] = x[:, :, 0, :SLOPES] = 0.0  # those saw the padding
        # Each step works on whole rows, which keeps torch's inner loops long.
        rows = x.flatten(2).abs_().clamp_(max=(MOST / 4 + 2 * LIFT * self.is_level).repeat(x.shape[2]))
        x = (rows[:, ::2] + rows[:, 1::2]).unflatten(2, (-1, CHANNELS))
        x = x[:, :, ::2] + x[:, :, 1::2]
        typical = x.mean(1).mean(1) * self.is_level + TYPICAL_EDGE * (1 - self.is_level)
        rows = x.flatten(2).sub_(typical.repeat(1, x.shape[2])[:, None])
        return rows.clamp_(-MOST, MOST).view(x.shape)
