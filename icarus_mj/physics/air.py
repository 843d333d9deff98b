"""The wind at a point. `drawn` holds an episode's values of `WindConfig`."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import Vec, dot, minus, plus, scaled, times
from icarus_mj.vehicle.algebra import TINY, Record, Row, vec
from randomization.streams import mix, uniform_at

MAX_DRAUGHTS = 4
CELL_SPACING = 3.0  # radii; a cell lies anywhere within its own square
DRAUGHT_WIDTH, DRAUGHT_REACH = 1.5, 4.0  # half widths of the doorway, across and along the draught


@scalar
def wind_direction(drawn: Record) -> Vec:
    level = np.cos(drawn.elevation)
    return level * np.cos(drawn.heading), level * np.sin(drawn.heading), np.sin(drawn.elevation)


@scalar
def open_wind(drawn: Record, direction: Row, gust: Row) -> Vec:
    """Mean and gusts, which are the same everywhere. `gust` has unit variance."""
    return scaled(plus(direction, times(gust, (drawn.gust, drawn.gust, drawn.vertical_gust))), drawn.speed)


@scalar
def _bump(distance_squared: float) -> float:
    """1 at the centre, falling smoothly to 0 at distance 1."""
    return np.maximum(1.0 - distance_squared, 0.0) ** 2


@scalar
def cell_speed(drawn: Record, key: np.uint64, point: Row) -> float:
    """What an upright column of high wind adds. Cells are hashed from position, so they never run out."""
    side = CELL_SPACING * drawn.cell_radius
    # The grid is shifted, or its calm lines would always run along the world's axes.
    x, y = point[0] / side + uniform_at(key, 0), point[1] / side + uniform_at(key, 1)
    column, row = np.floor(x), np.floor(y)
    square = mix(mix(mix(key, 2), np.int64(column)), np.int64(row))
    play = CELL_SPACING - 2.0
    dx = (x - column) * CELL_SPACING - 1.0 - play * uniform_at(square, 0)
    dy = (y - row) * CELL_SPACING - 1.0 - play * uniform_at(square, 1)
    return drawn.cell_speed * _bump(dx * dx + dy * dy) * (uniform_at(square, 2) < drawn.cell_share)


@scalar
def draught(drawn: Record, doorway: Row, point: Row) -> Vec:
    """A jet along the normal of `doorway`: centre, unit normal and half width, which is 0 for none."""
    normal = vec(doorway, 3)
    offset = scaled(minus(point, doorway), 1.0 / (doorway[6] + TINY))
    along = dot(offset, normal)
    across = times(minus(offset, scaled(normal, along)), (1.0, 1.0, 0.5))  # doors are taller than wide
    shape = _bump(dot(across, across) / DRAUGHT_WIDTH**2) * _bump((along / DRAUGHT_REACH) ** 2)
    return scaled(normal, drawn.draught_speed * shape * (doorway[6] > 0.0))
