"""Dressing worlds: each one's materials and light, drawn for an episode or taken from its scene."""

import dataclasses
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from icarus_mj.rendering.atlas import pack
from icarus_mj.rendering.lamps import flat_lights, lamp_places, photo_lights
from icarus_mj.rendering.library import library
from icarus_mj.rendering.records import CUBE, FLAT, LEAFY, LIGHTING, SURFACE
from icarus_mj.scene.geoms import BARE
from icarus_mj.scene.scene import LIGHT, MAX_LIGHTS, Lighting, Material, Scene
from icarus_mj.scene.worlds import Pool, Worlds
from randomization.config import LooksConfig
from randomization.looks import draw_light, draw_materials
from randomization.roles import LOOKS, ROLES, VARIANTS
from randomization.streams import Keys, episode_keys

_GLOWS = np.repeat([role.glows for role in ROLES.values()], VARIANTS)
_LEAFY = np.repeat([LEAFY * role.leafy << 16 for role in ROLES.values()], VARIANTS).astype(np.int32)
_NOTHING = np.zeros(0, SURFACE)
OWN_BOUNCE = 0.12  # of a map's own lamps


class Wardrobe:
    """After putting a scene in `worlds`, `dress` it. `split` names the bank of textures and skies.

    With it, `seed` picks the `looks.count` looks that episodes share.
    """

    def __init__(self, worlds: Worlds, looks: LooksConfig, split: str, photo: bool, seed: int = 0) -> None:
        self._worlds, self._cfg, self._photo, self._split, self._seed = worlds, looks, photo, split, seed
        self.library = library(split, tuple(looks.folders), looks.folder_share)
        self.looks = np.zeros((len(worlds), LOOKS), SURFACE)
        self.own = Pool(SURFACE, np.zeros((len(worlds), 2), np.int64))
        self.lighting = np.zeros(len(worlds), LIGHTING)
        self.lights = np.zeros((len(worlds), MAX_LIGHTS), LIGHT)
        self._known: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()  # by a scene, or a scene's lighting

    @property
    def tables(self) -> tuple[np.ndarray, ...]:
        return self.looks, self.own.rows, self.own.spans, self.lighting, self.lights, self.library.atlas.texels

    def dress(self, ids: NDArray[np.int64], keys: Keys) -> None:
        """Gives bare geoms, and scenes without lights, the looks that belong to the episodes' keys."""
        stock, scenes = self.library, [self._worlds.scenes[i] for i in ids.tolist()]
        keys = _limited(keys, self._cfg, self._split, self._seed)
        drawn = draw_materials(self._cfg, keys, stock.choices, stock.paintable)
        looks = stock.surfaces.take(drawn.texture)
        looks["scale"] /= drawn.stretch[..., None]
        looks["tint"] = pack(drawn.color) | -(1 << 24) * _GLOWS
        looks["finish"] |= _LEAFY
        self.looks.view(np.uint8)[ids] = looks.view(np.uint8)

        places = [lamp_places(scene) for scene in scenes]
        light = draw_light(self._cfg, keys, len(stock.skies), stock.user_skies, max(map(len, places)))
        floors = self._worlds.extent[ids, 0, 2]
        lighting, lights = photo_lights(light, stock.probes, places, floors) if self._photo else flat_lights(light)
        self.lighting.view(np.uint8).reshape(len(self.lighting), -1)[ids] = lighting.view(np.uint8).reshape(
            len(ids), -1
        )
        self.lights.view(np.uint8)[ids, : lights[0].nbytes] = lights.view(np.uint8)
        for i, scene in zip(ids.tolist(), scenes, strict=True):
            self.own.put(i, self._once(scene, self._surfaces_of) if scene.materials else _NOTHING)
            if scene.lighting is not None:
                self.lighting[i] = self._once(scene.lighting, self._lighting_of)
                self.lights[i, : len(scene.lighting.lights)] = scene.lighting.lights

    def _once(self, owner: Any, make: Any) -> Any:
        if owner not in self._known:
            self._known[owner] = make(owner)
        return self._known[owner]

    def _surfaces_of(self, scene: Scene) -> NDArray[np.void]:
        """As MuJoCo's renderer: `repeat` counts across the geom, or across two metres if `uniform`."""
        surfaces = np.zeros(len(scene.materials), SURFACE)
        for surface, material in zip(surfaces, scene.materials, strict=True):
            surface["offset"], surface["side"] = self.library.atlas.share(material.texture, material.detail)
            surface["tint"] = pack([*material.color, material.emission])
            surface["finish"] = pack([material.roughness, material.metallic])
            surface["mapping"], surface["per_size"] = CUBE if material.cube else FLAT, not material.uniform
            surface["scale"] = 1.0 if material.cube else 0.5 * np.array(material.repeat)[[0, 1, 1]]
        return surfaces

    def _lighting_of(self, own: Lighting) -> np.void:
        record = np.zeros(1, LIGHTING)[0]
        record["count"], record["ambient"], record["headlight"] = len(own.lights), own.ambient, own.headlight
        record["sky"], record["bounce"], record["probe_turn"] = pack(own.sky), OWN_BOUNCE, (1, 0)
        record["probe_side"], record["probe_gain"] = 1, np.array(own.sky) ** 2.2
        if own.probe is not None:
            probe = self.library.probe(own.probe)
            record["probe"], record["probe_side"], record["probe_gain"] = probe["offset"], probe["side"], probe["gain"]
            if own.probe_lights:
                record["ambient"], record["gradient"] = record["ambient"] + probe["ambient"], probe["gradient"]
        return record


