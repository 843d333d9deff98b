"""Warehouses: blocks of racks whose aisles do not line up, with goods left about, under a steel roof."""

from dataclasses import dataclass

from icarus_mj.jit import kernel, stage
from icarus_mj.scalars import Array
from icarus_mj.scene.kit import (
    MAX_LAMPS,
    QUARTER,
    Level,
    Site,
    any_variant,
    between,
    box,
    chance,
    draw,
    light,
    only_seen,
    open_lane,
    panel,
    rod,
    role,
    setting,
    spread,
    stand,
)
from icarus_mj.scene.racks import BAY_M, DEPTH_M, STEEL, add_clutter, add_rack

SLAB, CLADDING, MARKING, WALL, LAMP, DOOR, SIGN = map(
    role, ("slab", "cladding", "marking", "wall", "lamp", "door", "sign")
)
STEPS_M = 0.25, 0.25, 0.3
BEYOND_M, APRON_M = 4.0, 3.0  # from the start and the goal: to the end walls, and to the nearest goods
FRAMES_M, LAMPS_M = 8.5, 8.0  # about so far apart: the roof's beams, and the lamps across the hall


@dataclass
class WarehouseLevel(Level):
    width_m: list[float] = setting(8, 40)
    height_m: float = setting(3, 8)  # of the bounds. The racks and the roof are higher.
    aisle_m: list[float] = setting(0.5, 10)
    crosswise: float = setting(0, 1)  # the share of blocks that are one row of racks across the way
    stocked: list[float] = setting(0, 1)  # the share of places on the racks that are taken
    clutter: int = setting(0, 1000)


@kernel
def draft_warehouse(sites: Array, geoms: Array, levels: Array) -> bool:
    state, level = sites[0], levels[0]
    site = state, geoms
    length, side, pitch = level.length_m, between(site, level.width_m) / 2, draw(site, 1.4, 1.8)
    shelves, stocked = int((level.height_m - 0.5) / pitch) + 1, between(site, level.stocked)
    roof = (shelves + 1) * pitch + draw(site, 0.6, 1.4)
    open_lane(site, length, side, level.height_m, STEPS_M, (1.2, 2.2))
    state.bounds[0, 1], state.bounds[1, 1] = -side - 0.2, side + 0.2  # the walls come first

    x, last = APRON_M + draw(site, 0.0, 1.5), length - APRON_M
    while x + DEPTH_M < last:
        aisle, bays = between(site, level.aisle_m), min(int(draw(site, 2.0, 4.0)), int((last - x) / BAY_M))
        if bays < 1 or chance(site, level.crosswise):
            _add_row_across(site, x + DEPTH_M / 2, aisle, shelves, pitch, stocked)
            x += DEPTH_M
        else:
            _add_block(site, x + bays * BAY_M / 2, bays, aisle, shelves, pitch, stocked)
            x += bays * BAY_M
        x += aisle + draw(site, 0.8, 1.8)
    stand(site, (0.0, 0.0, 0.0), 0.0)
    racks = min(state.count, len(geoms))
    for _ in range(level.clutter):
        for _ in range(8):
            x, y = draw(site, APRON_M, last), spread(site, side - 0.8)
            if not _under_a_shelf(site, racks, x, y):
                add_clutter(site, x, y)
                break
    _add_frames(site, length, roof)
    state.obstacles = state.count
    add_hall(site, length / 2, 0.0, length / 2 + BEYOND_M, side, roof)
    return True


@stage
def _add_block(site: Site, x: float, bays: int, aisle: float, shelves: int, pitch: float, stocked: float) -> None:
    side = site[0].lane[0]
    y = DEPTH_M / 2 + 0.3 - side + draw(site, 0.0, aisle)
    while y < side - DEPTH_M / 2 - 0.3:
        stand(site, (x, y, 0.0), 0.0)
        _add_marked_rack(site, bays, shelves, pitch, stocked)
        y += DEPTH_M + aisle


@stage
def _add_row_across(site: Site, x: float, gap: float, shelves: int, pitch: float, stocked: float) -> None:
    """Racks of a bay or two, so that a way past is always in sight."""
    side = site[0].lane[0]
    y = 0.3 - side + draw(site, 0.0, gap)
    while y + BAY_M < side - 0.3:
        bays = 2 if y + 2 * BAY_M < side - 0.3 and chance(site, 0.3) else 1
        stand(site, (x, y + bays * BAY_M / 2, 0.0), QUARTER)
        _add_marked_rack(site, bays, shelves, pitch, stocked)
        y += bays * BAY_M + gap


