"""Turning batches of vectors between the world, heading and body frames.

The heading frame is the world's, turned about z so that x points where the nose does.
"""

import torch
from torch import Tensor


def yaw_and_up(quat: Tensor) -> tuple[Tensor, Tensor]:
    """The heading (N,) of wxyz attitudes, and the world's z in the body frame (N, 3)."""
    w, x, y, z = quat.unbind(-1)
    yaw = torch.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return yaw, torch.stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)], -1)


def to_heading(vectors_w: Tensor, yaw: Tensor) -> Tensor:
    """World vectors (N, K, 3) in the heading frame. The opposite `yaw` turns them back."""
    cos, sin = yaw.cos()[:, None], yaw.sin()[:, None]
    x, y, z = vectors_w.unbind(-1)
    return torch.stack([cos * x + sin * y, cos * y - sin * x, z], -1)


def body_axes_h(up_b: Tensor) -> Tensor:
    """The body's x, y and z (N, 3, 3) in the heading frame, so that `vectors_b @ axes` are `vectors_h`."""
    x, y, z = up_b.unbind(-1)
    level = torch.hypot(y, z).clamp(min=1e-6)  # the cosine of pitch
    sin, cos = y / level, z / level  # of roll
    return torch.stack([level, torch.zeros_like(x), x, -x * sin, cos, y, -x * cos, -sin, z], -1).view(-1, 3, 3)
