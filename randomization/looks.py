"""Each episode's materials and light."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from randomization.streams import Keys, fork, normal, uniform
from randomization.textures import BANK_SIZE

SUNS = 2  # a key light and a weaker fill light


@dataclass
class LooksConfig:
    """Pairs are the least and the most, drawn uniformly."""

    palette: int = field(default=16, metadata={"min": 1, "max": 256})  # materials that a world's geoms share
    brightness: list[float] = field(default_factory=lambda: [0.3, 1.0], metadata={"min": 0, "max": 1})
    saturation: list[float] = field(default_factory=lambda: [0.2, 0.9], metadata={"min": 0, "max": 1})
    tile_m: list[float] = field(default_factory=lambda: [0.6, 3.0], metadata={"min": 0.01})
    ambient: list[float] = field(default_factory=lambda: [0.3, 0.65], metadata={"min": 0})
    sun: list[float] = field(default_factory=lambda: [0.3, 0.8], metadata={"min": 0})

    def check(self) -> None:
        for name, pair in vars(self).items():
            if isinstance(pair, list) and (len(pair) != 2 or pair[0] > pair[1]):
                raise ValueError(f"{name} must be [least, most], not {pair}")


class Looks(NamedTuple):
    texture: NDArray[np.int64]  # (N, G) index into the texture bank
    color: NDArray[np.float64]  # (N, G, 3)
    tile_m: NDArray[np.float64]  # (N, G) the side of one repeat of the texture
    sun_dir: NDArray[np.float64]  # (N, SUNS, 3) the way the light travels
    sun_color: NDArray[np.float64]  # (N, SUNS, 3)
    ambient: NDArray[np.float64]  # (N, 3)
    sky: NDArray[np.float64]  # (N, 3)


def draw_looks(cfg: LooksConfig, keys: Keys, num_geoms: int) -> Looks:
    """A geom's look does not depend on `num_geoms`."""
    keys = fork(keys, "looks")
    choice = (uniform(fork(keys, "choice"), num_geoms) * cfg.palette).astype(np.int64)
    material = uniform(fork(keys, "palette"), cfg.palette, 6)[np.arange(len(keys))[:, None], choice]
    world = uniform(fork(keys, "world"), 5 + 4 * SUNS)
    saturation = _between(cfg.saturation, world[:, 0])[:, None, None]
    hue = 1.0 - saturation * material[..., :3]
    color = hue / hue.max(-1, keepdims=True) * _between(cfg.brightness, material[..., 3:4])

    sun_dir = normal(fork(keys, "sun"), SUNS, 3)
    sun_dir[:, 0, 2] = -np.abs(sun_dir[:, 0, 2])  # the key light is overhead
    sun = world[:, 5:].reshape(-1, SUNS, 4)
    strength = _between(cfg.sun, sun[..., :1]) * 0.5 ** np.arange(SUNS)[:, None]
    return Looks(
        texture=(material[..., 4] * BANK_SIZE).astype(np.int64),
        color=color,
        tile_m=_between(cfg.tile_m, material[..., 5]),
        sun_dir=sun_dir / np.linalg.norm(sun_dir, axis=-1, keepdims=True),
        sun_color=strength * (1.0 - 0.25 * sun[..., 1:]),
        ambient=np.repeat(_between(cfg.ambient, world[:, 1:2]), 3, axis=1),
        sky=np.array([0.45, 0.6, 0.75]) + 0.25 * world[:, 2:5],
    )


def _between(pair: list[float], unit: NDArray[np.float64]) -> NDArray[np.float64]:
    return pair[0] + (pair[1] - pair[0]) * unit
