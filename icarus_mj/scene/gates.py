"""A gate's frame, markings and stand. Each is built about the origin of the site's frame, to be passed along x."""

import math

from icarus_mj.jit import stage
from icarus_mj.scene.kit import Site, bar, box, only_seen, rod, role

FRAME, STRIPE, STEEL = map(role, ("gate", "stripe", "steel"))
SEGMENTS = 16  # straight pieces of a round frame, each of which touches the opening
POST_M, FOOT_M = 0.025, (0.35, 0.04, 0.015)  # a post's radius, and a foot's half sizes
PROUD_M = 0.002  # of a marking, and of every second segment: faces in one plane would flicker


@stage
def add_square_frame(site: Site, look: int, half_y: float, half_z: float, width: float, depth: float) -> None:
    for sign in (1.0, -1.0):
        box(site, look, (0.0, sign * (half_y + width / 2), 0.0), (depth / 2, width / 2, half_z + width), 0.0)
        box(site, look, (0.0, 0.0, sign * (half_z + width / 2)), (depth / 2, half_y, width / 2), 0.0)


@stage
def add_round_frame(site: Site, look: int, stripe: int, radius: float, width: float, depth: float) -> None:
    """Every fourth segment wears `stripe`."""
    middle, length = radius + width / 2, (radius + width) * math.tan(math.pi / SEGMENTS)
    for k in range(SEGMENTS):
        angle = 2 * math.pi * k / SEGMENTS
        pos, half = (0.0, middle * math.cos(angle), middle * math.sin(angle)), depth / 2 - PROUD_M * (k % 2)
        bar(site, stripe if k % 4 == 2 else look, pos, (half, width / 2, length), angle)


@stage
def add_markings(site: Site, look: int, half: float, width: float, depth: float, at_corners: bool) -> None:
    """Patches on both faces of a square frame: at its corners, or in the middle of its sides."""
    middle, across = half + width / 2, 0.4 * width
    for k in range(4):
        angle = math.pi / 2 * k
        cos, sin, aside = math.cos(angle), math.sin(angle), middle if at_corners else 0.0
        pos = 0.0, middle * cos - aside * sin, middle * sin + aside * cos
        bar(site, look, pos, (depth / 2 + PROUD_M, across, across if at_corners else 0.5 * half), angle)
        only_seen(site)


@stage
def add_stand(site: Site, look: int, height: float, outer: float, apart: float) -> None:
    """From the floor, `height` below, to the frame's underside, `outer` below: posts at ±`apart`, or one for 0."""
    if height > outer + 2 * FOOT_M[2]:
        for k in range(2 if apart else 1):
            y = apart * (1 - 2 * k)
            rod(site, look, (0.0, y, -height), (0.0, y, -outer), POST_M)
            box(site, look, (0.0, y, FOOT_M[2] - height), FOOT_M, 0.0)
