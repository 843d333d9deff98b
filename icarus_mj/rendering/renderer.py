"""Dressing worlds in materials and light, and drawing views of them."""

import dataclasses
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from icarus_mj.rendering.atlas import WHITE, Atlas, pack
from icarus_mj.rendering.camera import CameraConfig, tile_rays
from icarus_mj.rendering.scratch import scratch_tiles
from icarus_mj.rendering.shading import LIGHTING, SURFACE
from icarus_mj.rendering.tiles import draw_views
from icarus_mj.scene.geoms import BARE
from icarus_mj.scene.scene import LIGHT, MAX_LIGHTS, Lighting, Material, Scene
from icarus_mj.scene.worlds import Worlds
from randomization.looks import SUNS, Looks, LooksConfig, draw_looks
from randomization.streams import Keys
from randomization.textures import SIDE, texture_bank

QUALITIES = ("fast",)


class Frames(NamedTuple):
    rgb: NDArray[np.uint8]  # (N, H, W, 3)
    depth: NDArray[np.float32]  # (N, H, W) metres along the optical axis, inf where nothing is hit
    segmentation: NDArray[np.int32]  # (N, H, W) the geom's index, −1 where nothing is hit


class Renderer:
    """Draws `worlds`. After putting a scene there, `dress` it. `split` names the bank of textures."""

    def __init__(self, worlds: Worlds, looks: LooksConfig, split: str) -> None:
        self.worlds, self._looks, self._split = worlds, looks, split
        self._atlas = Atlas(_bank_atlas(split)[0])
        self._surfaces = np.zeros(worlds.geoms.shape, SURFACE)
        self._lighting = np.zeros(len(worlds.geoms), LIGHTING)
        self._lights = np.zeros((len(worlds.geoms), MAX_LIGHTS), LIGHT)
        self._own_surfaces: dict[Scene, NDArray[np.void]] = {}

    def dress(self, ids: NDArray[np.int64], keys: Keys) -> None:
        """Gives bare geoms, and scenes without lights, the looks that belong to the episodes' keys."""
        looks = draw_looks(self._looks, keys, self._surfaces.shape[1])
        surfaces = np.zeros(looks.texture.shape, SURFACE)
        surfaces["scale"], surfaces["side"] = 1.0 / looks.tile_m[..., None], SIDE
        surfaces["offset"], surfaces["tint"] = _bank_atlas(self._split)[1][looks.texture], pack(looks.color)
        self._surfaces[ids] = surfaces
        self._light(ids, _suns(looks), looks.ambient, np.zeros(3), looks.sky)
        for i in ids.tolist():
            scene = self.worlds.scenes[i]
            if scene.materials:
                own = np.flatnonzero(scene.geoms["material"] != BARE)
                self._surfaces[i, own] = self._surfaces_of(scene)[own]
            if (light := scene.lighting) is not None:
                self._light(i, light.lights, light.ambient, light.headlight, light.sky)

    def draw(
        self,
        camera: CameraConfig,
        ids: NDArray[np.int64],
        pos: NDArray[np.float64],
        quat: NDArray[np.float64],
        segmentation: bool = True,
    ) -> Frames:
        """A view of world `ids[n]` from each pose. Without `segmentation`, that array is empty."""
        shape = (len(ids), camera.height, camera.width)
        frames = Frames(
            np.empty((*shape, 3), np.uint8),
            np.empty(shape, np.float32),
            np.empty(shape if segmentation else (0, 0, 0), np.int32),
        )
        draw_views(
            self.worlds.geoms,
            self.worlds.count,
            self._surfaces,
            self._lighting,
            self._lights,
            self._atlas.texels,
            ids,
            np.ascontiguousarray(pos, np.float64),
            np.ascontiguousarray(quat, np.float64),
            *tile_rays(camera.width, camera.height, camera.pixel),
            np.float32(camera.pixel),
            scratch_tiles(),
            *frames,
        )
        return frames

    def _light(self, ids: Any, lights: NDArray[np.void], ambient: Any, headlight: Any, sky: Any) -> None:
        self._lights[ids, : lights.shape[-1]] = lights
        for name, value in zip(LIGHTING.names or (), (lights.shape[-1], ambient, headlight, pack(sky)), strict=True):
            self._lighting[name][ids] = value

    def _surfaces_of(self, scene: Scene) -> NDArray[np.void]:
        if scene not in self._own_surfaces:
            self._own_surfaces[scene] = surfaces = np.zeros(len(scene.geoms), SURFACE)
            for index, material in enumerate(scene.materials):
                users = scene.geoms["material"] == index
                entry = WHITE if material.texture is None else self._atlas.add(material.texture)
                cube = material.texture is not None and len(material.texture) > 1
                surfaces["offset"][users], surfaces["side"][users] = entry
                surfaces["tint"][users] = pack([*material.color, material.emission])
                surfaces["cube"][users] = cube
                surfaces["scale"][users] = _texture_scale(material, cube, scene.geoms["half"][users])
        return self._own_surfaces[scene]


def dressed(scene: Scene, looks: LooksConfig, split: str, key: np.uint64) -> Scene:
    """The scene with the looks of one episode written into it, as for `save_map`."""
    drawn = draw_looks(looks, np.array([key]), len(scene.geoms))
    geoms, materials = scene.geoms.copy(), list(scene.materials)
    for g in np.flatnonzero(geoms["material"] == BARE):
        geoms["material"][g] = len(materials)
        repeat = 2.0 / float(drawn.tile_m[0, g])
        texture = texture_bank(split)[drawn.texture[0, g]][None]
        materials.append(Material(tuple(drawn.color[0, g]), texture=texture, repeat=(repeat, repeat)))
    lighting = Lighting(_suns(drawn)[0], tuple(drawn.ambient[0]), sky=tuple(drawn.sky[0]))
    return dataclasses.replace(scene, geoms=geoms, materials=tuple(materials), lighting=scene.lighting or lighting)


def _texture_scale(material: Material, cube: bool, half: NDArray[np.float32]) -> NDArray[np.floating]:
    """As MuJoCo's renderer: `repeat` counts across the geom, or across two metres if `uniform`."""
    per_size = 1.0 / np.where(np.isfinite(half) & (half > 0), half, 1.0)
    if cube:
        return np.ones_like(half) if material.uniform else per_size
    return 0.5 * np.array(material.repeat)[[0, 1, 1]] * (np.ones_like(half) if material.uniform else per_size)


def _suns(looks: Looks) -> NDArray[np.void]:
    suns = np.zeros((len(looks.sun_dir), SUNS), LIGHT)
    suns["dir"], suns["color"], suns["directional"] = looks.sun_dir, looks.sun_color, True
    suns["attenuation"][..., 0] = 1.0
    return suns


@cache
def _bank_atlas(split: str) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The texels of a split's bank, and each texture's offset in them."""
    atlas = Atlas()
    offsets = np.array([atlas.add(texture[None]).offset for texture in texture_bank(split)])
    return atlas.texels, offsets
