"""The one way to say how a quantity varies, and the sampler that follows it.

A group of quantities (dynamics, wind, sensors) is a dataclass whose fields are made by `quantity`.
Its current values for every world lie in a record array that kernels read: a `Sampler`'s, or the fleet's own.
"""

import dataclasses
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from randomization.streams import Keys, mix, normal_at, uniform_at

DISTRIBUTIONS = ("uniform", "log_uniform", "normal", "choice")
UNIFORM, LOG_UNIFORM, NORMAL, CHOICE = range(4)
MOMENTS = ("startup", "reset", "interval")
STARTUP, RESET, INTERVAL = range(3)
MAX_CHOICES = 16


@dataclass
class Draw:
    """How one quantity is drawn. A single value fixes it, whatever the distribution."""

    values: list[float] = field(default_factory=list)  # [low, high], [mean, deviation] or the choices
    dist: str = field(default="uniform", metadata={"choices": DISTRIBUTIONS})
    relative: bool = False  # values multiply the nominal value
    when: str = field(default="reset", metadata={"choices": MOMENTS})
    every_s: float = field(default=1.0, metadata={"above": 0})  # for when=interval

    def check(self) -> None:
        most = MAX_CHOICES if self.dist == "choice" else 2
        if not 1 <= len(self.values) <= most:
            raise ValueError(f"values must hold 1 to {most} numbers for {self.dist}, not {len(self.values)}")
        if len(self.values) == 1 or self.dist == "choice":
            return
        first, second = self.values
        if self.dist == "normal" and second < 0:
            raise ValueError(f"values must be [mean, deviation], with no negative deviation: {self.values}")
        if self.dist != "normal" and first > second:
            raise ValueError(f"values must be [low, high] in that order, not {self.values}")
        if self.dist == "log_uniform" and first <= 0:
            raise ValueError(f"values must be above 0 for log_uniform, not {self.values}")


def quantity(
    default: Draw,
    size: int = 1,
    low: float = 0.0,
    high: float = math.inf,
    nominal: float | None = None,
    follows_strength: bool = True,
) -> Any:
    """A field of `size` numbers, drawn independently, that physics confines to [low, high].

    Without `nominal`, the nominal value is the airframe's.
    """
    return field(
        default_factory=lambda: dataclasses.replace(default, values=list(default.values)),
        metadata={"size": size, "low": low, "high": high, "nominal": nominal, "follows": follows_strength},
    )


@dataclass
class Group:
    """Quantities that share a strength: 0 gives nominal values, 1 the draws as written."""

    strength: float = field(default=1.0, metadata={"min": 0})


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

    def reset(self, rules: NDArray[np.void], ids: NDArray[np.int64], keys: Keys, first_keys: Keys) -> None:
        """Draws for the new episodes of worlds `ids`; start-up draws from each one's first episode's key."""
        draw_rows(rules, self.table, ids, keys, first_keys)


@njit(cache=True, fastmath=False)  # or it would take after whichever kernel called it first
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
    """As `Sampler.reset`, into any table with a column for each rule."""
    for i in range(len(ids)):
        for k in range(len(rules)):
            table[ids[i], k] = _sample(rules[k], first_keys[i] if rules[k].when == STARTUP else keys[i], 0)


@njit(cache=True)
def redraw(rule: Any, value: float, key: np.uint64, steps: int) -> float:
    """A number's `value` after `steps` steps of its episode: drawn again if that is due, which it is not at step 0."""
    if rule.when == INTERVAL and steps > 0 and steps % rule.period == 0:
        return _sample(rule, key, steps // rule.period)
    return value
