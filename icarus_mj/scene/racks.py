"""What a warehouse stores, and the racks that hold it."""

import math

from icarus_mj.jit import stage
from icarus_mj.scalars import Vec
from icarus_mj.scene.kit import Site, any_variant, box, chance, draw, rod, role, spread

RACK, STEEL, PALLET, CARTON, CRATE, PIPE = map(role, ("rack", "steel", "pallet", "carton", "crate", "pipe"))
BAY_M, DEPTH_M = 2.8, 1.1  # a bay takes two pallets
PALLET_M = 0.14  # thick


@stage
def add_rack(site: Site, bays: int, shelves: int, pitch: float, stocked: float) -> None:
    """Along the frame's x and centred on it, with `shelves` above the floor and `pitch` apart."""
    top, y = shelves * pitch + 0.5, DEPTH_M / 2
    for k in range(bays + 1):
        x = (k - bays / 2) * BAY_M
        for sign in (-1.0, 1.0):
            box(site, RACK, (x, sign * y, top / 2), (0.05, 0.04, top / 2), 0.0)
        for brace in range(4 if k in (0, bays) else 0):  # the loads would hide the inner frames'
            way, rise = 1.0 - 2 * (brace % 2), (top - 0.3) / 4
            rod(site, RACK, (x, way * y, 0.15 + brace * rise), (x, -way * y, 0.15 + (brace + 1) * rise), 0.02)
    for shelf in range(shelves + 1):
        z = shelf * pitch
        if shelf:
            box(site, STEEL, (0.0, 0.0, z - 0.02), (bays * BAY_M / 2, y - 0.03, 0.015), 0.0)
            for sign in (-1.0, 1.0):
                box(site, RACK + 1, (0.0, sign * y, z - 0.06), (bays * BAY_M / 2, 0.03, 0.06), 0.0)
        for slot in range(2 * bays):
            if chance(site, stocked):
                x = (slot + 0.5 - bays) * BAY_M / 2 + spread(site, 0.04)
                add_load(site, (x, 0.0, z), draw(site, 0.45, 1.0) * (pitch - 0.42), spread(site, 0.04))


@stage
def add_load(site: Site, foot: Vec, tall: float, yaw: float) -> None:
    """A pallet, under a crate or under cartons that reach about `tall` above it."""
    x, y, z = foot
    box(site, any_variant(site, PALLET), (x, y, z + PALLET_M / 2), (0.58, 0.54, PALLET_M / 2), yaw)
    z, choice = z + PALLET_M, draw(site, 0.0, 1.0)
    if choice < 0.45:
        look = any_variant(site, CRATE if choice < 0.15 else CARTON)
        box(site, look, (x, y, z + tall / 2), (draw(site, 0.42, 0.55), 0.48, tall / 2), yaw)
        return
    look = any_variant(site, CARTON)
    for sign in (-1.0, 1.0):
        if choice < 0.75:  # side by side
            high = tall * draw(site, 0.55, 1.0)
            pos = x + sign * 0.28 * math.cos(yaw), y + sign * 0.28 * math.sin(yaw), z + high / 2
            box(site, look, pos, (0.26, draw(site, 0.4, 0.5), high / 2), yaw + spread(site, 0.04))
        else:
            half = 0.46 - 0.06 * sign, 0.44 - 0.05 * sign, tall / 4
            box(site, look, (x, y, z + tall * (2 + sign) / 4), half, yaw + spread(site, 0.1))


@stage
def add_clutter(site: Site, x: float, y: float) -> None:
    """Something left standing on the floor: drums, or loads one on another."""
    yaw = spread(site, math.pi)
    if chance(site, 0.2):
        look = any_variant(site, PIPE)
        box(site, any_variant(site, PALLET), (x, y, PALLET_M / 2), (0.6, 0.54, PALLET_M / 2), yaw)
        for sign in (-1.0, 1.0):
            u, v = x + sign * 0.3 * math.cos(yaw), y + sign * 0.3 * math.sin(yaw)
            rod(site, look, (u, v, PALLET_M), (u, v, PALLET_M + 0.9), 0.29)
        return
    z = 0.0
    for _ in range(int(draw(site, 0.0, 2.6))):  # those that bear another have flat tops
        tall = draw(site, 0.7, 1.1)
        box(site, any_variant(site, PALLET), (x, y, z + PALLET_M / 2), (0.58, 0.54, PALLET_M / 2), yaw)
        look = any_variant(site, CRATE if chance(site, 0.4) else CARTON)
        box(site, look, (x, y, z + PALLET_M + tall / 2), (0.54, 0.5, tall / 2), yaw)
        z, yaw = z + PALLET_M + tall, yaw + spread(site, 0.12)
    add_load(site, (x, y, z), draw(site, 0.7, 1.3), yaw)
