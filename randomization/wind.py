"""What varies in the air: a mean wind, gusts around it, cells of high wind and draughts in doorways."""

# ruff: noqa: RUF009  (`quantity` returns a dataclass field)

import math
from dataclasses import dataclass

from randomization.config import Draw, Group, quantity

MAX_WIND_M_S = 50.0


def _usually(value: float, low: float = 0.0, high: float = math.inf) -> Draw:
    return quantity(Draw([value]), low=low, high=high, nominal=value)


@dataclass
class WindConfig(Group):
    speed: Draw = quantity(Draw([0.0, 6.0]), high=MAX_WIND_M_S, nominal=0.0)  # m/s, of the mean wind
    # rad from +x, that the wind blows towards. Strength leaves it alone: weak wind comes from all sides.
    heading: Draw = quantity(Draw([-math.pi, math.pi]), low=-math.inf, nominal=0.0, follows_strength=False)
    elevation: Draw = quantity(Draw([-0.1, 0.1]), low=-math.pi / 2, high=math.pi / 2, nominal=0.0)  # rad
    gust: Draw = _usually(0.3, high=2)  # deviation on each horizontal axis, over the mean speed
    vertical_gust: Draw = _usually(0.15, high=2)
    gust_time: Draw = _usually(1.0, low=1e-3)  # s
    cell_speed: Draw = quantity(Draw([0.0, 1.5]), high=MAX_WIND_M_S, nominal=0.0)  # m/s more, at the centre
    cell_radius: Draw = _usually(2.0, low=0.1)  # m
    cell_share: Draw = _usually(0.3, high=1)  # of the squares, three radii wide, that hold a cell
    draught_speed: Draw = quantity(Draw([0.0, 1.5]), high=MAX_WIND_M_S, nominal=0.0)  # m/s, in the doorway


def benchmark_wind() -> WindConfig:
    """The benchmark's wind but for its speed: level, the same everywhere, and with the nominal gusts."""
    return WindConfig(strength=0.0)
