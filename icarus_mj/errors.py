"""The one error for bad input, and how commands report it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the file, key or line."""


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Wraps a command's `main`: bad input ends it with one line and status 2, not a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        print("error:", " ".join(str(error).split()), file=sys.stderr)
        raise SystemExit(2) from None
