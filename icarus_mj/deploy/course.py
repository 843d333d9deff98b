"""Where the runner is to fly: to a goal, or through gates."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from icarus_mj.deploy.motion import Vector, flipped, to_euler, yawed
from icarus_mj.errors import InputError
from icarus_mj.sheets import read_rows

GATE_COLUMNS = ("north", "east", "down", "normal_north", "normal_east", "normal_down")


class Goal:
    """A point in the world, or if `relative`, forward, left and up from where the flight begins."""

    name = "goal"

    def __init__(self, point: ArrayLike, radius_m: float, relative: bool) -> None:
        self._point, self._radius_m, self._relative = np.array(point, float), radius_m, relative
        self.needs = ("position", "attitude") if relative else ("position",)

    def begin(self, state: dict[str, Vector]) -> None:
        if self._relative:
            self._point = state["position"] + yawed(self._point, to_euler(state["attitude"])[2])

    def finished(self, position: Vector) -> bool:
        return math.dist(position, self._point) <= self._radius_m

    def ahead(self) -> Vector:
        return self._point


class Gates:
    """Rows of centre and normal. A gate is passed by crossing its plane forwards within `radius_m` of its centre.

    As in training, the policy is told of `count` gates, and imagined ones follow the last, `run_out_m` apart.
    """

    name, needs = "gates", ("position",)

    def __init__(self, gates: Vector, radius_m: float, count: int, run_out_m: float) -> None:
        beyond = np.tile(gates[-1], (count, 1))
        beyond[:, :3] += run_out_m * np.arange(1, count + 1)[:, None] * beyond[:, 3:]
        self._gates, self._radius_m, self._count, self._next = np.vstack([gates, beyond]), radius_m, count, 0

    def begin(self, state: dict[str, Vector]) -> None:
        self._last = state["position"]

    def finished(self, position: Vector) -> bool:
        centre, normal = np.split(self._gates[self._next], 2)
        before, after = (self._last - centre) @ normal, (position - centre) @ normal
        if before < 0 <= after:
            crossing = self._last + (position - self._last) * before / (before - after)
            self._next += math.dist(crossing, centre) <= self._radius_m
        self._last = position
        return self._next == len(self._gates) - self._count

    def ahead(self) -> Vector:
        return self._gates[self._next : self._next + self._count]


def read_gates(path: Path) -> Vector:
    """(G, 6) in our axes, from a CSV file in the vehicle's local NED frame."""
    rows, gates = list(read_rows(path)), []
    header = [cell.strip("# ").lower() for _, cells in rows[:1] for cell in cells]  # NumPy writes it as a comment
    if len(rows) < 2 or not set(GATE_COLUMNS) <= set(header):
        raise InputError(f"{path}: expected a header with {','.join(GATE_COLUMNS)}, then a row for each gate")
    for number, cells in rows[1:]:
        if cells[0].startswith("#"):  # a gate that was left out, or one named "#1"
            raise InputError(f"{path}, line {number}: a row cannot begin with #; delete the row, or the #")
        try:
            named = dict(zip(header, cells, strict=True))
            centre, normal = flipped(np.reshape([float(named[name]) for name in GATE_COLUMNS], (2, 3)))
        except ValueError:
            raise InputError(f"{path}, line {number}: expected a number under each heading") from None
        if not (np.isfinite(centre).all() and 0 < (length := math.hypot(*normal)) < math.inf):
            raise InputError(f"{path}, line {number}: the numbers must be finite, and the normal not zero")
        gates.append([*centre, *normal / length])
    return np.array(gates)


def write_gates(path: Path, gates: Vector) -> None:
    rows = flipped(gates.reshape(-1, 2, 3)).reshape(-1, 6)
    np.savetxt(path, rows, "%.6f", ",", header=",".join(GATE_COLUMNS), comments="")
