"""Finding users' image files, and decoding the floating-point ones."""

import os
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray

MAX_PIXELS = 8192 * 8192


def find(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files below a folder, sorted, without hidden ones and macOS's archive leftovers. Links are followed once."""
    if not folder.is_dir():
        raise ValueError(f"{folder}: no such folder")
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        found += [Path(parent, name) for name in names if name[0] != "." and name.lower().endswith(suffixes)]
    return sorted(found)


def check_size(file: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"{file}: {width}×{height} is more pixels than 8192×8192; use a smaller version")


def read_floats(file: Path, grey: bool = False) -> NDArray[np.float32]:
    """The linear planes (3, H, W) of a Radiance or OpenEXR image."""
    # Named as one still image, or ffmpeg would guess a container and expand a % in the name.
    still = ["-f", "image2", "-pattern_type", "none"]
    layout, order = ("grayf32le", [0, 0, 0]) if grey else ("gbrpf32le", [2, 0, 1])
    frames = imageio_ffmpeg.read_frames(
        str(file.absolute()), layout, input_params=still, bits_per_pixel=32 if grey else 96
    )
    try:
        with closing(frames):
            header = next(frames)
            width, height = header["size"]
            check_size(file, width, height)
            data = next(frames)
    except (OSError, RuntimeError, StopIteration) as error:
        raise ValueError(f"{file}: damaged, or not a {file.suffix.lower()} image") from error
    if header["pix_fmt"].startswith("gray") and not grey:
        return read_floats(file, grey=True)  # ffmpeg's conversion to colour stretches grey as if it were video
    planes = np.frombuffer(data, "<f4").reshape(-1, height, width)[order]
    # ffmpeg fills the missing rows of an .exr with zeros and reports nothing.
    if file.suffix.lower() == ".exr" and planes[:, 0].all() and not planes[:, -1].any():
        raise ValueError(f"{file}: seems cut short, as its last rows are empty")
    if not np.isfinite(planes).all():
        raise ValueError(f"{file}: has values that are not finite")
    return planes
