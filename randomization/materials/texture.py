"""One material's maps, as the renderer takes them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Field = NDArray[Any]  # float32 (S, S), or (3, S, S) for a colour


class Texture(NamedTuple):
    """Square maps whose row 0 is the top: up on a wall, along the axis on a trunk."""

    kind: str
    albedo: NDArray[np.uint8]  # (S, S, 3) sRGB
    detail: NDArray[np.uint8]  # (S, S, 4) normal right and up as 128 + 127 n, perceptual roughness, metalness
    size_m: float  # side of one repeat; 0 is fitted: stretched once over each face of a box
    paintable: bool  # pale and neutral, to be multiplied by a paint colour


def tilt(height: Field, texel: float) -> tuple[Field, Field]:
    """The unit normal's parts (right, up) on a periodic height map; `texel` is in the height's unit."""
    right = (np.roll(height, 1, 1) - np.roll(height, -1, 1)) * (0.5 / texel)
    up = (np.roll(height, -1, 0) - np.roll(height, 1, 0)) * (0.5 / texel)
    return lean(right, up)


def lean(right: Field, up: Field) -> tuple[Field, Field]:
    """The first two parts of (right, up, 1) made a unit vector."""
    length = np.sqrt(1 + right * right + up * up)
    return right / length, up / length


def pack(
    color: Field, normal: tuple[Field | float, Field | float], roughness: Field | float, metalness: Field | float
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """`albedo` and `detail` from an sRGB colour (3, S, S), 0 to 255. They are read-only, as caches share them."""
    albedo, detail = np.empty((*color.shape[1:], 3), np.uint8), np.empty((*color.shape[1:], 4), np.uint8)
    for i, plane in enumerate(color):
        albedo[..., i] = np.clip(plane + 0.5, 0, 255)
    for i, part in enumerate((128 + 127 * normal[0], 128 + 127 * normal[1], 255 * roughness, 255 * metalness)):
        detail[..., i] = np.clip(part + 0.5, 0, 255)
    albedo.flags.writeable = detail.flags.writeable = False
    return albedo, detail
