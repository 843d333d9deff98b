"""The textures and skies that episodes draw from, laid out in an atlas."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.rendering.atlas import Atlas, pack
from icarus_mj.rendering.records import FITTED, SURFACE, TRUE_SCALE
from randomization.looks import texture_choices
from randomization.materials.bank import material_bank
from randomization.materials.folders import load_folder
from randomization.materials.skies import directions, load_probes, radiance_at, sky_bank

STAINS = {"grass": 0.9, "soil": 0.9, "foliage": 0.9, "bark": 0.7, "rock": 0.7, "concrete": 0.4, "asphalt": 0.5}
PROBE = np.dtype(
    [
        ("offset", "i4"),
        ("side", "f4"),
        ("gain", "f4"),  # the radiance of a white texel
        ("ambient", "f4", (3,)),  # with `gradient`, the light on a surface as a linear function of its normal
        ("gradient", "f4", (3, 3)),
        ("horizon", "f4", (3,)),
        ("sun_dir", "f4", (3,)),
        ("sun_color", "f4", (3,)),
    ]
)


class Library:
    """A split's procedural bank, and after it what is in the user's folders."""

    def __init__(self, split: str, folders: tuple[str, ...], share: float) -> None:
        try:
            found = [(load_folder(folder), load_probes(folder)) for folder in folders]
        except ValueError as error:
            raise InputError(f"looks.folders: {error}") from None
        users, user_skies = [t for textures, _ in found for t in textures], [s for _, skies in found for s in skies]
        self.atlas, self.user_skies = Atlas(), len(user_skies)
        self.textures, self.skies = (*material_bank(split), *users), (*sky_bank(split), *user_skies)
        self.choices = texture_choices(material_bank(split), users, share)
        self.paintable = np.array([texture.paintable for texture in self.textures])
        self.surfaces = np.zeros(len(self.textures), SURFACE)
        for surface, texture in zip(self.surfaces, self.textures, strict=True):
            entry = self.atlas.add(texture.albedo[None], texture.detail[None], STAINS.get(texture.kind, 0.15))
            surface["offset"], surface["side"], surface["finish"] = *entry, pack([1, 1])
            surface["mapping"], surface["per_size"] = TRUE_SCALE if texture.size_m else FITTED, not texture.size_m
            surface["scale"] = 1 / (texture.size_m or 1.0)
        self.probes = np.array([self.probe(sky.radiance) for sky in self.skies], PROBE)
        self.probes["sun_dir"] = [sky.sun_dir for sky in self.skies]
        self.probes["sun_color"] = [sky.sun_color for sky in self.skies]

    def probe(self, radiance: NDArray[np.float32]) -> np.void:
        """Adds a sky (H, 2H, 3) to the atlas, and sums its light."""
        height, probe = len(radiance), np.zeros(1, PROBE)[0]
        rays = directions(height).reshape(-1, 3)
        areas = np.hypot(rays[:, :1], rays[:, 1:2])
        weighted = radiance.reshape(-1, 3) * (areas / areas.sum())
        probe["ambient"], probe["gradient"] = weighted.sum(0), 2 * weighted.T @ rays
        probe["horizon"] = radiance[height * 3 // 8 : height // 2 + 1].mean((0, 1))
        probe["gain"] = max(np.quantile(radiance, 0.998), 1e-6)

        side = 2 * height
        y, x = ((np.mgrid[:side, :side] + 0.5) / side - 0.5) / 0.49  # the inverse of `sky_place`
        disc = radiance_at(radiance, 2 * np.arcsin(np.hypot(x, y).clip(max=1)), np.arctan2(y, x))
        texels = (255 * (disc / probe["gain"]).clip(0, 1) ** (1 / 2.2) + 0.5).astype(np.uint8)
        probe["offset"], probe["side"] = self.atlas.share(texels[None], None)
        return probe


@cache
def library(split: str, folders: tuple[str, ...], share: float) -> Library:
    return Library(split, folders, share)
