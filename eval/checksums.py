"""Checksums of the suite's maps, looks, vehicles and winds, as the code now makes them."""

import hashlib

import numpy as np

from eval.maps import OBSTACLES, SPLIT, checksum, find_maps, trial
from icarus_mj.physics.config import FleetConfig
from icarus_mj.physics.fleet import Fleet
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.config import BUILT_IN
from icarus_mj.scene.scene import Scene
from randomization.config import LooksConfig
from randomization.grammar import Sampler, make_rules
from randomization.imaging import ImagingConfig

GROUPS = (*BUILT_IN, *(f"{name}/moving" for name in BUILT_IN if name.partition("-")[0] in OBSTACLES))


def checksums() -> dict[str, str]:
    found, firsts = {}, []
    for name in GROUPS:
        scenes = find_maps([name])[name]
        found[name] = _short(b"".join(map(checksum, scenes)))
        firsts += scenes[:1] * (name in BUILT_IN)
    return found | {"looks": _short(_bytes([value for s in firsts for value in _look(s)])), "draws": _draws(firsts)}


def _look(scene: Scene) -> list[np.ndarray]:
    """Textures count by their mean level, since machines differ in a few texels."""
    worn = dressed(scene, LooksConfig(), SPLIT, trial(scene, 0, 0.0, 0).key)
    assert worn.lighting
    textures = [material.texture.mean().round() for material in worn.materials if material.texture is not None]
    paints = [(*material.color, *material.repeat) for material in worn.materials]
    return [np.array(textures), np.array(paints), worn.lighting.lights["color"], worn.lighting.lights["dir"]]


def _draws(scenes: list[Scene]) -> str:
    """The vehicles, cameras and first gusts of an episode on each."""
    ids, keys = np.arange(len(scenes)), np.array([trial(scene, 0, 5.0, 0).key for scene in scenes])
    fleet, cameras = Fleet(FleetConfig(), len(ids)), Sampler(ImagingConfig, len(ids))
    fleet.reset(ids, keys, (0, 0, 2), 0, 0, np.full(len(ids), 5.0))
    cameras.reset(make_rules(ImagingConfig(), {}, 1.0), ids, keys)
    return _short(_bytes([*(100 * values for values in fleet.draws.values()), fleet.wind_w, cameras.table]))


def _bytes(arrays: list[np.ndarray]) -> bytes:
    return np.rint(100 * np.concatenate([np.ravel(array) for array in arrays])).astype("<i8").tobytes()


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