def dressed(scene: Scene, looks: LooksConfig, split: str, key: np.uint64, seed: int = 0) -> Scene:
    """The scene with the materials and light of one episode at quality "photo" written into it, as for `save_map`."""
    wardrobe = Wardrobe(Worlds.of([scene]), looks, split, photo=True, seed=seed)
    wardrobe.dress(np.array([0]), np.array([key]))
    keys = _limited(np.array([key]), looks, split, seed)
    stock, geoms, materials = wardrobe.library, scene.geoms.copy(), list(scene.materials)
    drawn, bare = draw_materials(looks, keys, stock.choices, stock.paintable), scene.geoms["material"] == BARE
    for look in np.unique(geoms["look"][bare]):
        geoms["material"][bare & (geoms["look"] == look)] = len(materials)
        texture = stock.textures[drawn.texture[0, look]]
        repeat = 2.0 / (texture.size_m * float(drawn.stretch[0, look])) if texture.size_m else 1.0
        surface = texture.albedo[None], (repeat, repeat), bool(texture.size_m), 1.0, 1.0, texture.detail[None]
        materials.append(Material(tuple(drawn.color[0, look].tolist()), float(_GLOWS[look]), *surface))

    lit, light = wardrobe.lighting[0], draw_light(looks, keys, len(stock.skies), stock.user_skies, 0)
    sky, outdoors = stock.skies[light.sky[0]].radiance, not len(lamp_places(scene))
    sky = (
        np.roll(sky, -round(light.turn[0] / np.pi * len(sky)), 1)
        * lit["probe_gain"]
        / stock.probes[light.sky[0]]["gain"]
    )
    color = tuple((sky[: len(sky) // 2].mean((0, 1)).clip(0, 1) ** (1 / 2.2)).tolist())
    ambient = (0.0, 0.0, 0.0) if outdoors else tuple(lit["ambient"].tolist())
    lighting = Lighting(wardrobe.lights[0, : lit["count"]], ambient, sky=color, probe=sky, probe_lights=outdoors)
    return dataclasses.replace(scene, geoms=geoms, materials=tuple(materials), lighting=scene.lighting or lighting)


def _limited(keys: Keys, looks: LooksConfig, split: str, seed: int) -> Keys:
    return episode_keys(seed, f"looks/{split}", keys % np.uint64(looks.count), 0) if looks.count else keys
