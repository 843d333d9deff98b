"""Paints procedural skies: air, cloud and a distant landscape. Colours are linear and chosen by eye."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from randomization.materials.canvas import SIDE, Canvas, ramp

Floats = NDArray[Any]  # float32


class Weather(NamedTuple):
    elevation_deg: tuple[float, float]  # the sun's range
    haze: float  # 0 to 1
    cover: float  # of cloud, 0 to 1; 1 hides the sun


WEATHERS = (
    Weather((45, 65), 0.05, 0.0),
    Weather((28, 45), 0.2, 0.12),
    Weather((45, 65), 0.1, 0.35),
    Weather((30, 50), 0.2, 0.5),
    Weather((30, 60), 0.35, 0.75),
    Weather((40, 65), 0.4, 1.0),
    Weather((20, 40), 0.8, 1.0),
    Weather((30, 55), 0.9, 0.1),
    Weather((15, 20), 0.25, 0.05),
    Weather((15, 24), 0.4, 0.4),
)


def _color(*parts: float) -> Floats:
    return np.array(parts, np.float32)


def _mix(under: Floats, over: Floats, amount: Floats) -> Floats:
    return under + (over - under) * amount[..., None]


def paint_sky(c: Canvas, weather: Weather, rays: Floats, sun_dir: Floats) -> tuple[Floats, Floats]:
    """The radiance along `rays` (..., 3), which all point above the horizon, and the sun's colour in its units."""
    _, haze, cover = weather
    up, away = rays[..., 2], np.arccos(np.clip(rays @ sun_dir, -1, 1))
    sunlight = np.exp(-(_color(0.05, 0.13, 0.27) + 0.12 * haze) / sun_dir[2])  # through 1 / sin(elevation) of air
    tint = sunlight / sunlight.max()
    zenith = _color(0.06, 0.15, 0.36) + haze * _color(0.2, 0.18, 0.08)
    horizon = _color(0.45, 0.57, 0.72) * (0.35 + 0.65 * tint) * (1.15 + 0.25 * haze)
    air = _mix(zenith, horizon, np.exp(-up * (4.5 - 2.5 * haze)))
    glow = (0.12 + 0.4 * haze) * np.exp(-away / 0.5) + (0.9 + haze) * np.exp(-away / 0.09)
    air = (air + glow[..., None] * tint) * (0.5 + 0.6 * sun_dir[2])

    # A layer overhead, bent down so that it meets the horizon at a finite distance.
    place = np.moveaxis(rays[..., :2], -1, 0) * (c.between(16, 26) / (up + 0.12)) + SIDE / 2
    field = c.noise(5, 110, 1.35)
    density, sunward = (
        ndimage.map_coordinates(field, place + step * sun_dir[:2, None, None], order=1, mode="grid-wrap")
        for step in (0, 2.5)
    )
    if cover == 1:
        relief = 1 + (0.2 - 0.15 * haze) * density * ramp(up, 0, 0.3)
        grey = (0.6 + 0.4 * up + 0.35 * np.exp(-away / 0.5)) * relief
        return grey[..., None] * _color(0.94, 0.98, 1.06), np.zeros(3, np.float32)
    depth = density - (1.7 - 3.2 * cover) - 2.5 * np.exp(-away / 0.12)  # a gap for the sun that casts the shadows
    lit = np.clip(0.85 - 0.3 * ramp(depth, 0.7, 1.8) - 0.1 * depth + 0.25 * (density - sunward), 0.05, 1.1)
    cloud = _mix(_color(0.26, 0.3, 0.38), (0.45 + 0.55 * tint) * 1.1, lit) * (1 + 0.8 * glow)[..., None]
    opacity = ramp(depth, -0.2, 1.0) ** 1.5 * ramp(up, 0.02, 0.2 + 0.2 * haze) * (cover > 0)
    return _mix(air, cloud * (0.55 + 0.55 * sun_dir[2]), opacity), 1.25 * sunlight * (1 - 0.6 * cover**2 - 0.3 * haze)


def landscape(c: Canvas, weather: Weather, radiance: Floats, rays: Floats, daylight: Floats) -> Floats:
    """A whole sky (H, 2H, 3) with ground, hills and trees, lit by `daylight` (3,), the irradiance / π on the level."""
    height = len(radiance)
    elevation_deg, texel_deg = np.degrees(np.arcsin(rays[:, :1, 2])), 180 / height
    columns = np.arange(2 * height) * SIDE // (2 * height)
    mist = radiance[height // 2 - 1]
    trees = _color(0.035, 0.055, 0.025) * daylight * (1 + 0.16 * c.mottle()[:height, columns, None])
    for color, top_deg, distance in (
        (trees.mean((0, 1)), c.between(2.5, 5) + 1.3 * c.noise(2, 12, 2)[0, columns], 0.42),
        (trees, c.between(2.2, 3.6) + 0.5 * c.swell()[0, columns] + 0.4 * c.noise(30, 90, 0.5)[0, columns], 0.08),
    ):
        veiled = color + (mist - color) * (distance + 0.25 * weather.haze)
        radiance = _mix(radiance, veiled, ramp(np.maximum(top_deg, 0.5) - elevation_deg, -texel_deg / 2, texel_deg / 2))
    albedo = _color(*c.pick(((0.1, 0.13, 0.05), (0.16, 0.14, 0.08), (0.12, 0.12, 0.08))))
    ground = albedo * daylight * (1 + 0.07 * c.streaks().T[:height, columns, None])
    ground = _mix(ground, mist, (0.1 + 0.25 * weather.haze) * np.exp(-np.abs(elevation_deg) / 4))
    return np.where(elevation_deg[..., None] < 0, ground, radiance)
