"""The materials of a compiled model."""

import math
from functools import cache

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from icarus_mj.errors import InputError
from icarus_mj.scene.scene import Color, Material
from icarus_mj.scene.skybox import GAMMA

Faces = NDArray[np.uint8]  # (1 or 6, H, W, channels)
_USED = ("rgb", "rgba", "normal", "occlusion", "roughness", "metallic", "orm")
_REFUSED = ("emissive", "opacity")
ROLES = {role: int(getattr(mujoco.mjtTextureRole, f"mjTEXROLE_{role.upper()}")) for role in _USED + _REFUSED}
VARIANT = "@"  # material `a@1` is material `a`, adjusted to how MuJoCo draws some geom
_KTX = b"\xabKTX"


class Materials:
    """Gathers in `found` the materials that geoms wear. Each set of layers is read once."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self._maps = model, cache(self._read_maps)
        self.found: list[Material] = []
        self._numbers: dict[tuple[float, ...], int] = {}

    def number(self, index: int, rgba: NDArray[np.floating]) -> int:
        """The place in `found` of the model's material `index`, or of none if it is negative, in a geom's colour."""
        if index >= 0:
            stem = self._model.mat(index).name.partition(VARIANT)[0]
            index = base if (base := mujoco.mj_name2id(self._model, mujoco.mjtObj.mjOBJ_MATERIAL, stem)) >= 0 else index
        number = self._numbers.setdefault((index, *rgba.tolist()), len(self.found))
        if number == len(self.found):
            self.found.append(self._read(index, rgba))
        return number

    def _read(self, index: int, rgba: NDArray[np.floating]) -> Material:
        model = self._model
        if index < 0:
            return Material(as_color(rgba))
        has = {role: model.mat_texid[index, slot] >= 0 for role, slot in ROLES.items()}
        for role in filter(has.get, _REFUSED):
            raise InputError(f"the {role} layer of material {model.mat(index).name} is not supported")
        roughness, metallic = float(model.mat_roughness[index]), float(model.mat_metallic[index])
        if roughness < 0:
            classic = _phong_roughness(float(model.mat_specular[index]), float(model.mat_shininess[index]))
            roughness = 1.0 if has["roughness"] or has["orm"] else classic
        texture, detail = self._maps(tuple(model.mat_texid[index].tolist()))
        return Material(
            as_color(rgba),
            emission=min(float(model.mat_emission[index]), 1.0),
            texture=texture,
            repeat=tuple(model.mat_texrepeat[index].tolist()),
            uniform=bool(model.mat_texuniform[index]),
            roughness=roughness,
            metallic=metallic if metallic >= 0 else float(has["metallic"] or has["orm"]),
            detail=detail,
        )

    def _read_maps(self, ids: tuple[int, ...]) -> tuple[Faces | None, Faces | None]:
        layers = {role: read_texture(self._model, ids[ROLES[role]]) for role in _USED if ids[ROLES[role]] >= 0}
        if "orm" in layers:
            layers |= zip(("occlusion", "roughness", "metallic"), np.split(layers["orm"], 3, axis=3), strict=True)
        texture, detail = layers.get("rgb", layers.get("rgba")), None
        if "occlusion" in layers and (layers["occlusion"] < 255).any():
            color, shade = _matched([_plain(255, 255, 255) if texture is None else texture, layers["occlusion"]])
            texture = np.rint(color * (shade[..., :1] / 255) ** (1 / GAMMA)).astype(np.uint8)
        plain = {"normal": _plain(128, 128), "roughness": _plain(255), "metallic": _plain(255)}
        if plain.keys() & layers.keys():
            normal, roughness, metallic = _matched([layers.get(role, plain[role]) for role in plain])
            detail = np.concatenate([normal[..., :2], roughness[..., :1], metallic[..., :1]], 3)
        return texture, detail


def read_texture(model: mujoco.MjModel, index: int) -> Faces:
    """As red, green and blue."""
    try:
        pixels, _ = mujoco.mj_loadTexture(model, index)
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"texture {model.tex(index).name or index} cannot be read: {error}") from None
    if pixels.ravel()[: len(_KTX)].tobytes() == _KTX:
        raise InputError(f"texture {model.tex(index).name or index} is a KTX file; only PNG is supported")
    if pixels.shape[2] == 4 and (pixels[..., 3] < 128).any():
        raise InputError(f"texture {model.tex(index).name or index} has transparent parts, which are not supported")
    rgb, side = pixels[..., [0, 1, 2] if pixels.shape[2] >= 3 else [0, 0, 0]], pixels.shape[1]
    if model.tex_type[index] == mujoco.mjtTexture.mjTEXTURE_2D:
        return rgb[None]
    return np.broadcast_to(rgb.reshape(-1, side, side, 3), (6, side, side, 3))


def as_color(values: NDArray[np.floating]) -> Color:
    return float(values[0]), float(values[1]), float(values[2])


def _phong_roughness(specular: float, shininess: float) -> float:
    """That of a highlight as wide as OpenGL's, and rougher as the highlight gets fainter."""
    glossy = math.pow(2 / (2 + 128 * max(shininess, 0.0)), 0.25)
    return 1 - min(max(specular, 0.0), 1.0) * (1 - glossy)


def _plain(*values: int) -> Faces:
    return np.array([[[values]]], np.uint8)


def _matched(layers: list[Faces]) -> list[Faces]:
    """The layers, each with as many faces, rows and columns as the largest."""
    count, height, width = np.max([layer.shape[:3] for layer in layers], 0).tolist()

    def resized(face: NDArray[np.uint8]) -> NDArray[np.uint8]:
        planes = (Image.fromarray(plane) for plane in face.transpose(2, 0, 1))
        return np.dstack([np.asarray(plane.resize((width, height), Image.Resampling.BILINEAR)) for plane in planes])

    return [np.stack([resized(layer[k % len(layer)]) for k in range(count)]) for layer in layers]
