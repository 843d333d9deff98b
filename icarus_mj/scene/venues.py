"""What surrounds a race track: a hall, or a field among woods. All of it keeps off the track."""

import math

from icarus_mj.jit import kernel, stage
from icarus_mj.scalars import Array
from icarus_mj.scene.kit import (
    QUARTER,
    Site,
    any_variant,
    box,
    chance,
    draw,
    light,
    only_seen,
    panel,
    plane,
    rod,
    role,
    stand,
)
from icarus_mj.scene.outdoors import ring_with_woods
from icarus_mj.scene.scene import BOUNDS_MARGIN_M
from icarus_mj.scene.tracks import HALL
from icarus_mj.scene.warehouse import add_hall

FIELD, STEEL, LAMP, CRATE, BOARD = map(role, ("field", "steel", "lamp", "crate", "any"))
LAMPS_M, MOST_LAMPS = 9.0, 20  # about so far apart, unless that takes more
GOODS_M = 1.6  # the strip along a hall's walls, or outside a field's bounds, where things are left
WOODS_M = 25.0, 60.0  # beyond the bounds


@kernel
def add_venue(sites: Array, geoms: Array, venue: int) -> None:
    site, (low, high) = (sites[0], geoms), (sites[0].bounds[0], sites[0].bounds[1])
    x, y, reach, side = (low[0] + high[0]) / 2, (low[1] + high[1]) / 2, (high[0] - low[0]) / 2, (high[1] - low[1]) / 2
    if venue == HALL:  # its walls and roof come before the bounds
        reach, side, roof = reach - 0.2, side - 0.2, high[2] - draw(site, 0.2, BOUNDS_MARGIN_M - 2.5)
        add_hall(site, x, y, reach, side, roof)
        stand(site, (x, y, 0.0), 0.0)
        _add_roof(site, reach, side, roof)
        _leave_goods(site, x, y, reach - GOODS_M / 2, side - GOODS_M / 2)
    else:
        away = draw(site, WOODS_M[0], WOODS_M[1])
        stand(site, (x, y, 0.0), 0.0)
        plane(site, FIELD, 2 * (max(reach, side) + away))
        _leave_goods(site, x, y, reach + GOODS_M, side + GOODS_M)
        stand(site, (x - reach, y, 0.0), 0.0)
        # The ring is rounded, so it needs more room for a wide field.
        ring_with_woods(site, 2 * reach, away + 0.3 * reach, away + 1.3 * side, draw(site, 10.0, 18.0))


@stage
def _add_roof(site: Site, reach: float, side: float, roof: float) -> None:
    """Beams on columns by the walls, with lamps between them."""
    apart = max(LAMPS_M, math.sqrt(4 * reach * side / MOST_LAMPS), 2 * max(reach, side) / MOST_LAMPS)
    bays, across = max(int(2 * reach / apart + 0.5), 1), max(int(2 * side / apart + 0.5), 1)
    for k in range(bays):
        x = reach * (2 * k / bays - 1)
        box(site, STEEL + 1, (x, 0.0, roof - 0.28), (0.1, side, 0.28), 0.0)
        for y in (0.1 - side, side - 0.1):
            box(site, STEEL + 1, (x, y, roof / 2), (0.14, 0.14, roof / 2), 0.0)
        for j in range(across):
            u, v = x + reach / bays, side * ((2 * j + 1) / across - 1)
            rod(site, LAMP, (u, v, roof - 0.3), (u, v, roof - 0.26), 0.35)
            only_seen(site)
            light(site, (u, v, roof - 0.38))


@stage
def _leave_goods(site: Site, x: float, y: float, reach: float, side: float) -> None:
    """Crates and hoardings round a rectangle, so that not everything upright and coloured is a gate."""
    share = draw(site, 0.0, 0.5)
    for k in range(4):
        half, away = (reach, side) if k % 2 == 0 else (side, reach)
        stand(site, (x, y, 0.0), k * QUARTER)
        places = min(int(half / 2), 16)
        for place in range(places):
            along, high = half * ((2 * place + 1) / places - 1), draw(site, 0.3, 0.6)
            if chance(site, share / 2):
                box(site, any_variant(site, CRATE), (along, away, high), (0.5, 0.45, high), draw(site, -0.3, 0.3))
            elif chance(site, share / 2):
                panel(site, any_variant(site, BOARD), (along, away, high), (1.5, high, 0.03), 0.0)
