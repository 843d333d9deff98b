"""What run folders and result folders share."""

import itertools
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout

from icarus_mj.errors import InputError

LOCK = ".lock"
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


@contextmanager
def locked(folder: Path, refusal: str) -> Iterator[None]:
    """Makes the folder, and keeps other runs and suites out of it. If one is there already, raises `refusal`."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK, blocking=False).acquire()
    except Timeout:
        raise InputError(refusal) from None
    with lock:
        yield


def versions() -> dict[str, str]:
    system = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    return {**{name: metadata.version(name) for name in PACKAGES}, **system}
