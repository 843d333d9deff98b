"""Each episode's materials and light."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from randomization.config import LooksConfig
from randomization.materials.texture import Texture
from randomization.roles import LOOKS, ROLES, VARIANTS, Role
from randomization.streams import Keys, fork, normal, uniform

SUNS = 2  # at quality "fast": a key light and a weaker fill light
CHOICES = 1024  # entries in each role's table of textures
WILD_PAINT = (0.0, 0.95, 0.3, 1.0)  # least and most saturation and brightness


class Materials(NamedTuple):
    """Of every look (N, LOOKS)."""

    texture: NDArray[np.int64]
    color: NDArray[np.float32]  # (N, LOOKS, 3) sRGB, which multiplies the texture's
    stretch: NDArray[np.float32]  # of the texture, from its true scale


class Light(NamedTuple):
    """Of every world (N,). Strengths are about 1."""

    sky: NDArray[np.int64]
    turn: NDArray[np.float64]  # rad, of the sky about z
    sun: NDArray[np.float64]
    ambient: NDArray[np.float64]
    fog: NDArray[np.float64]
    daylight: NDArray[np.float64]  # outside a room, over its lamps
    lamp_color: NDArray[np.float64]  # (N, 3)
    lamps: NDArray[np.float64]  # (N, L) each one's strength
    flat_dir: NDArray[np.float64]  # (N, SUNS, 3) the way the light of quality "fast" travels


def texture_choices(bank: Sequence[Texture], users: Sequence[Texture], share: float) -> NDArray[np.int64]:
    """(roles + 1, CHOICES) indices into both, each as often as it should be drawn. The last row is for wild draws."""
    kinds = np.array([texture.kind for texture in (*bank, *users)])
    rows = []
    for wanted in [*(role.kinds for role in ROLES.values()), dict.fromkeys(kinds, 1.0) | {"pattern": 5.0}]:
        weights = np.array([wanted.get(kind, 0.0) for kind in kinds])
        ours, theirs = weights[: len(bank)], weights[len(bank) :] + (kinds[len(bank) :] == "any")
        ours = ours / (kinds[: len(bank), None] == kinds[: len(bank)]).sum(1)
        parts = (
            [ours / ours.sum() * (1 - share), theirs / theirs.sum() * share] if theirs.any() else [ours / ours.sum()]
        )
        rows.append(np.searchsorted(np.concatenate(parts).cumsum(), (np.arange(CHOICES) + 0.5) / CHOICES))
    return np.array(rows)


def draw_materials(cfg: LooksConfig, keys: Keys, choices: NDArray[np.int64], paintable: NDArray[np.bool_]) -> Materials:
    """A wild material is any texture, in any colour and at any scale."""
    shape, keys = (len(keys), LOOKS), fork(keys, "materials")
    drawn = Materials(np.empty(shape, np.int64), np.empty((*shape, 3), np.float32), np.empty(shape, np.float32))
    wild = _between(cfg.wild, uniform(fork(keys, "wild"), 1)[:, 0])
    _draw(uniform(keys, LOOKS, 6), wild, choices, paintable, _PAINTS, _HUES, _TAME, *drawn)
    return drawn


def draw_light(cfg: LooksConfig, keys: Keys, skies: int, users: int, lamps: int) -> Light:
    """Of `skies`, the last `users` are from `cfg.folders`."""
    keys = fork(keys, "light")
    unit = uniform(keys, 10 + lamps).T
    theirs = (unit[0] < cfg.folder_share) & (users > 0)
    flat_dir = normal(fork(keys, "flat"), SUNS, 3)
    flat_dir[:, 0, 2] = -np.abs(flat_dir[:, 0, 2])  # the key light is overhead
    warmth, green = 0.5 * unit[7] - 0.12, 0.08 * unit[8]  # from daylight tubes to warm bulbs
    return Light(
        sky=np.where(theirs, skies - users + unit[1] * users, unit[1] * (skies - users)).astype(np.int64),
        turn=2 * np.pi * unit[2],
        sun=_between(cfg.sun, unit[3]),
        ambient=_between(cfg.ambient, unit[4]),
        fog=_between(cfg.fog, unit[5]),
        daylight=1.0 + 3.0 * unit[6],
        lamp_color=np.column_stack([1 + 0.4 * warmth, 1 + green, 1 - warmth]),
        lamps=(_between(cfg.lamps, unit[9]) * (0.7 + 0.6 * unit[10:])).T,
        flat_dir=flat_dir / np.linalg.norm(flat_dir, axis=-1, keepdims=True),
    )


_PAINTS = np.array([*((*role.saturation, *role.brightness) for role in ROLES.values()), WILD_PAINT])
_HUES = np.array([np.resize(role.hues or -1.0, 4) for role in (*ROLES.values(), Role({}))])
_TAME = np.array([role.tame for role in ROLES.values()])


@njit(cache=True)
def _draw(
    units: Any,
    wild: Any,
    choices: Any,
    paintable: Any,
    paints: Any,
    hues: Any,
    tame: Any,
    texture: Any,
    color: Any,
    stretch: Any,
) -> None:
    for n in range(len(units)):
        for k in range(units.shape[1]):
            chance, which, hue, strong, bright, size = units[n, k]
            is_wild = chance < wild[n] and not tame[k // VARIANTS]
            row = len(paints) - 1 if is_wild else k // VARIANTS
            texture[n, k] = choices[row, int(which * choices.shape[1])]
            saturation = paints[row, 0] + (paints[row, 1] - paints[row, 0]) * strong
            brightness = paints[row, 2] + (paints[row, 3] - paints[row, 2]) * bright
            if not paintable[texture[n, k]]:
                saturation, brightness = (0.6 if is_wild else 0.08) * strong, 0.8 + 0.2 * bright
            if hues[row, 0] >= 0:
                hue = hues[row, int(4 * hue)] + 0.04 * (4 * hue % 1 - 0.5)
            for channel in range(3):
                away = abs((6 * hue - 2 * channel + 3) % 6 - 3)  # sixths of the colour wheel
                color[n, k, channel] = brightness * (1 - saturation * min(max(away - 1, 0.0), 1.0))
            stretch[n, k] = 0.4 + 2.1 * size if is_wild else 0.9 + 0.2 * size


def _between(pair: list[float], unit: NDArray[np.float64]) -> NDArray[np.float64]:
    return pair[0] + (pair[1] - pair[0]) * unit
