"""What run folders and result folders share."""

import itertools
import platform
import time
from importlib import metadata
from pathlib import Path

PACKAGES = ("icarus-mj", "mujoco", "torch", "numba", "numpy", "gymnasium")


def new_folder(parent: Path, suffix: str = "") -> Path:
    """Makes a folder named after the time, which no other process can also get."""
    stem = time.strftime("%Y%m%d-%H%M%S") + suffix
    parent.mkdir(parents=True, exist_ok=True)
    for attempt in itertools.count(1):
        folder = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def versions() -> dict[str, str]:
    system = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    return {**{name: metadata.version(name) for name in PACKAGES}, **system}
