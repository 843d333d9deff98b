"""The fixed layer that compares each image with one from a little way back.

The vehicle knows how it has moved since then. So for each of a few depths, it can say where each point of the image
would have been, and how well the colours agree. That cue to depth holds under any texture, light or renderer.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from icarus_mj.policy.edges import DARK, LATENCY_S, MOST
from icarus_mj.policy.heads import tilt
from icarus_mj.rendering.camera import rays_of
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.tasks.frames import rotation
from icarus_mj.tasks.observations import RATE_B

POSITION, ATTITUDE = slice(-7, -4), slice(-4, None)
INVERSE_DEPTHS = (0.06, 0.23, 0.42, 0.66, 1.0)  # 1/m. Over the usual baseline, they shift the image in even steps.
CHANNELS = len(INVERSE_DEPTHS)
KEY_M, KEY_RAD = 0.3, 0.25  # of travel or of turning between kept images. The older of the last two is used.
JUMP_M = 2.0  # in one step means that the estimator has started afresh
PERIOD_M = 1024.0  # positions count but for multiples of this, so an export can keep them small
POSE, AHEAD = 12, slice(3, 12, 3)  # the camera's position and axes, and the first of those
SAMPLE = 8  # every so many rows and columns tell whether an image is the last one again
NOISE, GAIN = 0.12, 70.0  # the summed difference of logarithms that a perfect match has; levels for a ratio of e
BEHIND = 0.05


class Parallax(nn.Module):
    """From images (N, H, W, 3) to features (N, H/4, W/4, CHANNELS) of size about 30: lower where that depth fits."""

    rays: Tensor
    inverse_depths: Tensor
    mount: Tensor
    offset: Tensor
    scale: Tensor
    centre: Tensor

    def __init__(self, camera: CameraConfig) -> None:
        super().__init__()
        self._camera, self._shape = camera, (3, camera.height // 2, camera.width // 2)
        self._key = POSE + 3 * self._shape[1] * self._shape[2]
        self._sample = 3 * (camera.height // SAMPLE) * (camera.width // SAMPLE)
        self.past = 2 * self._key + POSE + self._sample  # two kept images, each after its pose; and the last step's
        optics, size = torch.from_numpy(camera.optics), torch.tensor([camera.width, camera.height])
        for name, value in {
            "rays": torch.from_numpy(rays_of(camera, 2)).flatten(0, 1).T.contiguous(),
            "inverse_depths": torch.tensor(INVERSE_DEPTHS)[:, None],
            "mount": tilt(camera).T,
            "offset": torch.tensor(camera.position),
            "scale": (-2 / (optics[:2] * size))[:, None, None],  # from left and up to `grid_sample`'s −1 to 1
            "centre": ((2 * optics[2:4] + 1) / size - 1)[:, None, None],
        }.items():
            self.register_buffer(name, value.float(), persistent=False)

    def forward(self, image: Tensor, state: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """And the next history. At an episode's first step, there is nothing to compare with, and features are 0."""
        older, newer, last, last_sample = past.split([self._key, self._key, POSE, self._sample], 1)
        now, sample = self.key(image, state), image[:, ::SAMPLE, ::SAMPLE].flatten(1).float()
        first = (last == 0).all(1, keepdim=True) | (_travel(now, last).square().sum(1, keepdim=True) > JUMP_M**2)
        # A real camera may have no new image yet. The old one was taken from where it was first seen.
        pose = torch.where((sample == last_sample).all(1, keepdim=True) & ~first, last, now[:, :POSE])
        now = torch.cat([pose, now[:, POSE:]], 1)
        turned = (now[:, AHEAD] * newer[:, AHEAD]).sum(1, keepdim=True) < math.cos(KEY_RAD)
        due = first | turned | (_travel(now, newer).square().sum(1, keepdim=True) >= KEY_M**2)
        older = torch.where(first, now, torch.where(due, newer, older))
        return self.compare(now, older), torch.cat([older, torch.where(due, now, newer), pose, sample], 1)

    def key(self, image: Tensor, state: Tensor) -> Tensor:
        """What is kept of a step: the camera's pose as the image was taken, and its log levels at half the size."""
        back = F.normalize(F.pad(-LATENCY_S / 2 * state[:, RATE_B], (1, 0), value=1.0), dim=1)
        body = rotation(state[:, ATTITUDE]) @ rotation(back)
        rows = (image[:, ::2].float() + image[:, 1::2]).permute(0, 3, 1, 2)
        levels = (rows[..., ::2] + rows[..., 1::2]).add_(4 * DARK).log_()
        return torch.cat(
            [state[:, POSITION] + body @ self.offset, (body @ self.mount).flatten(1), levels.flatten(1)], 1
        )

    def compare(self, now: Tensor, then: Tensor) -> Tensor:
        axes, axes_then = (key[:, 3:POSE].unflatten(1, (3, 3)) for key in (now, then))
        travel = axes_then.mT @ _travel(now, then)[:, :, None]
        points = (axes_then.mT @ axes @ self.rays)[:, :, None] + self.inverse_depths * travel[..., None]
        places = self._places(points)  # (N, 2, depths, pixels)
        levels = then[:, POSE:].unflatten(1, self._shape)
        found = F.grid_sample(levels, places.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)
        apart = found - now[:, POSE:].unflatten(1, (3, 1, -1))
        apart = (apart - apart[:, :, 1:2].mean(3, keepdim=True)).abs_()  # exposure changes between images
        cost = self._pooled(apart[:, 0] + apart[:, 1] + apart[:, 2]).add_(NOISE).log_()
        # A soft edge, so that no rounding decides whether a point was in view.
        outside = torch.maximum(places[:, 0, 2:3].abs(), places[:, 1, 2:3].abs())
        seen = self._pooled((16.5 - 16 * outside).clamp_(0, 1))
        return ((cost - cost.mean(1, keepdim=True)) * (GAIN / 4 * seen)).clamp_(-MOST, MOST).permute(0, 2, 3, 1)

    def _places(self, points: Tensor) -> Tensor:
        """Where points (N, 3, ...) in the camera's frame lie in its image."""
        flat, (k1, k2) = points[:, 1:] / points[:, :1].clamp(min=BEHIND), self._camera.distortion
        if self._camera.lens == "fisheye" or k1 or k2:
            tangent = flat.square().sum(1, keepdim=True).add(1e-9).sqrt()
            a = tangent.atan() if self._camera.lens == "fisheye" else tangent
            flat = flat * (a * (1 + a * a * (k1 + k2 * a * a)) / tangent)
        return flat.mul_(self.scale).add_(self.centre)

    def _pooled(self, pixels: Tensor) -> Tensor:
        """Sums (N, C, H/4, W/4) over squares of four."""
        grid = pixels.unflatten(2, self._shape[1:])
        rows = grid[:, :, ::2] + grid[:, :, 1::2]
        return rows[..., ::2] + rows[..., 1::2]


def _travel(now: Tensor, then: Tensor) -> Tensor:
    apart = now[:, :3] - then[:, :3]
    return apart - PERIOD_M * (apart / PERIOD_M).round()
