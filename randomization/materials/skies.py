"""Light from outdoors: procedural skies for each split, and users' Radiance probes."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import map_coordinates

from randomization.materials.canvas import Canvas
from randomization.materials.files import find, read_floats
from randomization.materials.weather import WEATHERS, Floats, landscape, paint_sky
from randomization.streams import episode_keys

HEIGHT, MAX_HEIGHT, MAX_PROBES = 128, 256, 64
LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # ITU-R BT.709
_DISC_DEG = 3.0  # a photographed sun bleeds well beyond its 0.27°
_SUN_SHARE = 0.25  # of the rest of the light; less is one lamp among many


class Sky(NamedTuple):
    """Scaled so that a white, level, diffuse surface under the sky and the sun has luminance 1."""

    radiance: Floats  # (H, 2H, 3) linear, without the sun's disc; see `directions`
    sun_dir: Floats  # (3,) unit, towards the sun
    sun_color: Floats  # (3,) irradiance / π on a surface that faces the sun; zeros when overcast


def directions(height: int) -> NDArray[np.float64]:
    """Where each texel (H, 2H, 3) looks: row 0 is up, and the azimuth falls from π at column 0 to −π."""
    polar = np.pi * (np.arange(height)[:, None] + 0.5) / height
    azimuth = np.pi - np.pi * (np.arange(2 * height) + 0.5) / height
    parts = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)
    return np.stack(np.broadcast_arrays(*parts), -1)


def radiance_at(radiance: Floats, polar: NDArray[np.float64], azimuth: NDArray[np.float64]) -> Floats:
    """(..., 3), between the texels of a sky that lies as in `directions`."""
    height = len(radiance)
    places = [(polar * height / np.pi - 0.5).clip(0, height - 1), (np.pi - azimuth) * height / np.pi - 0.5]
    return np.stack([map_coordinates(radiance[..., c], places, order=1, mode="grid-wrap") for c in range(3)], -1)


@cache
def sky_bank(split: str) -> tuple[Sky, ...]:
    """A sky for each of WEATHERS. Splits ("train", "validation", "test") share none."""
    canvas = Canvas(np.random.default_rng(episode_keys(0, f"skies/{split}", [0], 0)))
    rays, skies = directions(HEIGHT).astype(np.float32), []
    for weather in WEATHERS:
        elevation, azimuth = np.radians(canvas.between(*weather.elevation_deg)), canvas.between(-np.pi, np.pi)
        sun_dir = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
        dome, sun_color = paint_sky(canvas, weather, rays[: HEIGHT // 2], sun_dir.astype(np.float32))
        radiance = np.concatenate([dome, np.zeros_like(dome)])
        daylight = _daylight(radiance) + sun_color * sun_dir[2]
        skies.append(_exposed(landscape(canvas, weather, radiance, rays, daylight), sun_dir, sun_color))
    return tuple(skies)


@cache
def load_probes(path: str) -> tuple[Sky, ...]:
    """One equirectangular .hdr file, or all those below a folder, which may have none."""
    root = Path(path).expanduser()
    if not root.exists():
        raise ValueError(f"{root}: no such file or folder")
    if root.is_file() and root.suffix.lower() != ".hdr":
        raise ValueError(f"{root}: a light probe must be a Radiance .hdr file")
    files = [root] if root.is_file() else find(root, (".hdr",))
    if len(files) > MAX_PROBES:
        raise ValueError(f"{root}: holds {len(files)} probes, and the limit is {MAX_PROBES}")
    return tuple(_probe(file) for file in files)


def _probe(file: Path) -> Sky:
    planes = read_floats(file)
    _, height, width = planes.shape
    if abs(width - 2 * height) > 1 or height < 4:
        raise ValueError(f"{file}: is {width}×{height}, but a probe is twice as wide as high, and at least 8×4")
    rows = min(height - height % 2, MAX_HEIGHT)
    down = _averages(-np.cos(np.linspace(0, np.pi, height + 1)), -np.cos(np.linspace(0, np.pi, rows + 1)))
    across = _averages(np.linspace(0, 1, width + 1), np.linspace(0, 1, 2 * rows + 1))
    radiance = np.stack([down @ plane @ across.T for plane in planes], -1)
    if not _daylight(radiance) @ LUMINANCE > 0:
        raise ValueError(f"{file}: is black above the horizon, so it would light nothing")
    return _exposed(*_split_sun(radiance))


def _averages(old: NDArray[np.float64], new: NDArray[np.float64]) -> sparse.csr_array:
    """The matrix that averages bins with the `old` edges into bins with the `new`, by their overlap."""
    edges = np.union1d(old, new)
    row, column = (np.searchsorted(bins, edges[:-1], "right") - 1 for bins in (new, old))
    return sparse.csr_array(((np.diff(edges) / np.diff(new)[row]).astype(np.float32), (row, column)))


def _solid_angles(height: int) -> Floats:
    """Of one texel in each row (H, 1)."""
    return (-np.diff(np.cos(np.linspace(0, np.pi, height + 1))) * np.pi / height).astype(np.float32)[:, None]


def _daylight(radiance: Floats) -> Floats:
    """Irradiance / π (3,) on level ground."""
    height = len(radiance)
    up = np.maximum(np.cos(np.pi * (np.arange(height) + 0.5) / height), 0)
    return (up * _solid_angles(height)[:, 0]) @ radiance.sum(1) / np.pi


def _split_sun(radiance: Floats) -> tuple[Floats, Floats, Floats]:
    """Moves the light of the brightest spot above the horizon into a sun, if it is enough to cast a shadow."""
    height, rays, luminance = len(radiance), directions(len(radiance)).astype(np.float32), radiance @ LUMINANCE
    peak = np.unravel_index(luminance[: height // 2].argmax(), luminance.shape)
    away = np.degrees(np.arccos(np.clip(rays @ rays[peak], -1, 1)))
    radius = max(_DISC_DEG, 1.5 * 180 / height)
    glow = np.median(radiance[(away > radius) & (away < 2 * radius)], 0)
    excess = np.maximum(radiance - glow, 0) * (away <= radius)[..., None]
    light, rest = excess * _solid_angles(height)[..., None] / np.pi, radiance - excess
    sun_color = light.sum((0, 1))
    if luminance[peak] < 4 * glow @ LUMINANCE or sun_color @ LUMINANCE <= _SUN_SHARE * _daylight(rest) @ LUMINANCE:
        return radiance, rays[peak], np.zeros(3, np.float32)
    towards = np.tensordot(light @ LUMINANCE, rays, 2)
    return np.where(excess > 0, glow, radiance), towards / np.linalg.norm(towards), sun_color


def _exposed(radiance: Floats, sun_dir: Floats, sun_color: Floats) -> Sky:
    level = (_daylight(radiance) + sun_color * max(sun_dir[2], 0)) @ LUMINANCE
    sky = Sky(*(np.array(part, np.float32, order="C") for part in (radiance / level, sun_dir, sun_color / level)))
    for part in sky:
        part.flags.writeable = False
    return sky
