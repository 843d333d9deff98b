"""What is kept of a flight."""

import csv
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from icarus_mj.deploy.motion import Vector
from icarus_mj.errors import InputError

LOGGED = {"position": "xyz", "attitude": "wxyz", "velocity": "xyz", "rates": "xyz", "accelerometer": "xyz"}


class Recorder:
    """Writes each step to `log` and the last image to `snapshot`, and tells `say` of one action a second."""

    def __init__(
        self, actions: Sequence[str], log: Path | None, snapshot: Path | None, say: Callable[[str], None] | None
    ) -> None:
        for path in filter(None, (log, snapshot)):
            if path.exists() or not path.parent.is_dir():
                raise InputError(f"{path}: it must be a new file, in a folder that exists")
        self._actions, self._snapshot, self._say, self._second, self._image = actions, snapshot, say, -1, None
        self._log = log.open("x", newline="") if log else None
        self._write(["t", *(f"{name}_{axis}" for name, axes in LOGGED.items() for axis in axes), *actions])

    def __call__(self, time_s: float, inputs: dict[str, Any], action: Vector) -> None:
        state = (value for name, axes in LOGGED.items() for value in inputs.get(name, [math.nan] * len(axes)))
        self._write([f"{value:.5f}" for value in (time_s, *state, *action)])
        if self._say and int(time_s) > self._second:
            self._say("  ".join(f"{name} {value:+.2f}" for name, value in zip(self._actions, action, strict=True)))
        self._second, self._image = int(time_s), inputs["image"]

    def close(self) -> None:
        if self._log:
            self._log.close()
            if self._second < 0:  # nothing was flown, and the same command must work again
                Path(self._log.name).unlink()
        if self._snapshot and self._image is not None:
            from PIL import Image

            Image.fromarray(self._image).save(self._snapshot, "PNG")

    def _write(self, row: list[str]) -> None:
        if self._log:
            csv.writer(self._log).writerow(row)
