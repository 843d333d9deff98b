"""Corridors, straight or zig-zagging, cluttered with pillars, crates, balls and pipes, and cut by doorways."""

import math
from dataclasses import dataclass

from icarus_mj.jit import kernel, stage
from icarus_mj.scalars import Array, Vec
from icarus_mj.scene.interior import enclose, hang_services, leg_length, stand_in_leg
from icarus_mj.scene.kit import (
    MAX_LEGS,
    QUARTER,
    Level,
    Site,
    any_variant,
    ball,
    between,
    box,
    chance,
    draw,
    in_world,
    only_seen,
    panel,
    rod,
    role,
    setting,
    spread,
    stand,
)
from icarus_mj.scene.scene import MAX_DOORWAYS
from randomization.streams import uniform_at

WALL, TRIM, PILLAR, CRATE, CARTON, BALL, PIPE = map(role, ("wall", "trim", "pillar", "crate", "carton", "ball", "pipe"))
STEPS_M = 0.15, 0.12, 0.25
JOINT_JITTER = 0.15  # of a leg's length


@dataclass
class CorridorLevel(Level):
    width_m: list[float] = setting(2, 7)
    height_m: list[float] = setting(2.4, 6)
    obstacles: int = setting(0, 1000)
    doorways: int = setting(0, MAX_DOORWAYS)
    doorway_width_m: list[float] = setting(0.3, 6)
    straight: float = setting(0, 1)  # the share of corridors without a bend
    plain: float = setting(0, 1)  # the share of the straight ones that are a bare box, as a hand-written map is
    bends: list[int] = setting(1, MAX_LEGS - 1)
    bend_deg: list[float] = setting(0, 90)
    junctions: float = setting(0, 0.3)  # the chance of one in each 6 m of wall
    windows: float = setting(0, 0.3)

    def check(self) -> None:
        super().check()
        if self.doorways and self.doorway_width_m[1] > self.width_m[0] - 0.4:
            raise ValueError(f"doorway_width_m must be 0.4 m less than the least width_m, {self.width_m[0]}, or less")
        if self.doorways and self.length_m < 8 + 2 * self.doorways:
            raise ValueError(f"length_m must be at least {8 + 2 * self.doorways} for {self.doorways} doorways")
        if self.straight < 1 and self.length_m * (1 - 2 * JOINT_JITTER) / (self.bends[1] + 1) < self.width_m[1]:
            raise ValueError(f"bends: {self.bends[1]} leave stretches shorter than the corridor is wide")


@kernel
def draft_corridor(sites: Array, geoms: Array, levels: Array) -> bool:
    """Draws a whole corridor, flyable or not. False if a doorway found no place."""
    state, level = sites[0], levels[0]
    site, straight = (state, geoms), uniform_at(state.world, 0) < level.straight
    plain = straight and uniform_at(state.world, 1) < level.plain
    bends = level.bends[0] + int(uniform_at(state.world, 2) * (level.bends[1] - level.bends[0] + 1))
    side, height = between(site, level.width_m) / 2, between(site, level.height_m)
    state.legs, state.lamp_count = 1 if straight else bends + 1, -1 if plain else 0
    state.lane[0], state.lane[1], state.lane[2] = side, 0.0, height
    state.steps[0], state.steps[1], state.steps[2] = STEPS_M
    _lay_spine(site, level)
    for k in range(2):
        end = _place(site, k * level.length_m, spread(site, side - 0.8), draw(site, 0.9, height - 0.9))
        state.ends[k, 0], state.ends[k, 1], state.ends[k, 2] = end
    for d in range(level.doorways):
        share = (level.length_m - 8.0) / level.doorways
        if not _add_doorway(site, 5.0 + d * share, 3.0 + (d + 1) * share, between(site, level.doorway_width_m), plain):
            return False
    stand(site, (0.0, 0.0, 0.0), 0.0)
    for _ in range(level.obstacles):
        _add_obstacle(site, draw(site, 2.5, level.length_m - 2.0))
    if not plain:
        hang_services(site)
    state.obstacles = state.count
    enclose(site, level.junctions, level.windows, plain)
    return True


