"""Users' own randomisation: functions that change an episode's draws before it begins."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from randomization.streams import Keys, fork

Draws = dict[str, NDArray[np.float64]]

RANDOMIZERS: dict[str, Callable[[Draws, Keys], None]] = {}


class BadDraws(ValueError):
    """Names a randomizer, and what it did wrong. Errors inside one keep their own type and traceback."""


def randomizer[Event: Callable[[Draws, Keys], None]](function: Event) -> Event:
    """Lets `randomizers` name a function of (draws, keys), which is called when n worlds are reset.

    `draws` holds their values (n, ...) of `dynamics`, `wind` and `sensors`, by config key and in absolute units, to
    be changed or replaced. `keys` (n,) are the function's own, for `randomization.streams.uniform` and `normal`.
    """
    RANDOMIZERS[function.__name__] = function
    return function


def apply_randomizers(names: Sequence[str], draws: Mapping[str, NDArray[np.float64]], keys: Keys) -> None:
    """Changes the arrays of `draws` in place."""
    for name in names:
        changed = dict(draws)
        if RANDOMIZERS[name](changed, fork(keys, f"randomizer.{name}")) is not None:
            raise BadDraws(f"{name} must change the draws that it is given, and return nothing")
        for key, values in changed.items():
            if key not in draws:
                raise BadDraws(f"{name} set {key!r}, which is not one of {', '.join(draws)}")
            if np.shape(values) not in ((), draws[key].shape):
                raise BadDraws(f"{name} must give {key} the shape {draws[key].shape}, not {np.shape(values)}")
            if not np.isfinite(values).all():
                raise BadDraws(f"{name} made {key} infinite or NaN")
            draws[key][...] = values
