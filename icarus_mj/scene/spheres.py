"""Fields of floating spheres, in the manner of agile_flight's obstacle maps."""

from dataclasses import dataclass

from icarus_mj.jit import kernel
from icarus_mj.scalars import Array
from icarus_mj.scene.kit import Level, any_variant, ball, draw, open_lane, role, setting, spread
from icarus_mj.scene.outdoors import lay_land, ring_with_woods

FIELD, BALL = map(role, ("field", "ball"))
STEPS_M = 0.35, 0.33, 0.35
OVERHANG_M = 1.0  # of the spheres' centres past the bounds, which would otherwise have a clear lane along them
CLEAR_M = 1.5  # between the spheres and the two ends


@dataclass
class SpheresLevel(Level):
    width_m: float = setting(4, 40)  # of the bounds
    height_m: float = setting(4, 40)
    spheres: int = setting(0, 10_000)
    radius_m: list[float] = setting(0.05, 5)  # small ones are likelier

    def check(self) -> None:
        super().check()
        if self.length_m < 2 * (self.radius_m[1] + CLEAR_M):
            raise ValueError(f"length_m must be at least {2 * (self.radius_m[1] + CLEAR_M)} for spheres so large")


@kernel
def draft_spheres(sites: Array, geoms: Array, levels: Array) -> bool:
    state, level = sites[0], levels[0]
    site, length, side, height = (state, geoms), level.length_m, level.width_m / 2, level.height_m
    open_lane(site, length, side, height, STEPS_M, (1.5, 0.65 * height))
    lay_land(site, FIELD, length)
    for _ in range(level.spheres):
        radius = level.radius_m[0] + (level.radius_m[1] - level.radius_m[0]) * draw(site, 0.0, 1.0) ** 2
        x = draw(site, radius + CLEAR_M, length - radius - CLEAR_M)
        pos = x, spread(site, side + OVERHANG_M), draw(site, 0.0, height + OVERHANG_M)
        ball(site, any_variant(site, BALL), pos, radius)
    state.obstacles = state.count
    ring_with_woods(site, length, 60.0, side + 60.0, 16.0)
    return True
