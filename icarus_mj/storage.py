"""Files that are either whole or absent, and that run no code when they are read."""

import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icarus_mj.errors import InputError, require_format

FORMAT = 1  # of policy files and checkpoints
DRAFT = re.compile(r"\..+\.\d+\.\w+")  # the names that `atomic` gives, which a killed process leaves behind


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a full disk's error names no file
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Atomically, and ending in a new line."""
    with atomic(path) as draft:
        draft.write_text(text.removesuffix("\n") + "\n", encoding="utf-8", errors="backslashreplace", newline="")


def save(content: dict[str, Any], path: Path) -> None:
    """`content` holds tensors and plain data only."""
    import torch  # it takes seconds, which writing a map should not wait for

    buffer = io.BytesIO()  # torch reports a full disk as an internal error; Python says what it is
    torch.save({"format": FORMAT, **content}, buffer)
    with atomic(path) as draft:
        draft.write_bytes(buffer.getbuffer())


def load(path: Path) -> dict[str, Any]:
    import torch

    if not path.is_file():
        raise InputError(f"{path}: no such file")
    data = path.read_bytes()  # once, since a run may replace it meanwhile
    try:
        content = torch.load(_checked(data), map_location="cpu", weights_only=True)
    except Exception:  # the errors of zipfile, zlib, pickle and torch share no narrower base
        content = None
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{path}: damaged, or not a policy or checkpoint of icarus-mj")
    require_format(path, content["format"], FORMAT)
    return content


def _checked(data: bytes) -> io.BytesIO:
    """The archive, written anew. zipfile checks each part's checksum, which torch does not."""
    whole = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(whole, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, archive.read(name))
    whole.seek(0)
    return whole
