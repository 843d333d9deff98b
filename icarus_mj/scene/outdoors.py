"""The land under a world in the open, and the woods around it."""

import math

from icarus_mj.jit import stage
from icarus_mj.scene.kit import Site, any_variant, blob, box, draw, role, spread

FOLIAGE = role("foliage")
LAND_M = 150.0  # from the middle to its edge, which the woods hide


@stage
def lay_land(site: Site, look: int, length: float) -> None:
    box(site, look, (length / 2, 0.0, -0.5), (length / 2 + LAND_M, LAND_M, 0.5), 0.0)


@stage
def ring_with_woods(site: Site, length: float, away_x: float, away_y: float, tall: float) -> None:
    """A tree line, so far beyond the ends and to the sides of the centre line."""
    a, b, angle = length / 2 + away_x, away_y, 0.0
    while angle < 2 * math.pi:
        wide, high, out = tall * draw(site, 0.3, 0.5), tall * draw(site, 0.55, 1.1), draw(site, 1.0, 1.15)
        # Rounder than a box, and squarer than an ellipse, which would cut the corners of the bounds.
        out /= (abs(math.cos(angle)) ** 3 + abs(math.sin(angle)) ** 3) ** (1 / 3)
        pos = length / 2 + out * a * math.cos(angle), out * b * math.sin(angle), 0.3 * high
        blob(site, any_variant(site, FOLIAGE), pos, (wide, wide, 0.7 * high), 0.0, spread(site, 0.15))
        angle += 1.05 * wide / math.hypot(a * math.sin(angle), b * math.cos(angle))
