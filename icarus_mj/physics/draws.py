"""Dealing each new episode its dynamics, wind and sensors, as a row with a number for each rule."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.errors import InputError
from icarus_mj.physics.config import GROUPS
from icarus_mj.physics.world import AFTER_WIND, DRAWS, FIRST_WIND, WORLD, columns
from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.plant import nominal_values
from randomization.config import Group
from randomization.events import RANDOMIZERS, BadDraws, Draws, apply_randomizers
from randomization.grammar import RULE, draw_rows, make_rules
from randomization.streams import Keys
from randomization.wind import MAX_WIND_M_S, benchmark_wind


def _place(group: str, kind: np.dtype, offset: int) -> int | slice:
    first = columns(group).start - DRAWS.start + offset // 8
    return slice(first, first + kind.shape[0]) if kind.shape else first


_PLACES = {
    f"{group}.{name}": _place(group, *field[:2])
    for group in GROUPS
    for name, field in (WORLD[group].fields or {}).items()
}
_WIND = slice(FIRST_WIND, AFTER_WIND)


def by_key(rows: NDArray[np.float64]) -> Draws:
    """Views (n, ...) of each quantity, by config key."""
    return {key: rows[:, place] for key, place in _PLACES.items()}


class Dealer:
    """Remembers each world's first episode, from whose key its start-up draws come."""

    def __init__(self, airframe: Airframe, dt_s: float, num_worlds: int) -> None:
        self._nominal, self._dt_s = nominal_values(airframe), dt_s
        self._benchmark_rules = make_rules(benchmark_wind(), {}, dt_s)
        self.started, self.first_keys = np.zeros(num_worlds, bool), np.zeros(num_worlds, np.uint64)

    def configure(self, groups: Mapping[str, Group], randomizers: Sequence[str]) -> None:
        for name in set(randomizers) - RANDOMIZERS.keys():
            known = ", ".join(RANDOMIZERS) or "none"
            raise InputError(f"randomizers: no imported @randomizer is named {name!r}; there are: {known}")
        rules = []
        for name, group in groups.items():
            try:
                rules.append(make_rules(group, self._nominal, self._dt_s))
            except ValueError as error:
                raise InputError(f"{name}.{error}") from None
        self.rules, self._randomizers = np.concatenate(rules, dtype=RULE), tuple(randomizers)

    def deal(self, ids: NDArray[np.int64], keys: Keys, wind_speed: ArrayLike | None) -> NDArray[np.float64]:
        """With `wind_speed`, the wind is the benchmark's, whatever the config and the randomizers say."""
        if wind_speed is not None:
            wind_speed = np.asarray(wind_speed, float)
            if not ((wind_speed >= 0) & (wind_speed <= MAX_WIND_M_S)).all():
                raise InputError(f"wind speed must be 0 to {MAX_WIND_M_S:g} m/s, not {np.unique(wind_speed)}")
        self.first_keys[ids] = first_keys = np.where(self.started[ids], self.first_keys[ids], keys)
        self.started[ids] = True
        rows, order = np.empty((len(ids), len(self.rules))), np.arange(len(ids))
        draw_rows(self.rules, rows, order, keys, first_keys)
        if self._randomizers:
            try:
                apply_randomizers(self._randomizers, by_key(rows), keys)
            except BadDraws as error:
                raise InputError(f"randomizers: {error}") from None
            rows.clip(self.rules["low"], self.rules["high"], out=rows)  # as a normal's tails are
        if wind_speed is not None:
            draw_rows(self._benchmark_rules, rows[:, _WIND], order, keys, first_keys)
            rows[:, _PLACES["wind.speed"]] = wind_speed
        return rows
