"""The building around a corridor's spine: floors, ceilings, lamps, and walls with what is in and on them."""

import math

from icarus_mj.jit import stage
from icarus_mj.scalars import F32
from icarus_mj.scene.geoms import distance_to
from icarus_mj.scene.kit import (
    QUARTER,
    Site,
    any_variant,
    box,
    chance,
    draw,
    in_world,
    light,
    only_felt,
    only_seen,
    panel,
    rod,
    role,
    spread,
    stand,
)
from randomization.roles import VARIANTS

FLOOR, CEILING, WALL, TRIM, DOOR = map(role, ("floor", "ceiling", "wall", "trim", "door"))
SIGN, LAMP, STEEL, PIPE = map(role, ("sign", "lamp", "steel", "pipe"))
THICK_M, BEYOND_M = 0.2, 2.0  # of walls and slabs; from the start and the goal to the end walls
BAY_M, LAMPS_M = 6.0, 5.6  # a bay of wall holds at most one thing; lamps are about so far apart
DOORS, SIGNS = 0.2, 0.15  # the chance of one in a bay
SILL_M = 0.95


@stage
def leg_length(site: Site, leg: int) -> float:
    a, b = site[0].spine[leg], site[0].spine[leg + 1]
    return math.hypot(b[0] - a[0], b[1] - a[1])


@stage
def stand_in_leg(site: Site, leg: int) -> tuple[float, float, float]:
    """Faces down a leg from its beginning. Gives its length, and how far ahead of each end the left wall's is."""
    a, b, length, side = site[0].spine[leg], site[0].spine[leg + 1], leg_length(site, leg), site[0].lane[0]
    x, y = (b[0] - a[0]) / length, (b[1] - a[1]) / length
    stand(site, (a[0], a[1], 0.0), math.atan2(y, x))
    return length, side * (a[2] * x + a[3] * y), side * (b[2] * x + b[3] * y)


@stage
def hang_services(site: Site) -> None:
    """Lamps; and in some corridors beams between them, or a duct along one wall."""
    side, height, choice = site[0].lane[0], site[0].lane[2], draw(site, 0.0, 1.0)
    lamp, turn = (0.6, 0.1, 0.02) if chance(site, 0.5) else (0.55, 0.28, 0.02), QUARTER if chance(site, 0.3) else 0.0
    depth, left = draw(site, 0.08, 0.15), (1.0 if chance(site, 0.5) else -1.0) * (1 - 0.25 / side)
    for leg in range(site[0].legs):
        length, before, after = stand_in_leg(site, leg)
        count = max(int(length / LAMPS_M + 0.5), 1)
        for k in range(count):
            x = length * (k + 0.5) / count
            box(site, LAMP, (x, 0.0, height - 0.02), lamp, turn)
            only_seen(site)
            light(site, (x, 0.0, height - 0.08))
            if k and choice < 0.25:
                box(site, CEILING + 1, (length * k / count, 0.0, height - depth), (0.12, side, depth), 0.0)
        if choice > 0.7:
            first = -BEYOND_M if leg == 0 else left * before
            last = length + (BEYOND_M if leg == site[0].legs - 1 else left * after)
            y, z = left * side, height - depth - 0.04
            rod(site, STEEL, (first, y, z), (last, y, z), depth)


@stage
def enclose(site: Site, junctions: float, windows: float, plain: bool) -> None:
    side, height, legs = site[0].lane[0], site[0].lane[2], site[0].legs
    skirting = 0.0 if plain else draw(site, 0.08, 0.16) if chance(site, 0.75) else draw(site, 0.7, SILL_M - 0.05)
    for leg in range(legs):
        length, before, after = stand_in_leg(site, leg)
        first, last = -BEYOND_M if leg == 0 else 0.0, length + (BEYOND_M if leg == legs - 1 else 0.0)
        # Slabs overlap at a bend, where a millimetre between them settles which is seen.
        low, high = first - abs(before) - THICK_M, last + abs(after) + THICK_M
        _slabs(site, (low + high) / 2, 0.0, (high - low) / 2, side + THICK_M, 0.001 * (leg % 2))
        if leg == 0:
            _end_wall(site, first, -1.0, plain)
        if leg == legs - 1:
            _end_wall(site, last, 1.0, plain)
        for sign in (-1.0, 1.0):
            stand_in_leg(site, leg)
            # Walls are built as seen from inside, running to the right with the outside along y.
            x, y, _ = in_world(site, (first + before if sign > 0 else last - after, sign * side, 0.0))
            stand(site, (x, y, 0.0), site[0].frame[3] + (0.0 if sign > 0 else math.pi))
            span = last - first + sign * (after - before)
            ahead = (-before, after) if sign > 0 else (-after, before)
            # On the outside of a bend, each runs on behind the next.
            laps = THICK_M if ahead[0] > -1e-6 else 0.0, THICK_M if ahead[1] > -1e-6 else 0.0
            if plain:
                _stretch(site, any_variant(site, WALL), -laps[0], span + laps[1], 0.0, height)
            else:
                _wall(site, span, laps, skirting, junctions, windows)


