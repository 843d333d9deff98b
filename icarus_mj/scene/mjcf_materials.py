"""The materials of a compiled model."""

import math
from functools import cache

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from icarus_mj.errors import InputError
from icarus_mj.scene.scene import Color, Material

Faces = NDArray[np.uint8]  # (1 or 6, H, W, channels)
_USED = ("rgb", "rgba", "normal", "occlusion", "roughness", "metallic", "orm")
ROLES = {role: int(getattr(mujoco.mjtTextureRole, f"mjTEXROLE_{role.upper()}")) for role in (*_USED, "emissive")}
GAMMA = 2.2
_KTX = b"\xabKTX"


class Materials:
    """Reads each texture, and each set of layers, once."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self._maps = model, cache(self._read_maps)

    def read(self, index: int, rgba: NDArray[np.floating]) -> Material:
        """Material `index`, or none if it is negative, in the geom's colour."""
        model = self._model
        if index < 0:
            return Material(as_color(rgba))
        has = {role: model.mat_texid[index, slot] >= 0 for role, slot in ROLES.items()}
        if has["emissive"]:
            raise InputError(f"material {model.mat(index).name} has an emissive layer; only `emission` is supported")
        roughness, metallic = float(model.mat_roughness[index]), float(model.mat_metallic[index])
        if roughness < 0:
            roughness = 1.0 if has["roughness"] or has["orm"] else _phong_roughness(model, index)
        texture, detail = self._maps(tuple(model.mat_texid[index].tolist()))
        return Material(
            as_color(rgba),
            emission=float(model.mat_emission[index]),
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
    rgb, side = pixels[..., [0, 1, 2] if pixels.shape[2] >= 3 else [0, 0, 0]], pixels.shape[1]
    if model.tex_type[index] == mujoco.mjtTexture.mjTEXTURE_2D:
        return rgb[None]
    return np.broadcast_to(rgb.reshape(-1, side, side, 3), (6, side, side, 3))


def as_color(values: NDArray[np.floating]) -> Color:
    return float(values[0]), float(values[1]), float(values[2])


def _phong_roughness(model: mujoco.MjModel, index: int) -> float:
    """That of a highlight as wide as OpenGL's, and rougher as the highlight gets fainter."""
    glossy = math.pow(2 / (2 + 128 * max(model.mat_shininess[index], 0.0)), 0.25)
    return 1 - float(model.mat_specular[index].clip(0, 1)) * (1 - glossy)


def _plain(*values: int) -> Faces:
    return np.array([[[values]]], np.uint8)


def _matched(layers: list[Faces]) -> list[Faces]:
    """The layers, each with as many faces, rows and columns as the largest."""
    count, height, width = np.max([layer.shape[:3] for layer in layers], 0).tolist()

    def resized(face: NDArray[np.uint8]) -> NDArray[np.uint8]:
        planes = (Image.fromarray(plane) for plane in face.transpose(2, 0, 1))
        return np.dstack([plane.resize((width, height), Image.Resampling.BILINEAR) for plane in planes])

    return [np.stack([resized(layer[k % len(layer)]) for k in range(count)]) for layer in layers]
