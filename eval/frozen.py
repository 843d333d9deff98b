"""What suite version 1 is: checksums of its maps, looks, vehicles and winds. Run it to compare them with the code's.

Results of two versions cannot be compared. A change that alters a checksum must raise VERSION.
"""

import hashlib

import numpy as np

from eval.maps import OBSTACLES, SPLIT, checksum, find_maps, trial
from icarus_mj.physics.fleet import Fleet, FleetConfig
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.generators import BUILT_IN
from icarus_mj.scene.scene import Scene
from randomization.grammar import Sampler, make_rules
from randomization.imaging import ImagingConfig
from randomization.looks import LooksConfig

VERSION = 1
GROUPS = (*BUILT_IN, *(f"{name}/moving" for name in BUILT_IN if name.partition("-")[0] in OBSTACLES))
CHECKSUMS = {
    "corridor-easy": "eac86d9b8b01",
    "corridor-medium": "faf64ff58f39",
    "corridor-hard": "46ac37241939",
    "forest-easy": "a52a7f12fb74",
    "forest-medium": "342b0e63a90f",
    "forest-hard": "ad770e930a34",
    "warehouse-easy": "67ee9cc32c05",
    "warehouse-medium": "602d8a05c7d8",
    "warehouse-hard": "004ba0c27ee8",
    "spheres-easy": "d8e243f19bfb",
    "spheres-medium": "23441ef986cb",
    "spheres-hard": "e34288d79925",
    "track-easy": "c5c4e0033fa4",
    "track-medium": "a8f131aaff8a",
    "track-hard": "5a0e565862d0",
    "corridor-easy/moving": "dac35755cbcd",
    "corridor-medium/moving": "ef844c20e103",
    "corridor-hard/moving": "5dbf46a1e7f0",
    "forest-easy/moving": "a14e6d1e4f88",
    "forest-medium/moving": "84907e34b73c",
    "forest-hard/moving": "360972e0d972",
    "warehouse-easy/moving": "1887a1573046",
    "warehouse-medium/moving": "781a6c59d170",
    "warehouse-hard/moving": "5bf6eb8f2db7",
    "spheres-easy/moving": "0ecb8e971ce3",
    "spheres-medium/moving": "02b9b2f11c37",
    "spheres-hard/moving": "6349830d3f1b",
    "looks": "b9aa7af5d83a",
    "draws": "65eb6b4d423b",
}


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
    cameras.reset(make_rules(ImagingConfig(), {}, 1.0), ids, keys, keys)
    return _short(_bytes([*(100 * values for values in fleet.draws.values()), fleet.wind_w, cameras.table]))


def _bytes(arrays: list[np.ndarray]) -> bytes:
    return np.rint(100 * np.concatenate([np.ravel(array) for array in arrays])).astype("<i8").tobytes()


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


if __name__ == "__main__":
    for name, found in checksums().items():
        print(f'    "{name}": "{found}",' + "  # changed" * (found != CHECKSUMS.get(name)))
