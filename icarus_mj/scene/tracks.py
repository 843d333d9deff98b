"""Race tracks: where the gates stand, and which way they face."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from icarus_mj.jit import kernel, stage
from icarus_mj.scalars import Array
from icarus_mj.scene.gates import FRAME, STEEL, STRIPE, add_markings, add_round_frame, add_square_frame, add_stand
from icarus_mj.scene.kit import Settings, Site, any_variant, between, chance, draw, plane, role, setting, spread, stand
from icarus_mj.scene.scene import BOUNDS_MARGIN_M, MAX_GATES
from randomization.streams import mix

SHAPES, VENUES = ("straight", "slalom", "random", "loop"), ("bare", "hall", "outdoors")
STRAIGHT, SLALOM, RANDOM, LOOP = range(4)
BARE_FLOOR, HALL, OUTDOORS = range(3)
FLOOR = role("floor")
FLOOR_M = 100.0  # from the start to a bare floor's edge, unless the track needs more
ROOM = 0.6  # in openings: between a gate's frame and the legs that do not pass through it
RETRIES = 8  # of a leg, before the whole track is drawn again
LOOP_ATTEMPTS = 100  # over which a loop that will not close grows rounder
# A plan has a row for the start, and then one for each gate and the leg that leads to it.
X, Y, Z, HEADING, LENGTH, COLUMNS = range(6)


@dataclass
class TrackLevel(Settings):
    shape: Any = field()  # one of SHAPES, "mix", a list of them, or their weights
    venue: Any = field()  # likewise, of VENUES
    gates: int = setting(1, 100)
    laps: int = setting(1, 50)  # of a loop
    time_limit_s: float = setting(1, 3600)  # for each lap
    spacing_m: list[float] = setting(0.5, 50)  # level distance from one gate to the next, and from the start
    turn_deg: float = setting(0, 150)  # the most at each gate
    height_m: list[float] = setting(0.1, 30)  # of the start and the gates' centres
    climb_m: float = setting(0, 30)  # the most from one gate to the next, up or down
    facing: list[float] = setting(-0.5, 1)  # 0 along the leg that arrives, 1 along the one that leaves
    head_on_share: float = setting(0, 1)  # of tracks, whose gates all face the leg that arrives
    opening_m: list[float] = setting(0.1, 10)  # these three are drawn once for a track
    frame_m: list[float] = setting(0.01, 2)
    depth_m: list[float] = setting(0.01, 1)
    round_share: float = setting(0, 1)  # these three are shares of tracks
    stands: float = setting(0, 1)
    markings: float = setting(0, 1)  # never on a bare floor

    @classmethod
    def spelled_out(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """One number may stand for a pair, and true or false for a share."""
        types, spelled = {each.name: each.type for each in fields(cls)}, dict(settings)
        for name, value in settings.items():
            if types.get(name) == list[float] and isinstance(value, int | float):
                spelled[name] = [value, value]
            elif types.get(name) is float and isinstance(value, bool):
                spelled[name] = float(value)
        return spelled

    def check(self) -> None:
        self.shape, self.venue = self._weights("shape", SHAPES), self._weights("venue", VENUES)
        super().check()
        if self.shape["loop"] and not self._can_loop():
            raise ValueError(f"a loop needs gates × turn_deg of at least 360, not {self.gates} × {self.turn_deg:g}")
        if self.laps > 1 and not self.shape["loop"]:
            raise ValueError("laps needs shape=loop")
        if self.gates * self.laps >= MAX_GATES or self.laps * self.time_limit_s > 3600:
            raise ValueError(f"laps × gates must be under {MAX_GATES}, and laps × time_limit_s at most 3600")
        if self.spacing_m[0] < (outer := self.opening_m[1] + 2 * self.frame_m[1]):
            raise ValueError(f"spacing_m must be at least the gates' outer width, {outer:g} m")

    def numbers(self) -> dict[str, Any]:
        return vars(self) | {name: np.cumsum(list(getattr(self, name).values())) for name in ("shape", "venue")}

    def _can_loop(self) -> bool:
        return self.gates * self.turn_deg >= 360

    def _weights(self, name: str, choices: tuple[str, ...]) -> dict[str, float]:
        given = wanted = getattr(self, name)
        if given == "mix":
            wanted = [choice for choice in choices if choice != "loop" or self._can_loop()]
        if not isinstance(wanted, dict):
            wanted = dict.fromkeys(map(str, wanted if isinstance(wanted, list) else [wanted]), 1)
        numbers = all(isinstance(weight, int | float) and 0 <= weight <= 1e12 for weight in wanted.values())
        if not (numbers and any(wanted.values()) and wanted.keys() <= set(choices)):
            raise ValueError(f"{name} must be {', '.join(choices)}, mix, a list of them or their weights, not {given}")
        return {choice: float(wanted.get(choice, 0)) for choice in choices}


@kernel
def draft_track(sites: Array, geoms: Array, gates: Array, levels: Array, key: Any, attempts: int) -> tuple[int, int]:
    """Fills `gates`, and gives the number of passes (0 if it failed) and the venue. Only a bare floor is built here."""
    state, level = sites[0], levels[0]
    site, count = (state, geoms), level.gates
    state.key = mix(key, -1)
    shape, venue = _pick(site, level.shape), _pick(site, level.venue)
    half, width, depth = between(site, level.opening_m) / 2, between(site, level.frame_m), between(site, level.depth_m)
    plan, room = np.zeros((count + 2, COLUMNS)), half + width + 2 * half * ROOM
    for attempt in range(attempts):
        freedom = max(1.0 - attempt / LOOP_ATTEMPTS, 0.0)
        if _lay_loop(site, level, plan, room, freedom) if shape == LOOP else _lay(site, level, plan, room, shape):
            break
    else:
        return 0, venue
    _raise(site, level, plan, half + width, shape == LOOP)
    _aim(site, level, plan, gates, half)
    _enclose(site, plan[: count + 1], half + width)
    if venue == BARE_FLOOR:
        plane(site, FLOOR, max(FLOOR_M, 1.2 * _farthest(state.bounds)))
    _build(site, level, gates[:count], width, depth, venue != BARE_FLOOR and chance(site, level.markings))
    passes = count * level.laps + 1 if shape == LOOP else count  # a loop ends through its first gate
    for k in range(count, passes):
        gates[k] = gates[k - count]
    return passes, venue


@stage
def _pick(site: Site, totals: Array) -> int:
    drawn, choice = draw(site, 0.0, totals[-1]), 0
    while choice < len(totals) - 1 and drawn >= totals[choice]:
        choice += 1
    return choice


@stage
def _lay(site: Site, level: Array, plan: Array, room: float, shape: int) -> bool:
    """An open track. Its last row is an imagined gate, toward which the one before may face."""
    most, side = math.radians(level.turn_deg), 1.0 if chance(site, 0.5) else -1.0
    for k in range(1, len(plan)):
        side = -side
        for _ in range(RETRIES):
            turn = side * draw(site, most / 2, most) if shape == SLALOM else spread(site, most)
            plan[k, HEADING] = 0.0 if shape == STRAIGHT or k == 1 else plan[k - 1, HEADING] + turn
            plan[k, LENGTH] = between(site, level.spacing_m)
            _step(plan, k)
            if _is_clear(plan, k, 0, room):
                break
        else:
            return False
    return True


@stage
def _lay_loop(site: Site, level: Array, plan: Array, room: float, freedom: float) -> bool:
    """A closed track, which is a regular polygon without `freedom`. It starts halfway along the leg that closes it."""
    count, most, side = level.gates, math.radians(level.turn_deg), 1.0 if chance(site, 0.5) else -1.0
    even, usual = 2 * math.pi / count, between(site, level.spacing_m)
    waves, phase = 2 + int(draw(site, 0.0, 2.0)), draw(site, 0.0, 2 * math.pi)
    for k in range(1, count + 1):
        sway = spread(site, 0.5) + 0.5 * math.sin(waves * even * k + phase) / min(waves * even, 1.0)
        plan[k, HEADING] = side * even * k + freedom * (most - even) * sway
        plan[k, LENGTH] = usual + freedom * (between(site, level.spacing_m) - usual)
    if not _close(plan[1 : count + 1]):
        return False
    first = plan[1, HEADING]
    plan[count + 1, HEADING], plan[0, X] = first + side * 2 * math.pi, -plan[1, LENGTH] / 2
    for k in range(1, count + 2):
        plan[k, HEADING] -= first
        if k > 1 and abs(plan[k, HEADING] - plan[k - 1, HEADING]) > most + 1e-9:
            return False
    for k in range(1, count + 1):
        _step(plan, k)
        if not _is_clear(plan, k, int(k == count), room):  # row 0 is the last gate, for now
            return False
    plan[0, X] = 0.0
    return True


@stage
def _close(legs: Array) -> bool:
    """Turns the legs as little as it takes for them to end where they began, by Newton's method."""
    for _ in range(10):
        x = y = xx = xy = yy = 0.0
        for leg in legs:
            dx, dy = leg[LENGTH] * math.cos(leg[HEADING]), leg[LENGTH] * math.sin(leg[HEADING])
            x, y, xx, xy, yy = x + dx, y + dy, xx + dx * dx, xy + dx * dy, yy + dy * dy
        if math.hypot(x, y) < 1e-9:
            return True
        u, v = (xx * x + xy * y) / (xx * yy - xy * xy), (xy * x + yy * y) / (xx * yy - xy * xy)
        for leg in legs:
            leg[HEADING] += leg[LENGTH] * (math.sin(leg[HEADING]) * u - math.cos(leg[HEADING]) * v)
    return False


