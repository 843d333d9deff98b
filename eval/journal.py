"""Finished episodes, kept on disk as they end, so that neither an interruption nor their number costs anything."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from eval.metrics import COMMON, RACING
from icarus_mj.errors import require_format
from icarus_mj.tasks.endings import Outcome

FORMAT = 2  # of all that a suite writes
Record = dict[str, Any]  # "row", "outcome", "draws", "trace" and the metrics
FIGURES = np.dtype([("outcome", "i1"), *((name, "f4") for name in COMMON + RACING)])


class Journal:
    """A line of JSON for each of `total` rows, in any order, after one that holds the schedule's digest.

    Only `figures`, in which what was not measured is NaN, and each line's place stay in memory.
    """

    def __init__(self, path: Path, digest: str, total: int) -> None:
        self.figures, self._places = np.zeros(total, FIGURES), np.zeros(total, np.int64)
        self._file = path.open("a+b")
        self._file.seek(0)
        self._end = len(self._file.readline()) if digest_in(path) == digest else 0
        for line in self._file if self._end else ():
            try:
                self._index(json.loads(line if line.endswith(b"\n") else b""), len(line))
            except ValueError, LookupError, TypeError:  # cut off by a crash; from there on they are flown again
                break
        self._file.truncate(self._end)
        if not self._end:
            self._end = self._file.write(json.dumps({"format": FORMAT, "digest": digest}).encode() + b"\n")
            self._file.flush()

    @property
    def done(self) -> np.ndarray:
        return self._places > 0

    def add(self, record: Record) -> None:
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        self._file.write(line)
        self._file.flush()
        self._index(record, len(line))

    def __getitem__(self, row: int) -> Record:
        self._file.seek(self._places[row])
        return json.loads(self._file.readline())

    def close(self) -> None:
        self._file.close()

    def _index(self, record: Record, length: int) -> None:
        figures = Outcome[record["outcome"]], *(record.get(name, np.nan) for name in COMMON + RACING)
        self.figures[record["row"]], self._places[record["row"]] = figures, self._end
        self._end += length


def digest_in(path: Path) -> str | None:
    """Of the schedule that a journal or a summary belongs to. It refuses a later release's."""
    try:
        with path.open("rb") as file:
            header = json.loads(file.readline() if path.suffix == ".jsonl" else file.read())
        digest, found = header["digest"], int(header.get("format", FORMAT))
    except OSError, ValueError, LookupError, TypeError:
        return None
    require_format(path, found, FORMAT)
    return digest
