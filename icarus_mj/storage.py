"""Files that are either whole or absent, and that run no code when they are read."""

import io
import os
import pickle
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from icarus_mj.errors import InputError

FORMAT = 1  # of policy files and checkpoints


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(content: dict[str, Any], path: Path) -> None:
    """`content` holds tensors and plain data only."""
    buffer = io.BytesIO()  # torch reports a full disk as an internal error; Python says what it is
    torch.save({"format": FORMAT, **content}, buffer)
    with atomic(path) as draft:
        draft.write_bytes(buffer.getbuffer())


def load(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with zipfile.ZipFile(path) as archive:  # torch does not check the checksums
            content = None if archive.testzip() else torch.load(path, map_location="cpu", weights_only=True)
    except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError):
        content = None
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{path}: damaged, or not a policy or checkpoint of icarus-mj")
    if content["format"] > FORMAT:
        raise InputError(
            f"{path}: it has format {content['format']}, and this release reads {FORMAT}; upgrade icarus-mj"
        )
    return content