@stage
def _step(plan: Array, k: int) -> None:
    plan[k, X] = plan[k - 1, X] + plan[k, LENGTH] * math.cos(plan[k, HEADING])
    plan[k, Y] = plan[k - 1, Y] + plan[k, LENGTH] * math.sin(plan[k, HEADING])


@stage
def _is_clear(plan: Array, k: int, first: int, room: float) -> bool:
    """Whether, seen from above, leg k keeps off the rows from `first` on, and gate k off them and their legs."""
    for j in range(first, k - 1):
        apart = math.hypot(plan[k, X] - plan[j, X], plan[k, Y] - plan[j, Y]) >= min(2 * room, plan[k, LENGTH])
        if not (apart and _from_leg(plan, k, j) >= room and _from_leg(plan, j + 1, k) >= room):
            return False
    return True


@stage
def _from_leg(plan: Array, leg: int, gate: int) -> float:
    x, y = plan[gate, X] - plan[leg - 1, X], plan[gate, Y] - plan[leg - 1, Y]
    dx, dy = plan[leg, X] - plan[leg - 1, X], plan[leg, Y] - plan[leg - 1, Y]
    share = min(max((x * dx + y * dy) / (dx * dx + dy * dy), 0.0), 1.0)
    return math.sqrt((x - share * dx) ** 2 + (y - share * dy) ** 2)


