"""Turning batches of vectors between the world, heading and body frames.

The heading frame is the world's, turned about z so that x points where the nose does.
"""

import torch
from torch import Tensor

# Each entry of a rotation matrix, as a sum of products of its quaternion's parts.
_ENTRIES = [
    *("+ww+xx-yy-zz", "+xy+yx-wz-zw", "+xz+zx+wy+yw"),
    *("+xy+yx+wz+zw", "+ww-xx+yy-zz", "+yz+zy-wx-xw"),
    *("+xz+zx-wy-yw", "+yz+zy+wx+xw", "+ww-xx-yy+zz"),
]
_SIGNS = torch.tensor(
    [[(f"+{a}{b}" in sum_) - (f"-{a}{b}" in sum_) for sum_ in _ENTRIES] for a in "wxyz" for b in "wxyz"]
)


def rotation(quat: Tensor) -> Tensor:
    """The matrices (N, 3, 3) of unit wxyz attitudes, so that `vectors_w @ rotation` are `vectors_b`."""
    return ((quat[:, :, None] * quat[:, None]).flatten(1) @ _SIGNS.to(quat, non_blocking=True)).unflatten(1, (3, 3))


def heading(axes: Tensor) -> Tensor:
    """The yaw (N,) of `rotation`s."""
    return torch.atan2(axes[:, 1, 0], axes[:, 0, 0])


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
