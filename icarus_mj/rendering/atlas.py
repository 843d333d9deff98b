"""Every texture and its mip levels, in one flat array of packed texels."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

MAX_SIDE = 1024  # larger textures are scaled down to this


class Entry(NamedTuple):
    """A face takes 2 × side² texels, and its level of side s is the s² texels from s² on."""

    offset: int
    side: int


WHITE = Entry(0, 1)


def pack(color: ArrayLike) -> NDArray[np.int32]:
    """Colours (..., 3 or 4) from 0 to 1 as one word each, the first channel in the lowest byte."""
    channels = np.asarray(color)
    words = np.zeros((*channels.shape[:-1], 4), np.uint8)
    words[..., : channels.shape[-1]] = np.clip(channels, 0.0, 1.0) * 255 + 0.5
    return words.view("<i4")[..., 0]


class Atlas:
    def __init__(self, base: NDArray[np.int32] | None = None) -> None:
        """Begins with the texels of another atlas, or with `WHITE` alone."""
        self._parts = [pack(np.ones((2, 3))) if base is None else base]
        self._entries: dict[bytes, Entry] = {}
        self._size = len(self._parts[0])

    @property
    def texels(self) -> NDArray[np.int32]:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def add(self, faces: NDArray[np.uint8]) -> Entry:
        """Adds faces (F, H, W, 3) one after another, as squares whose side is a power of two."""
        digest = hashlib.sha256(str(faces.shape).encode() + faces.tobytes()).digest()
        if digest not in self._entries:
            side = min(1 << (max(faces.shape[1:3]) - 1).bit_length(), MAX_SIDE)
            self._entries[digest] = Entry(self._size, side)
            self._parts += [_levels(face, side) for face in faces]
            self._size += len(faces) * 2 * side * side
        return self._entries[digest]


def _levels(face: NDArray[np.uint8], side: int) -> NDArray[np.int32]:
    texels = np.zeros(2 * side * side, np.int32)
    image = Image.fromarray(np.ascontiguousarray(face))
    while side:
        level = image.resize((side, side), Image.Resampling.BOX).convert("RGBX")
        texels[side * side : 2 * side * side] = np.frombuffer(level.tobytes(), "<i4")
        side //= 2
    return texels
