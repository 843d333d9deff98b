"""The small text files that the runner reads."""

import codecs
from pathlib import Path

from icarus_mj.errors import InputError

MAX_BYTES = 1 << 20


def read_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: it may hold at most {MAX_BYTES >> 20} MiB")
    data = path.read_bytes()
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as Windows PowerShell writes
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
