"""A real flight, from a CSV file with a header. SI units; z is up, and the ground is at z = 0."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.sheets import read_rows

Array = NDArray[np.float64]
DT_S = 0.01  # every log is resampled to this
MAX_GAP_S = 0.1  # a longer gap between rows is not bridged
MAX_DURATION_S = 4 * 3600

# Each column, and the other headers that it goes by: those of NanoBench, and the usual ones.
COLUMNS = {
    "t": ("time",),
    **{axis: (f"p{axis}",) for axis in "xyz"},
    **{f"q{axis}": () for axis in "wxyz"},
    **{f"v{axis}": () for axis in "xyz"},
    **{f"m{number}": (f"motor_motor_m{number}",) for number in range(1, 5)},
    "voltage": ("pwr_pm_vbat", "vbat"),
}
OPTIONAL = ("voltage",)


@dataclass
class FlightLog:
    """Samples `DT_S` apart."""

    pos: Array  # (T, 3)
    quat: Array  # (T, 4), wxyz
    vel_w: Array  # (T, 3)
    throttle: Array  # (T, 4), 0 to 1
    voltage: Array | None  # (T,), of the battery
    measured: NDArray[np.bool_]  # (T,), false within a gap


def read_log(
    path: Path, throttle_range: tuple[float, float] = (0.0, 1.0), headers: Mapping[str, str] | None = None
) -> FlightLog:
    """`throttle_range` is what the motor columns hold at none and at full. `headers` names columns."""
    lines, table = _read_table(path, headers or {})

    def stack(names: str) -> Array:
        return np.column_stack([table[name] for name in names.split()])

    def refuse(bad: NDArray[np.bool_], reason: str) -> None:
        if bad.any():
            raise InputError(f"{path}, line {lines[bad.argmax()]}: {reason}")

    t, quat, (low, high) = table["t"] - table["t"][0], stack("qw qx qy qz"), throttle_range
    steps = np.diff(t, prepend=-DT_S)
    refuse(steps <= 0, "t must rise from row to row")
    if np.median(steps) > MAX_GAP_S or t[-1] > MAX_DURATION_S:
        raise InputError(
            f"{path}: t must be in seconds, with rows at most {MAX_GAP_S} apart and {MAX_DURATION_S} in all; "
            f"these are {np.median(steps):.3g} apart and span {t[-1]:.3g}"
        )
    refuse(np.abs(np.linalg.norm(quat, axis=1) - 1) > 0.05, "qw, qx, qy, qz is not a unit quaternion")
    motors = stack("m1 m2 m3 m4")
    refuse(motors.max(axis=1) > high, f"a motor is above {high:g}; give --throttle-range, such as 0 65535")
    if "voltage" in table:
        refuse(table["voltage"] <= 0, "the voltage must be above 0")

    # q and −q are one attitude, and blending across a change of sign would pass through zero.
    quat[1:] *= np.cumprod(np.copysign(1.0, (quat[1:] * quat[:-1]).sum(axis=1)))[:, None]
    grid = np.arange(round(t[-1] / DT_S) + 1) * DT_S

    def resample(columns: Array) -> Array:
        return np.column_stack([np.interp(grid, t, column) for column in columns.T])

    quat = resample(quat)
    return FlightLog(
        pos=resample(stack("x y z")),
        quat=quat / np.linalg.norm(quat, axis=1, keepdims=True),
        vel_w=resample(stack("vx vy vz")),
        throttle=resample(np.maximum(motors - low, 0.0) / (high - low)),  # disarmed outputs lie below `low`
        voltage=np.interp(grid, t, table["voltage"]) if "voltage" in table else None,
        measured=steps[np.minimum(np.searchsorted(t, grid), len(t) - 1)] <= MAX_GAP_S,
    )


def _read_table(path: Path, headers: Mapping[str, str]) -> tuple[list[int], dict[str, Array]]:
    # Comments end at the header: below it, "#DIV/0!" is a bad value. NumPy writes the header itself as a comment.
    rows = itertools.dropwhile(lambda row: row[1][0].startswith("#") and not _is_wide(row[1]), read_rows(path))
    line, header = next(rows, (1, []))
    places = _find_columns([cell.strip("# ").lower() for cell in header], headers, f"{path}, line {line}")
    lines, numbers = [], []
    for line, row in rows:
        # A stray delimiter, such as a decimal comma, would shift every column after it.
        if len(row) < max(places.values()) + 1 or any(cell.strip() for cell in row[len(header) :]):
            raise InputError(f"{path}, line {line}: {len(row)} values under {len(header)} headers")
        numbers.append([_number(row[at], f"{path}, line {line}: {header[at]}") for at in places.values()])
        lines.append(line)
    if len(lines) < 2:
        raise InputError(f"{path}: a log needs at least two rows of numbers")
    return lines, dict(zip(places, np.array(numbers).T, strict=True))


def _is_wide(cells: list[str]) -> bool:
    return sum(map(bool, cells)) >= len(COLUMNS) - len(OPTIONAL)


def _find_columns(header: list[str], chosen: Mapping[str, str], where: str) -> dict[str, int]:
    if unknown := chosen.keys() - COLUMNS.keys():
        raise InputError(f"--column: {min(unknown)!r} is not one of {', '.join(COLUMNS)}")
    if not _is_wide(header):
        raise InputError(f"{where}: expected the header, with columns {', '.join(COLUMNS)}; start a title with #")
    places = {}
    for name, others in COLUMNS.items():
        wanted = (chosen[name].strip().lower(),) if name in chosen else (name, *others)
        found = [index for index, cell in enumerate(header) if cell in wanted]
        if len(found) == 1:
            places[name] = found[0]
        elif found or name in chosen or name not in OPTIONAL:
            count = "more than one" if found else "no"
            raise InputError(
                f"{where}: the header has {count} column {' or '.join(wanted)}; name one with --column {name}=HEADER"
            )
    return places


def _number(cell: str, where: str) -> float:
    try:
        value = float(cell)
    except ValueError:
        value = math.nan
    if not abs(value) < 1e15:
        raise InputError(f"{where} must be a plain number with a decimal point, not {cell!r}")
    return value
