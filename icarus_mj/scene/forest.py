"""Forests on uneven ground: leaning trunks with branches and crowns, bushes, rocks and fallen logs."""

import math
from dataclasses import dataclass

from icarus_mj.jit import kernel, stage
from icarus_mj.scalars import Array, Vec
from icarus_mj.scene.kit import (
    Level,
    Site,
    any_variant,
    between,
    blob,
    chance,
    draw,
    near_an_end,
    open_lane,
    rod,
    role,
    setting,
    spread,
)
from icarus_mj.scene.outdoors import FOLIAGE, lay_land, ring_with_woods

GROUND, TRUNK, ROCK = map(role, ("ground", "trunk", "rock"))
STEPS_M = 0.25, 0.25, 0.3
VERGE_M, BEHIND_M, AHEAD_M = 3.0, 5.0, 9.0  # the forest goes on unchanged so far past the bounds' sides and the ends
DEPTH_M, FAR_TREES = 20.0, 0.022  # and then so far again, with this many simpler trees in a square metre
MOUNDS, FERNS = 0.016, 0.08  # in a square metre
GLADE_M = 2.0  # around the start and the goal


@dataclass
class ForestLevel(Level):
    width_m: float = setting(4, 40)  # of the bounds
    height_m: float = setting(3.5, 10)
    trees: float = setting(0, 100)  # this and the next three are counts in 100 m²
    bushes: float = setting(0, 100)
    rocks: float = setting(0, 100)
    logs: float = setting(0, 100)
    trunk_radius_m: list[float] = setting(0.03, 1)
    lean_deg: float = setting(0, 45)  # the most; small leans are likelier
    branches: float = setting(0, 10)  # low enough to be in the way, on an average tree
    relief_m: float = setting(0, 1.5)  # the highest mound


@kernel
def draft_forest(sites: Array, geoms: Array, levels: Array) -> bool:
    state, level = sites[0], levels[0]
    site, length, side = (state, geoms), level.length_m, level.width_m / 2 + VERGE_M
    open_lane(site, length, level.width_m / 2, level.height_m, STEPS_M, (1.2, 2.0))
    area, conifers = 2 * side * (BEHIND_M + length + AHEAD_M), min(max(draw(site, -1.0, 1.5), 0.0), 1.0)
    lay_land(site, GROUND, length)
    for _ in range(int(MOUNDS * area) if level.relief_m else 0):
        x, y, rise = draw(site, -BEHIND_M, length + AHEAD_M), spread(site, side + 3), draw(site, 0.3, 1.0)
        # Only the top third shows, so that it meets the ground at a shallow angle.
        half = draw(site, 5.0, 10.0), draw(site, 3.5, 6.0), 3 * rise * level.relief_m
        blob(site, GROUND, (x, y, -2 * half[2] / 3), half, draw(site, 0.0, math.pi), 0.0)
    land = min(state.count, len(geoms))
    for k in range(2):
        state.ends[k, 2] += _ground(site, land, state.ends[k, 0], state.ends[k, 1])[2]

    for _ in range(int(level.trees * area / 100)):
        _add_tree(site, level, _spot(site, land, length, side), chance(site, conifers))
    for _ in range(int(level.bushes * area / 100)):
        _add_bush(site, _spot(site, land, length, side))
    for _ in range(int(level.rocks * area / 100)):
        _add_rock(site, _spot(site, land, length, side))
    for _ in range(int(level.logs * area / 100)):
        _add_log(site, _spot(site, land, length, side))
    for _ in range(int(FERNS * area)):
        _add_leaves(site, any_variant(site, FOLIAGE), _spot(site, land, length, side), draw(site, 0.25, 0.6), 0.6)
    state.obstacles = state.count

    first, last = -BEHIND_M - DEPTH_M / 2, length + AHEAD_M + DEPTH_M
    for _ in range(int(FAR_TREES * (last - first) * 2 * (side + DEPTH_M))):
        x, y = draw(site, first, last), spread(site, side + DEPTH_M)
        if abs(y) > side or not -BEHIND_M < x < length + AHEAD_M:
            _add_far_tree(site, level, x, y, chance(site, conifers))
    ring_with_woods(site, length, AHEAD_M + DEPTH_M + 4, side + DEPTH_M + 4, 18.0)
    return True


@stage
def _ground(site: Site, land: int, x: float, y: float) -> Vec:
    """The point of the ground at (x, y). Geoms 1 to `land` are its mounds."""
    z = 0.0
    for g in range(1, land):
        mound = site[1][g]
        dx, dy = x - mound.pos[0], y - mound.pos[1]
        u = (dx * mound.rot[0, 0] + dy * mound.rot[1, 0]) / mound.half[0]
        v = (dx * mound.rot[0, 1] + dy * mound.rot[1, 1]) / mound.half[1]
        z = max(z, mound.pos[2] + mound.half[2] * math.sqrt(max(1 - u * u - v * v, 0.0)))
    return x, y, z


@stage
def _spot(site: Site, land: int, length: float, side: float) -> Vec:
    while True:  # the glades cover under a tenth of the smallest forest
        x, y = draw(site, -BEHIND_M, length + AHEAD_M), spread(site, side)
        if not near_an_end(site, x, y, GLADE_M):
            return _ground(site, land, x, y)


@stage
def _toward(start: Vec, bearing: float, tilt: float, length: float) -> Vec:
    """`tilt` is from upright."""
    out = length * math.sin(tilt)
    return start[0] + out * math.cos(bearing), start[1] + out * math.sin(bearing), start[2] + length * math.cos(tilt)


