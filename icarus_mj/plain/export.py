"""From a scene to MuJoCo, by way of the very file that `save_map` gives a user."""

import dataclasses
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from icarus_mj.scene.geoms import BARE
from icarus_mj.scene.mjcf_out import save_map
from icarus_mj.scene.scene import Scene

EXPORTS_PER_FOLDER = 256  # exports share a folder's textures, but each leaves a sky of its own there


class _Exporter:
    def __init__(self) -> None:
        self._count, self._folder = 0, TemporaryDirectory(prefix="icarus-")

    def __call__(self, scene: Scene) -> mujoco.MjSpec:
        self._count += 1
        if not self._count % EXPORTS_PER_FOLDER:
            self._folder.cleanup()
            self._folder = TemporaryDirectory(prefix="icarus-")
        path = Path(self._folder.name, "world.xml")
        save_map(scene, path)
        return mujoco.MjSpec.from_file(str(path))


_exporter = cache(_Exporter)


def exported(scene: Scene) -> mujoco.MjSpec:
    """Compile it before exporting another: its asset files do not last."""
    return _exporter()(scene)


def undressed(scene: Scene) -> Scene:
    geoms = scene.geoms.copy()
    geoms["material"] = BARE
    return dataclasses.replace(scene, geoms=geoms, materials=(), lighting=None)


def coarser(scene: Scene, kept: int, side: int, details: bool) -> Scene:
    """With textures of at most `side` texels, but for its first `kept` materials; and a sky to match.

    Without `details`, no material has a map of normals, roughness or metal.
    """
    materials = list(scene.materials)
    for index, material in enumerate(materials):
        texture, detail = material.texture, material.detail if details else None
        if index >= kept:
            texture, detail = _shrunk(texture, side), _shrunk(detail, side // 2)
        materials[index] = dataclasses.replace(material, texture=texture, detail=detail)
    lighting = scene.lighting
    if lighting is not None and lighting.probe is not None and not len(lighting.probe) % (side // 2):
        rows = side // 2  # a face of the skybox gets as many texels a side
        probe = lighting.probe.reshape(rows, len(lighting.probe) // rows, 2 * rows, -1, 3).mean((1, 3))
        lighting = dataclasses.replace(lighting, probe=probe)
    return dataclasses.replace(scene, materials=tuple(materials), lighting=lighting)


def _shrunk(faces: NDArray[np.uint8] | None, side: int) -> NDArray[np.uint8] | None:
    if faces is None or (factor := faces.shape[1] // side) < 2:
        return faces
    mode = "RGB" if faces.shape[3] == 3 else "CMYK"  # four plain channels: RGBA would be weighted by the last
    size = faces.shape[2], faces.shape[1]
    return np.stack([np.asarray(Image.frombytes(mode, size, face.tobytes()).reduce(factor)) for face in faces])
