"""The one error for bad input, and how commands report it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the file, key or line."""


@contextmanager
def blamed(source: object) -> Iterator[None]:
    """Names where the bad input of the block came from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def require_file(path: Path, most_bytes: int, what: str) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > most_bytes:
        limit = f"{most_bytes >> 30} GiB" if most_bytes >> 30 else f"{most_bytes >> 20} MiB"
        raise InputError(f"{path}: {what} may hold at most {limit}")


def require_format(source: object, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(f"{source}: it has format {found}, and this release reads {newest}; upgrade icarus-mj")


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Wraps a command's `main`: bad input ends it with one line and status 2, not a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        print("error:", " ".join(str(error).split()), file=sys.stderr)
        raise SystemExit(2) from None