@stage
def _add_tree(site: Site, level: Array, foot: Vec, conifer: bool) -> None:
    size, kin = draw(site, 0.0, 1.0) ** 1.5, 2 * int(conifer) + int(chance(site, 0.25))
    radius = level.trunk_radius_m[0] + size * (level.trunk_radius_m[1] - level.trunk_radius_m[0])
    tall, bark, leaves = draw(site, 6.5, 9.0) + 7 * size, TRUNK + kin, FOLIAGE + kin
    bearing, lean = spread(site, math.pi), math.radians(level.lean_deg) * draw(site, 0.0, 1.0) ** 2
    fork = draw(site, 0.45, 0.65) * tall
    knee = _toward(foot, bearing, lean, fork)
    rod(site, bark, _toward(foot, bearing, lean, -0.4), knee, radius)
    blob(site, bark, (foot[0], foot[1], foot[2] - 2 * radius), (1.5 * radius, 1.4 * radius, 6 * radius), bearing, 0.0)
    # The upper half tapers, as an ellipsoid whose waist is the cylinder's end.
    blob(site, bark, knee, (radius, radius, tall - fork), bearing + math.pi / 2, lean)

    for _ in range(int(level.branches * draw(site, 0.0, 2.0) + draw(site, 0.0, 1.0))):
        root, way = _toward(foot, bearing, lean, draw(site, 1.6, 4.5)), spread(site, math.pi)
        tilt = draw(site, 1.3, 1.75) if conifer else draw(site, 0.6, 1.3)
        tip = _toward(root, way, tilt, draw(site, 0.9, 2.2))
        rod(site, bark, root, tip, min(draw(site, 0.03, 0.06), 0.6 * radius))
        if chance(site, 0.7):
            _add_leaves(site, leaves, tip, draw(site, 0.45, 0.9), 0.4 if conifer else 0.65)
    for k in range(3):
        if conifer:
            tier = _toward(foot, bearing, lean, tall * (0.62 + 0.16 * k))
            _add_leaves(site, leaves, tier, tall * (0.2 - 0.055 * k), 0.45 + 0.5 * k)
        else:
            root = _toward(foot, bearing, lean, fork * draw(site, 0.8, 1.2))
            tip = _toward(root, bearing + 2.1 * k + spread(site, 0.6), draw(site, 0.15, 0.45) * (k + 0.5), tall - fork)
            if k:
                rod(site, bark, root, tip, 0.45 * radius)
            _add_leaves(site, leaves, tip, tall * draw(site, 0.14, 0.22), 0.7)


@stage
def _add_far_tree(site: Site, level: Array, x: float, y: float, conifer: bool) -> None:
    tall, kin = draw(site, 8.0, 14.0), 2 * int(conifer) + int(chance(site, 0.25))
    top = _toward((x, y, 0.0), spread(site, math.pi), draw(site, 0.0, 0.1), 0.8 * tall)
    rod(site, TRUNK + kin, (x, y, -0.2), top, between(site, level.trunk_radius_m))
    _add_leaves(site, FOLIAGE + kin, top, tall * (0.17 if conifer else 0.27), 2.4 if conifer else 0.9)
    if chance(site, 0.3):
        _add_leaves(site, any_variant(site, FOLIAGE), (x + 2.0, y, 0.5), draw(site, 1.0, 2.0), 0.9)


@stage
def _add_leaves(site: Site, look: int, pos: Vec, radius: float, flatness: float) -> None:
    half = radius, radius * draw(site, 0.75, 1.0), radius * flatness
    blob(site, look, pos, half, spread(site, math.pi), spread(site, 0.25))


@stage
def _add_bush(site: Site, foot: Vec) -> None:
    """Some are saplings, with their leaves at flying height."""
    look, radius = any_variant(site, FOLIAGE), draw(site, 0.5, 0.95)
    top = _toward(foot, spread(site, math.pi), draw(site, 0.0, 0.25), 0.5 * radius)
    if chance(site, 0.35):
        top = _toward(foot, spread(site, math.pi), draw(site, 0.0, 0.25), draw(site, 1.6, 3.2))
        rod(site, TRUNK, (foot[0], foot[1], foot[2] - 0.1), top, 0.035)
    _add_leaves(site, look, top, radius, draw(site, 0.8, 1.4))
    _add_leaves(site, look, _toward(top, spread(site, math.pi), draw(site, 1.0, 1.9), 0.8 * radius), 0.7 * radius, 0.8)


@stage
def _add_rock(site: Site, foot: Vec) -> None:
    size, look = draw(site, 0.25, 0.9), any_variant(site, ROCK)
    for _ in range(2):
        half = size * draw(site, 0.7, 1.2), size * draw(site, 0.5, 0.9), size * draw(site, 0.4, 0.8)
        pos = foot[0] + spread(site, size / 2), foot[1] + spread(site, size / 2), foot[2]
        blob(site, look, pos, half, spread(site, math.pi), spread(site, 0.6))


@stage
def _add_log(site: Site, foot: Vec) -> None:
    """It lies on the ground, or is a stump."""
    radius, lying = draw(site, 0.1, 0.25), chance(site, 0.7)
    tilt, length = (draw(site, 1.45, 1.6), draw(site, 2.5, 6.0)) if lying else (0.05, draw(site, 0.5, 1.2))
    start = foot[0], foot[1], foot[2] + (0.4 * radius if lying else -0.2)
    rod(site, any_variant(site, TRUNK), start, _toward(start, spread(site, math.pi), tilt, length), radius)