@stage
def _lay_spine(site: Site, level: Array) -> None:
    """Turns alternate, so that the goal stays broadly ahead. It lies along x."""
    spine, legs = site[0].spine, site[0].legs
    x, y, heading, turn, done, way = 0.0, 0.0, 0.0, 0.0, 0.0, 1.0 if chance(site, 0.5) else -1.0
    for k in range(legs + 1):
        spine[k, 0], spine[k, 1], spine[k, 2], spine[k, 3] = x, y, heading + turn / 2, 1 / math.cos(turn / 2)
        inner = k + 1 < legs
        reach = level.length_m * (k + 1 + (spread(site, JOINT_JITTER) if inner else 0.0)) / legs
        heading, way = heading + turn, -way
        x, y, done = x + (reach - done) * math.cos(heading), y + (reach - done) * math.sin(heading), reach
        turn = way * math.radians(between(site, level.bend_deg)) if inner else 0.0
    site[0].start_yaw = yaw = -math.atan2(spine[legs, 1], spine[legs, 0])
    stand(site, (0.0, 0.0, 0.0), yaw)
    for k in range(legs + 1):
        facing, stretch = spine[k, 2] + yaw, spine[k, 3]
        spine[k, 0], spine[k, 1], _ = in_world(site, (spine[k, 0], spine[k, 1], 0.0))
        spine[k, 2], spine[k, 3] = -stretch * math.sin(facing), stretch * math.cos(facing)


@stage
def _leg_at(site: Site, along: float) -> tuple[int, float]:
    """The leg that lies so far along the centre line, and how far into it that is."""
    for leg in range(site[0].legs - 1):
        if along < leg_length(site, leg):
            return leg, along
        along -= leg_length(site, leg)
    return site[0].legs - 1, along


@stage
def _place(site: Site, along: float, left: float, z: float) -> Vec:
    leg, along = _leg_at(site, along)
    a, b, share = site[0].spine[leg], site[0].spine[leg + 1], along / leg_length(site, leg)
    x, y = a[0] + left * a[2], a[1] + left * a[3]
    return x + share * (b[0] + left * b[2] - x), y + share * (b[1] + left * b[3] - y), z


@stage
def _add_doorway(site: Site, first: float, last: float, width: float, plain: bool) -> bool:
    state = site[0]
    side, height = state.lane[0], state.lane[2]
    for _ in range(8):
        leg, x = _leg_at(site, draw(site, first, last))
        length, before, after = stand_in_leg(site, leg)
        # Both walls run past it, and after a sharp bend there is room to see it and line up.
        if abs(before) + min(2 * abs(before), 2.0) + 0.3 < x < length - abs(after) - 0.3:
            break
    else:
        return False
    y, look = spread(site, side - width / 2 - 0.1), any_variant(site, WALL)
    head = height if plain or chance(site, 0.3) else min(draw(site, 2.05, 2.6), height - 0.2)
    for sign in (-1.0, 1.0):
        jamb, wall = y + sign * width / 2, sign * side
        leaf = any_variant(site, WALL) if plain else look
        panel(site, leaf, (x, (jamb + wall) / 2, height / 2), (abs(wall - jamb) / 2, height / 2, 0.06), QUARTER)
        if head < height:
            panel(site, TRIM, (x, jamb + sign * 0.02, head / 2), (0.075, head / 2, 0.024), 0.0)
            only_seen(site)
    if head < height:
        panel(site, look, (x, y, (head + height) / 2), (width / 2, (height - head) / 2, 0.06), QUARTER)
        box(site, TRIM, (x, y, head + 0.02), (0.075, width / 2 + 0.044, 0.024), 0.0)
        only_seen(site)
    row = state.doorways[state.doorway_count]
    row[0], row[1], row[2] = in_world(site, (x, y, head / 2))
    row[3], row[4], row[6] = math.cos(state.frame[3]), math.sin(state.frame[3]), width / 2
    state.doorway_count += 1
    return True


@stage
def _add_obstacle(site: Site, along: float) -> None:
    side, height, choice = site[0].lane[0], site[0].lane[2], draw(site, 0.0, 1.0)
    x, y, _ = _place(site, along, spread(site, side - 0.2), 0.0)
    if choice < 0.38:
        rod(site, any_variant(site, PILLAR), (x, y, 0.0), (x, y, height), draw(site, 0.08, 0.32))
    elif choice < 0.66:
        half = (draw(site, 0.2, 0.52), draw(site, 0.2, 0.52), draw(site, 0.35, 1.15))
        look = any_variant(site, CRATE if chance(site, 0.8) else CARTON)
        box(site, look, (x, y, half[2]), half, draw(site, 0.0, math.pi))
    elif choice < 0.88:
        ball(site, any_variant(site, BALL), (x, y, draw(site, 0.6, height - 0.6)), draw(site, 0.2, 0.5))
    else:
        z = draw(site, 0.5, height - 0.5)
        right, left = _place(site, along, -side - 0.08, z), _place(site, along, side + 0.08, z)
        rod(site, any_variant(site, PIPE), right, left, draw(site, 0.05, 0.16))