@stage
def _slabs(site: Site, x: float, y: float, half_x: float, half_y: float, recess: float) -> None:
    box(site, FLOOR, (x, y, -THICK_M / 2 - recess), (half_x, half_y, THICK_M / 2), 0.0)
    box(site, CEILING, (x, y, site[0].lane[2] + THICK_M / 2 + recess), (half_x, half_y, THICK_M / 2), 0.0)


@stage
def _end_wall(site: Site, x: float, outward: float, plain: bool) -> None:
    side, up, look = site[0].lane[0], site[0].lane[2] / 2, any_variant(site, WALL) if plain else WALL
    panel(site, look, (x + outward * THICK_M / 2, 0.0, up), (side + THICK_M, up + 0.01, THICK_M / 2), QUARTER)
    if not plain and outward > 0:
        panel(site, any_variant(site, DOOR), (x, spread(site, side - 0.7), 1.04), (0.48, 1.04, 0.024), QUARTER)
        only_seen(site)


@stage
def _stretch(site: Site, look: int, first: float, last: float, bottom: float, top: float) -> None:
    half = (last - first) / 2, (top - bottom) / 2 + 0.005, THICK_M / 2  # into the slabs, which may be recessed
    panel(site, look, ((first + last) / 2, THICK_M / 2, (bottom + top) / 2), half, 0.0)


@stage
def _on_wall(site: Site, look: int, x: float, z: float, half_x: float, half_z: float, proud: float) -> None:
    panel(site, look, (x, 0.0, z), (half_x, half_z, proud), 0.0)
    only_seen(site)


@stage
def _wall(
    site: Site, span: float, laps: tuple[float, float], skirting: float, junctions: float, windows: float
) -> None:
    height, bays = site[0].lane[2], max(int(span / BAY_M + 0.5), 1)
    built, skirted = -laps[0], 0.0
    for bay in range(bays):
        choice, half = draw(site, 0.0, 1.0), draw(site, 0.8, 1.4)
        room = span / bays / 2 - half - 0.5
        x = span * (bay + 0.5) / bays + spread(site, room)
        if room < 0 or _is_taken(site, x, half):
            continue
        if choice < junctions + windows:
            _stretch(site, WALL, built, x - half, 0.0, height)
            built = x + half
        if choice < junctions:
            _on_wall(site, TRIM, (skirted + x - half) / 2, skirting / 2, (x - half - skirted) / 2, skirting / 2, 0.012)
            _side_passage(site, x, half)
            skirted = built
        elif choice < junctions + windows:
            _window(site, x, half)
        elif choice > 1 - DOORS:
            _on_wall(site, any_variant(site, DOOR), x, 1.04, 0.48, 1.04, 0.024)
        elif choice > 1 - DOORS - SIGNS:
            size = draw(site, 0.18, 0.4)
            _on_wall(site, any_variant(site, SIGN), x, draw(site, 1.45, 1.8), size, size, 0.008)
    _stretch(site, WALL, built, span + laps[1], 0.0, height)
    _on_wall(site, TRIM, (skirted + span) / 2, skirting / 2, (span - skirted) / 2, skirting / 2, 0.012)


@stage
def _is_taken(site: Site, x: float, half: float) -> bool:
    """Whether a pipe or a doorway's partition meets the wall there. An opening would lead round a partition."""
    at = in_world(site, (x, 0.0, 0.0))
    for g in range(min(site[0].obstacles, len(site[1]))):
        geom = site[1][g]
        crosses = geom.look // VARIANTS * VARIANTS in (WALL, PIPE)
        if crosses and distance_to(geom, (F32(at[0]), F32(at[1]), geom.pos[2])) < half + 0.2:
            return True
    return False


@stage
def _side_passage(site: Site, x: float, half: float) -> None:
    """A dead end."""
    depth, up = draw(site, 2.0, 3.5), site[0].lane[2] / 2 + 0.005
    middle = THICK_M + depth / 2
    _slabs(site, x, middle, half + THICK_M, depth / 2 + THICK_M, 0.002)
    for sign in (-1.0, 1.0):
        panel(site, WALL, (x + sign * (half + THICK_M / 2), middle, up - 0.005), (depth / 2, up, THICK_M / 2), QUARTER)
    panel(site, WALL, (x, depth + 1.5 * THICK_M, up - 0.005), (half + THICK_M, up, THICK_M / 2), 0.0)


@stage
def _window(site: Site, x: float, half: float) -> None:
    height = site[0].lane[2]
    head = height - 0.4
    z, tall = (SILL_M + head) / 2, (head - SILL_M) / 2
    _stretch(site, WALL, x - half, x + half, 0.0, SILL_M)
    _stretch(site, WALL, x - half, x + half, head, height)
    _stretch(site, WALL, x - half, x + half, SILL_M, head)  # the glass
    only_felt(site)
    panel(site, TRIM + 1, (x, THICK_M / 2, z), (0.03, tall, 0.024), 0.0)
    only_seen(site)
    panel(site, TRIM + 1, (x, THICK_M / 2, z + 0.4 * tall), (half, 0.025, 0.02), 0.0)
    only_seen(site)
