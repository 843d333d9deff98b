"""The ray through a pixel."""

import math

import numpy as np
from numpy.typing import NDArray

from icarus_mj.jit import kernel, scalar
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.scalars import F32, HALF, ONE, TINY, ZERO, Array, Real, greater, lesser

MAX_ANGLE = F32(math.radians(85.5))  # off the axis. Depth along the axis means nothing at 90°.
# A pixel's side on the plane one metre ahead (2), the optical centre in pixels (2), k1, k2, and 1 for a fisheye.
Lens = tuple[Real, Real, Real, Real, Real, Real, Real]


def rays_of(camera: CameraConfig, cell: int) -> NDArray[np.float32]:
    """(rows, columns, 3): the ray (1, left, up), in the camera's frame, through each cell's middle."""
    rays = np.ones((camera.height // cell, camera.width // cell, 3), np.float32)
    _fill_rays(camera.optics, cell, rays)
    return rays


@scalar
def as_lens(optics: Array) -> Lens:
    return optics[0], optics[1], optics[2], optics[3], optics[4], optics[5], optics[6]


@scalar
def is_bent(lens: Lens, width: int, height: int) -> bool:
    """Whether the lens distorts too much for `plain_ray`."""
    across, down = max(lens[2], width - lens[2]) * lens[0], max(lens[3], height - lens[3]) * lens[1]
    return (abs(lens[4]) * (across * across + down * down) > 0.03) | (lens[5] != 0) | (lens[6] != 0)


@scalar
def plain_ray(lens: Lens, column: Real, row: Real) -> tuple[Real, Real]:
    """Left and up through a lens with a slight k1 at most, by a series: a tenth of the work of `bent_ray`."""
    left, up = straight_ray(lens, column, row)
    x = lens[4] * (left * left + up * up)
    shrink = ONE - x * (ONE - x * (F32(3) - F32(12) * x))
    return shrink * left, shrink * up


@scalar
def straight_ray(lens: Lens, column: Real, row: Real) -> tuple[Real, Real]:
    """The camera is x forward, y left, z up. A pixel's ray is (1, left, up), so distance along it is depth."""
    return (lens[2] - column) * lens[0], (lens[3] - row) * lens[1]


@scalar
def bent_ray(lens: Lens, column: Real, row: Real) -> tuple[Real, Real, Real, Real]:
    """Left and up through a distorting lens; and how much it magnifies there, around and along the radius.

    The image's radius is a (1 + k1 a² + k2 a⁴), where a is the angle off the axis for a fisheye, and otherwise
    its tangent. Where no ray lands, the last number is 0.
    """
    left, up = straight_ray(lens, column, row)
    k1, k2, fisheye = lens[4], lens[5], lens[6] != 0
    radius = np.sqrt(left * left + up * up + TINY)
    a, slope, miss = _newton(k1, k2, radius, _newton(k1, k2, radius, _newton(k1, k2, radius, radius)[0])[0])
    a, slope, miss = _newton(k1, k2, radius, _newton(k1, k2, radius, a)[0])
    lands = (abs(miss) < F32(2e-3)) & (slope > F32(0.1)) & (a > ZERO) & ((not fisheye) | (a < MAX_ANGLE))
    tangent = (_tan(lesser(a, MAX_ANGLE)) if fisheye else a) if lands else radius
    along = slope / (ONE + tangent * tangent) if fisheye else slope
    return left * tangent / radius, up * tangent / radius, radius / tangent, along if lands else ZERO


@scalar
def _newton(k1: Real, k2: Real, radius: Real, a: Real) -> tuple[Real, Real, Real]:
    square = a * a
    miss = a * (ONE + square * (k1 + k2 * square)) - radius
    slope = ONE + square * (F32(3) * k1 + F32(5) * k2 * square)
    return a - miss / greater(slope, F32(0.1)), slope, miss


@scalar
def _tan(angle: Real) -> Real:
    """From the half angle's Padé approximant, since a call would not vectorise."""
    x = HALF * angle
    square = x * x
    above, below = x * (F32(105) - F32(10) * square), F32(105) + square * (square - F32(45))
    return F32(2) * above * below / (below * below - above * above)


@kernel
def _fill_rays(optics: Array, cell: int, rays: Array) -> None:
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            ray = bent_ray(as_lens(optics), F32(cell * (column + 0.5) - 0.5), F32(cell * (row + 0.5) - 0.5))
            rays[row, column, 1], rays[row, column, 2] = ray[0], ray[1]
