"""The procedural material library. Each split has its own."""

from collections.abc import Callable
from functools import cache

import numpy as np

from randomization.materials import fitted, manufactured, masonry, nature
from randomization.materials.canvas import SIDE, Canvas, Surface
from randomization.materials.texture import Texture, lean, pack, tilt
from randomization.streams import episode_keys

VARIANTS = 5
_RECIPES: dict[str, Callable[[Canvas, int], Surface]] = {
    "concrete": masonry.concrete,
    "brick": masonry.brick,
    "plaster": masonry.plaster,
    "tile": masonry.tile,
    "wood": manufactured.wood,
    "metal": manufactured.metal,
    "cardboard": fitted.cardboard,
    "bark": nature.bark,
    "foliage": nature.foliage,
    "grass": nature.grass,
    "soil": nature.soil,
    "asphalt": masonry.asphalt,
    "sign": fitted.sign,
    "paint": manufactured.paint,
    "door": fitted.door,
    "crate": fitted.crate,
    "panel": masonry.panel,
    "corrugated": manufactured.corrugated,
    "rock": nature.rock,
    "pattern": manufactured.pattern,
}
KINDS = tuple(_RECIPES)
_PAINTABLE = ("plaster", "paint", "corrugated", "pattern")
_FITTED_M = 1.0  # the side that a fitted texture's slopes assume


@cache
def material_bank(split: str) -> tuple[Texture, ...]:
    """VARIANTS textures of each of KINDS, in that order. Splits ("train", "validation", "test") share none."""
    canvas = Canvas(np.random.default_rng(episode_keys(0, f"materials/{split}", [0], 0)))
    return tuple(_finish(kind, make(canvas, i)) for kind, make in _RECIPES.items() for i in range(VARIANTS))


def _finish(kind: str, surface: Surface) -> Texture:
    texel_mm = 1000 * (surface.size_m or _FITTED_M) / SIDE
    normal = lean(*surface.slopes) if surface.slopes else tilt(surface.height_mm, texel_mm)
    # No real surface is blacker than soot or whiter than snow, and bounced light would show it.
    color = np.clip(surface.color, 16, 243)
    maps = pack(color, normal, np.clip(surface.roughness, 0.05, 1.0), surface.metalness)
    return Texture(kind, *maps, float(surface.size_m), kind in _PAINTABLE)