@stage
def _raise(site: Site, level: Array, plan: Array, outer: float, closed: bool) -> None:
    """Draws the heights. A frame that would reach into the floor stands on it."""
    lowest, highest, count = max(level.height_m[0], outer), max(level.height_m[1], outer), level.gates
    plan[0, Z] = draw(site, lowest, highest)
    for k in range(1, count + 1):
        low, high = max(lowest, plan[k - 1, Z] - level.climb_m), min(highest, plan[k - 1, Z] + level.climb_m)
        if closed and k > 1:
            way_back = level.climb_m * (count + 1 - k)
            low, high = max(low, plan[1, Z] - way_back), min(high, plan[1, Z] + way_back)
        plan[k, Z] = draw(site, low, high)


@stage
def _aim(site: Site, level: Array, plan: Array, gates: Array, half: float) -> None:
    head_on, is_round = chance(site, level.head_on_share), chance(site, level.round_share)
    for k in range(1, level.gates + 1):
        gate, turn = gates[k - 1], plan[k + 1, HEADING] - plan[k, HEADING]
        yaw = plan[k, HEADING] + (0.0 if head_on else between(site, level.facing) * turn)
        cos, sin, axes = math.cos(yaw), math.sin(yaw), gate.axes
        axes[0, 0], axes[0, 1], axes[1, 0], axes[1, 1], axes[2, 2] = cos, sin, -sin, cos, 1.0
        gate.pos[0], gate.pos[1], gate.pos[2] = plan[k, X], plan[k, Y], plan[k, Z]
        gate.half[0], gate.half[1], gate.round = half, half, is_round


@stage
def _enclose(site: Site, plan: Array, outer: float) -> None:
    """Sets the start, and bounds that leave as much room as a loaded track gets."""
    site[0].ends[0, 2], bounds = plan[0, Z], site[0].bounds
    for axis in range(3):
        for row in plan:
            bounds[0, axis] = min(bounds[0, axis], row[axis] - outer - BOUNDS_MARGIN_M)
            bounds[1, axis] = max(bounds[1, axis], row[axis] + outer + BOUNDS_MARGIN_M)


@stage
def _farthest(bounds: Array) -> float:
    return max(-bounds[0, 0], -bounds[0, 1], bounds[1, 0], bounds[1, 1])


@stage
def _build(site: Site, level: Array, gates: Array, width: float, depth: float, marked: bool) -> None:
    on_stands, one_post, at_corners = chance(site, level.stands), chance(site, 0.3), chance(site, 0.5)
    alike, stripe, steel = chance(site, 0.7), any_variant(site, STRIPE), any_variant(site, STEEL)
    for gate in gates:
        half, look = gate.half[0], FRAME if alike else any_variant(site, FRAME)
        stand(site, (gate.pos[0], gate.pos[1], gate.pos[2]), math.atan2(gate.axes[0, 1], gate.axes[0, 0]))
        if gate.round:
            add_round_frame(site, look, stripe if marked else look, half, width, depth)
        else:
            add_square_frame(site, look, half, half, width, depth)
            if marked:
                add_markings(site, stripe, half, width, depth, at_corners)
        if on_stands:
            add_stand(site, steel, gate.pos[2], half + width, 0.0 if gate.round or one_post else half + width / 2)
