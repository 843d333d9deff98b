"""What a bare geom stands for, and the materials that are plausible for it."""

from typing import NamedTuple

VARIANTS = 4  # materials that an episode draws for each role


class Role(NamedTuple):
    kinds: dict[str, float]  # of texture, with their weights
    saturation: tuple[float, float] = (0.1, 0.85)  # of paint, on the textures that take it
    brightness: tuple[float, float] = (0.35, 0.95)
    hues: tuple[float, ...] = ()  # the usual ones, in turns from red by way of green; none for any hue
    glows: bool = False
    tame: bool = False  # never wild, since it must be recognised
    leafy: bool = False  # an ellipsoid of this role has a ragged outline, and lets some light through


PALE, WHITE = ((0.0, 0.35), (0.6, 1.0)), ((0.0, 0.08), (0.85, 1.0))
ROLES = {
    "any": Role({"paint": 3, "plaster": 1, "concrete": 1, "wood": 1, "metal": 1, "brick": 1, "tile": 0.5}),
    "floor": Role({"tile": 4, "concrete": 2, "wood": 2, "asphalt": 0.3, "paint": 0.5}, *PALE),
    "wall": Role({"plaster": 5, "brick": 1.5, "concrete": 1.5, "tile": 0.4, "wood": 0.4}, *PALE),
    "ceiling": Role({"panel": 4, "plaster": 2, "concrete": 1.5}, *WHITE),
    "trim": Role({"paint": 3, "wood": 1, "metal": 0.5}, (0.0, 0.5), (0.2, 0.9)),
    "door": Role({"door": 1}),
    "sign": Role({"sign": 1}),
    "lamp": Role({"paint": 1}, *WHITE, glows=True, tame=True),
    "pillar": Role({"concrete": 3, "plaster": 2, "paint": 2, "brick": 1, "metal": 1}, (0.0, 0.7)),
    "pipe": Role({"paint": 2, "metal": 2}),
    "crate": Role({"crate": 3, "cardboard": 2, "paint": 1.5, "metal": 0.5, "wood": 0.5}, (0.1, 0.7), (0.3, 0.8)),
    "carton": Role({"cardboard": 6, "crate": 1}),
    "ball": Role({"paint": 4, "metal": 1, "concrete": 0.7, "pattern": 1, "rock": 0.3}),
    "steel": Role({"metal": 1, "paint": 1}, (0.0, 0.2), (0.3, 0.8)),
    "rack": Role({"paint": 1}, (0.6, 0.9), (0.35, 0.8), (0.61, 0.05, 0.59, 0.08)),
    "pallet": Role({"wood": 1}),
    "slab": Role({"concrete": 5, "asphalt": 1}),
    "cladding": Role({"corrugated": 4, "concrete": 1, "brick": 1}, (0.0, 0.12), (0.6, 1.0)),
    "marking": Role({"paint": 1}, (0.3, 0.9), (0.75, 0.95), (0.13,)),
    "ground": Role({"soil": 3, "grass": 1}),
    "field": Role({"grass": 4, "asphalt": 1, "soil": 0.7}),
    "trunk": Role({"bark": 1}),
    "foliage": Role({"foliage": 1}, leafy=True),
    "rock": Role({"rock": 1}),
    "gate": Role({"paint": 6, "pattern": 1}, (0.7, 1.0), (0.65, 1.0), tame=True),
    "stripe": Role({"paint": 1}, (0.0, 0.1), (0.05, 1.0), tame=True),
}
LOOKS = len(ROLES) * VARIANTS


def look(role: str, variant: int = 0) -> int:
    """The number for a geom's `look`. Geoms of one look wear one material in an episode."""
    return list(ROLES).index(role) * VARIANTS + variant % VARIANTS
