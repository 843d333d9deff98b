"""Drawing a group's quantities. Every world's values lie in a record array: a `Sampler`'s, or the fleet's own."""

import dataclasses
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from randomization.config import (
    CHOICE,
    DISTRIBUTIONS,
    INTERVAL,
    LOG_UNIFORM,
    MAX_CHOICES,
    MOMENTS,
    NORMAL,
    STARTUP,
    UNIFORM,
    Draw,
    Group,
)
from randomization.streams import Keys, exact, mix, normal_at, uniform_at

# One row for each number of a group.
RULE = np.dtype(
    [
        ("label", np.int64),
        ("scale", np.float64),
        ("nominal", np.float64),
        ("dist", np.int64),
        ("when", np.int64),
        ("period", np.int64),  # steps
        ("count", np.int64),
        ("values", np.float64, MAX_CHOICES),
        ("strength", np.float64),
        ("low", np.float64),
        ("high", np.float64),
    ],
    align=True,
)


def _quantities(group: Group | type[Group]) -> list[dataclasses.Field]:
    return [entry for entry in dataclasses.fields(group) if "size" in entry.metadata]


def record_of(group: type[Group]) -> np.dtype:
    """Has a field of doubles for each quantity, in the order of the group's rules."""
    sizes = {entry.name: entry.metadata["size"] for entry in _quantities(group)}
    return np.dtype([(name, float, (size,) if size > 1 else ()) for name, size in sizes.items()], align=True)


def make_rules(group: Group, airframe: Mapping[str, ArrayLike], dt_s: float) -> NDArray[np.void]:
    """The group as a table for kernels. A `ValueError` starts with the name of an impossible field.

    `airframe` holds what relative draws multiply, where that is not the field's own nominal value.
    """
    rows = []
    for entry in _quantities(group):
        draw: Draw = getattr(group, entry.name)
        size, low, high, nominal = (entry.metadata[key] for key in ("size", "low", "high", "nominal"))
        if draw.relative and nominal == 0 and entry.name not in airframe:
            raise ValueError(f"{entry.name} is nominally 0, so it cannot be relative")
        dist = DISTRIBUTIONS.index(draw.dist) if len(draw.values) > 1 else CHOICE
        values = np.pad(np.array(draw.values, float), (0, MAX_CHOICES - len(draw.values)))
        period = max(1, round(min(draw.every_s / dt_s, 2**62)))
        strength = group.strength if entry.metadata["follows"] else 1.0
        shared = dist, MOMENTS.index(draw.when), period, len(draw.values), values, strength, low, high
        for axis, base in enumerate(np.broadcast_to(airframe.get(entry.name, nominal), size)):
            scale = base if draw.relative else 1.0
            # Only a normal's tails, and what a strength above 1 adds, are clipped without a word.
            for value in values[: 1 if dist == NORMAL else len(draw.values)] * scale:
                if not low <= value <= high:
                    raise ValueError(f"{entry.name} must stay within [{low:g}, {high:g}], not {value:g}")
            label = zlib.crc32(f"{type(group).__name__}.{entry.name}.{axis}".encode())
            rows.append((label, scale, base if nominal is None else nominal, *shared))
    return np.array(rows, RULE)


class Sampler:
    """The current values of one group's quantities, in every world."""

    def __init__(self, group: type[Group], num_worlds: int) -> None:
        self._record = record_of(group)
        self.table = np.zeros((num_worlds, self._record.itemsize // 8))

    @property
    def values(self) -> NDArray[np.void]:
        """(N,) records over the memory of `table`, with a field for each quantity."""
        return self.table.view(self._record)[:, 0]

    def reset(self, rules: NDArray[np.void], ids: NDArray[np.int64], keys: Keys) -> None:
        """Draws for the new episodes of worlds `ids`."""
        draw_rows(rules, self.table, ids, keys, keys)


@exact
def _sample(rule: Any, key: np.uint64, turn: int) -> float:
    stream = mix(key, rule.label)
    first, second = rule["values"][0], rule["values"][1]
    if rule.dist == UNIFORM:
        value = first + (second - first) * uniform_at(stream, turn)
    elif rule.dist == LOG_UNIFORM:
        value = first * (second / first) ** uniform_at(stream, turn)
    elif rule.dist == NORMAL:
        value = first + second * normal_at(stream, turn)
    else:
        value = rule["values"][int(rule["count"] * uniform_at(stream, turn))]
    value = rule.strength * value * rule.scale + (1.0 - rule.strength) * rule.nominal
    return min(max(value, rule.low), rule.high)


@njit(cache=True)
def draw_rows(rules: Any, table: Any, ids: Any, keys: Keys, first_keys: Keys) -> None:
    """Fills rows `ids` of a table with a column for each rule. Start-up draws go by a world's first episode's key."""
    for i in range(len(ids)):
        for k in range(len(rules)):
            table[ids[i], k] = _sample(rules[k], first_keys[i] if rules[k].when == STARTUP else keys[i], 0)


@exact
def redraw(rule: Any, value: float, key: np.uint64, steps: int) -> float:
    """A number's `value` after `steps` steps of its episode: drawn again if that is due, which it is not at step 0."""
    if rule.when == INTERVAL and steps > 0 and steps % rule.period == 0:
        return _sample(rule, key, steps // rule.period)
    return value
