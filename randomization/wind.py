"""What varies in the air: a mean wind and gusts around it."""

import math
from dataclasses import dataclass

from randomization.grammar import Draw, Group, quantity

# The benchmark's gusts: deviation on each horizontal axis over mean speed, and the vertical's share of that.
GUST = 0.3
VERTICAL_GUST = 0.5
GUST_TIME_S = 1.0
MAX_SPEED_M_S = 50.0


@dataclass
class WindConfig(Group):
    speed: Draw = quantity(Draw([0.0, 6.0]), high=MAX_SPEED_M_S, nominal=0.0)  # m/s, of the mean wind