@stage
def _add_marked_rack(site: Site, bays: int, shelves: int, pitch: float, stocked: float) -> None:
    add_rack(site, bays, shelves, pitch, stocked)
    for sign in (-1.0, 1.0):
        box(site, MARKING, (0.0, sign * (DEPTH_M / 2 + 0.3), 0.0), (bays * BAY_M / 2 + 0.2, 0.05, 0.003), 0.0)
        only_seen(site)


@stage
def _under_a_shelf(site: Site, racks: int, x: float, y: float) -> bool:
    for g in range(racks):
        shelf = site[1][g]
        if shelf.look == STEEL:
            dx, dy = x - shelf.pos[0], y - shelf.pos[1]
            along, across = dx * shelf.rot[0, 0] + dy * shelf.rot[1, 0], dx * shelf.rot[0, 1] + dy * shelf.rot[1, 1]
            if abs(along) < shelf.half[0] + 0.7 and abs(across) < shelf.half[1] + 0.7:
                return True
    return False


@stage
def _add_frames(site: Site, length: float, roof: float) -> None:
    """Roof beams on columns, and lamps hanging between them."""
    side, span = site[0].lane[0], length + 2 * BEYOND_M
    frames, middle = int(span / FRAMES_M + 0.5), spread(site, side / 3)
    across = min(int(2 * side / LAMPS_M + 0.5), MAX_LAMPS // frames)
    for k in range(frames):
        x = span * k / frames - BEYOND_M
        box(site, STEEL + 1, (x, 0.0, roof - 0.45), (0.1, side, 0.28), 0.0)
        for y in (0.1 - side, middle, side - 0.1):
            if y != middle or APRON_M < x < length - APRON_M:
                box(site, STEEL + 1, (x, y, roof / 2), (0.14, 0.14, roof / 2), 0.0)
        for j in range(across):
            u, v = x + span / frames / 2, side * ((2 * j + 1) / across - 1)
            rod(site, LAMP, (u, v, roof - 0.5), (u, v, roof - 0.46), 0.3)
            only_seen(site)
            light(site, (u, v, roof - 0.58))
    for j in range(int(side)):
        box(
            site,
            STEEL + 2,
            (length / 2, side * ((2 * j + 1) / int(side) - 1), roof - 0.09),
            (span / 2, 0.04, 0.09),
            0.0,
        )


@stage
def add_hall(site: Site, middle_x: float, middle_y: float, reach: float, side: float, roof: float) -> None:
    """Floor, roof and walls, which lie `reach` from the middle along x and `side` along y."""
    plinth = draw(site, 1.0, 2.6)
    stand(site, (middle_x, middle_y, 0.0), 0.0)
    box(site, SLAB, (0.0, 0.0, -0.1), (reach + 0.2, side + 0.2, 0.1), 0.0)
    box(site, CLADDING + 1, (0.0, 0.0, roof + 0.1), (reach + 0.2, side + 0.2, 0.1), 0.0)
    for k in range(4):
        half, away = (reach, side) if k % 2 == 0 else (side, reach)
        stand(site, (middle_x, middle_y, 0.0), k * QUARTER)
        panel(site, WALL, (0.0, away + 0.1, plinth / 2), (half + 0.2, plinth / 2, 0.1), 0.0)
        upper = (roof - plinth) / 2
        panel(site, CLADDING, (0.0, away + 0.1, plinth + upper), (half + 0.2, upper, 0.1), 0.0)
        bays = int(half / 2.5)
        for bay in range(bays):
            x, choice = half * ((2 * bay + 1) / bays - 1), draw(site, 0.0, 1.0)
            if choice < 0.5 * (k % 2):  # a loading door
                panel(site, CLADDING + 2, (x, away, 1.8), (1.5, 1.8, 0.024), 0.0)
            elif choice < 0.2 + 0.5 * (k % 2):
                panel(site, any_variant(site, DOOR), (x, away, 1.04), (0.48, 1.04, 0.024), 0.0)
            elif choice > 0.7:
                panel(site, any_variant(site, SIGN), (x, away, 2.2), (0.45, 0.45, 0.01), 0.0)
            else:
                continue
            only_seen(site)
