"""Every texture and its mip levels, in one flat array of texels.

A texel's low word is red, green, blue and how readily it stains; its high word is a `Material.detail`.
"""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

MAX_SIDE = 1024  # larger textures are scaled down to this
PLAIN = (128, 128, 255, 255)  # a detail that leaves the normal and the material's factors as they are


class Entry(NamedTuple):
    """A face's levels lie one after another, from the coarsest to the one of `side` texels a side."""

    offset: int
    side: int


def pack(color: ArrayLike) -> NDArray[np.int32]:
    """Colours (..., up to 4) from 0 to 1 as one word each, the first channel in the lowest byte."""
    channels = np.asarray(color)
    words = np.zeros((*channels.shape[:-1], 4), np.uint8)
    words[..., : channels.shape[-1]] = np.clip(channels, 0.0, 1.0) * 255 + 0.5
    return words.view("<i4")[..., 0]


class Atlas:
    def __init__(self) -> None:
        self.texels, self.size = np.zeros(1 << 24, np.uint64), 0  # untouched pages cost nothing
        self._entries: dict[bytes, Entry] = {}
        self.add(None, None)

    def share(self, color: NDArray[np.uint8] | None, detail: NDArray[np.uint8] | None) -> Entry:
        """As `add`, unless an equal texture has been shared before."""
        digest = hashlib.sha256()
        for faces in (color, detail):
            digest.update(b"none" if faces is None else str(faces.shape).encode() + faces.tobytes())
        if digest.digest() not in self._entries:
            self._entries[digest.digest()] = self.add(color, detail)
        return self._entries[digest.digest()]

    def add(self, color: NDArray[np.uint8] | None, detail: NDArray[np.uint8] | None, stains: float = 0.0) -> Entry:
        """Adds faces (F, H, W, 3) and their details (F, H, W, 4), as squares whose side is a power of two."""
        color = np.full((1, 1, 1, 3), 255, np.uint8) if color is None else color
        detail = np.array([[[PLAIN]]], np.uint8) if detail is None else detail
        side = min(1 << (max(*color.shape[1:3], *detail.shape[1:3]) - 1).bit_length(), MAX_SIDE)
        entry, faces, each = Entry(self.size, side), max(len(color), len(detail)), 4 * side * side // 3
        self.size += faces * each
        if self.size > len(self.texels):
            self.texels = np.concatenate([self.texels, np.zeros(self.size, np.uint64)])
        for face in range(faces):
            levels = self.texels[entry.offset + face * each :][:each].view(np.uint32).reshape(each, 2)
            _fill(levels[:, 0], Image.fromarray(color[face % len(color)]).convert("RGBX"), side)
            _fill(levels[:, 1], Image.fromarray(np.ascontiguousarray(detail[face % len(detail)]), "CMYK"), side)
            levels[:, 0] = levels[:, 0] & 0xFFFFFF | round(255 * stains) << 24
        return entry


def _fill(words: NDArray[np.uint32], image: Image.Image, side: int) -> None:
    """Four plain channels: an alpha channel would weigh the others."""
    image = image.resize((side, side), Image.Resampling.BOX)
    while side:
        words[side * side // 3 :][: side * side] = np.frombuffer(image.tobytes(), "<u4")
        image, side = image.reduce(2), side // 2
