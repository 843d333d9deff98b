"""Balls that swing back and forth across a world's route."""

import math

import numpy as np

from icarus_mj.jit import kernel, stage
from icarus_mj.scalars import F32, Array, Vec, along, minus, norm, put, scaled, vec
from icarus_mj.scene.geoms import segment_distance
from icarus_mj.scene.kit import Site, any_variant, ball, between, draw, role, spread, stand

BALL = role("ball")
REACH_M, LEAST_M = 3.0, 1.5  # of a swing: the most to each side of the route, and the least in all
SPARED_M = 1.5  # between a ball and the start or the goal
MAX_TRIES = 64


@kernel
def add_movers(sites: Array, geoms: Array, levels: Array, route: Array, keys: Array) -> bool:
    """Fills the table's spare rows, and two `keys` for each. They touch nothing at rest. False if one finds no room."""
    state, level = sites[0], levels[0]
    site, still = (state, geoms), geoms[: state.count]
    stand(site, (0.0, 0.0, 0.0), 0.0)
    for m in range(level.movers):
        for _ in range(MAX_TRIES):
            i, radius = int(draw(site, 1.0, len(route) - 1.0)), between(site, level.mover_radius_m)
            ahead, point = minus(vec(route[i + 1]), vec(route[i - 1])), vec(route[i])
            bearing, climb = math.atan2(ahead[0], -ahead[1]) + spread(site, 0.7), spread(site, 0.35)
            way = vec((math.cos(bearing) * math.cos(climb), math.sin(bearing) * math.cos(climb), math.sin(climb)))
            back, forth = _room(still, point, scaled(way, F32(-1)), radius), _room(still, point, way, radius)
            first, swing = along(point, way, F32(-back)), back + forth
            if min(back, forth) > 0 and swing > LEAST_M and _spares_the_ends(site, first, way, swing, radius):
                break
        else:
            return False
        ball(site, any_variant(site, BALL), (np.float64(first[0]), np.float64(first[1]), np.float64(first[2])), radius)
        mover = geoms[state.count - 1]
        mover.first_key, mover.keys, mover.key_s = 2 * m, 2, swing / between(site, level.mover_speed_m_s)
        mover.phase_s = draw(site, 0.0, 2.0) * mover.key_s
        put(keys[2 * m + 1], scaled(way, F32(swing)))
    return True


@stage
def _room(geoms: Array, point: Vec, way: Vec, radius: float) -> float:
    """About how far a ball can go before it touches something."""
    reach = REACH_M
    for g in range(len(geoms)):
        geom = geoms[g]
        if geom.solid and norm(minus(vec(geom.pos), point)) < norm(vec(geom.half)) + reach + radius:
            while reach > 0 and segment_distance(geom, point, along(point, way, F32(reach)), F32(2 * radius)) < radius:
                reach -= 0.25
    return reach


@stage
def _spares_the_ends(site: Site, first: Vec, way: Vec, swing: float, radius: float) -> bool:
    for k in range(2):
        x, y, z = offset = minus(vec(site[0].ends[k]), first)
        nearest = min(max(x * way[0] + y * way[1] + z * way[2], 0.0), swing)
        if norm(along(offset, way, F32(-nearest))) < radius + SPARED_M:
            return False
    return True
