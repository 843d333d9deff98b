"""Writing a scene as MJCF."""

import hashlib
import math
from os import PathLike
from pathlib import Path

import imageio.v3 as iio
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from icarus_mj.scene.geoms import BARE, CAPSULE, CYLINDER, PLANE
from icarus_mj.scene.scene import Lighting, Material, Scene

HIDDEN_GROUP, MARKER_GROUP = 3, 4  # MuJoCo draws neither by default


def save_map(scene: Scene, path: str | PathLike[str]) -> None:
    """Writes MJCF that needs no other file, unless the scene has textures: those go beside it as PNG files."""
    path, spec = Path(path), to_spec(scene)
    spec.compile()
    for name, image in spec.assets.items():
        path.with_name(name).write_bytes(image)
    path.write_text(spec.to_xml(), encoding="utf-8")


def to_spec(scene: Scene) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.modelname = Path(scene.name).stem
    spec.add_numeric(name="time_limit", data=[scene.time_limit], size=1)
    for index, material in enumerate(scene.materials):
        _add_material(spec, f"material_{index}", material)
    for geom in scene.geoms:
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom(geom["kind"]),
            pos=geom["pos"],
            quat=Rotation.from_matrix(geom["rot"]).as_quat(scalar_first=True),
            size=_size(geom),
            material="" if geom["material"] == BARE else f"material_{geom['material']}",
            contype=int(geom["solid"]),
            conaffinity=int(geom["solid"]),
            group=0 if geom["visible"] else HIDDEN_GROUP,
        )
    facing = [math.cos(scene.start_yaw / 2), 0.0, 0.0, math.sin(scene.start_yaw / 2)]
    spec.worldbody.add_site(name="start", pos=scene.start, quat=facing, group=MARKER_GROUP)
    if scene.goal is not None:
        spec.worldbody.add_site(name="goal", pos=scene.goal, size=[scene.goal_radius] * 3, group=MARKER_GROUP)
    # A closed corridor is only a box from outside, so the viewer gets a camera at the start.
    right = [math.sin(scene.start_yaw), -math.cos(scene.start_yaw), 0.0]
    spec.worldbody.add_camera(name="start", pos=scene.start, xyaxes=[*right, 0, 0, 1], fovy=90)
    spec.visual.global_.cameraid = 0
    if scene.lighting is not None:
        _add_lighting(spec, scene.lighting)
    return spec


def _size(geom: np.void) -> list[float]:
    x, y, z = geom["half"].tolist()
    if geom["kind"] == PLANE:
        return [x if x < math.inf else 0.0, y if y < math.inf else 0.0, 1.0]
    return {CAPSULE: [x, z - x, 0.0], CYLINDER: [x, z, 0.0]}.get(int(geom["kind"]), [x, y, z])


def _add_material(spec: mujoco.MjSpec, name: str, material: Material) -> None:
    added = spec.add_material(
        name=name,
        rgba=[*material.color, 1.0],
        emission=material.emission,
        specular=0.0,
        texrepeat=material.repeat,
        texuniform=material.uniform,
    )
    if material.texture is None:
        return
    image = iio.imwrite("<bytes>", np.concatenate(material.texture), extension=".png")
    file = f"texture-{hashlib.sha256(image).hexdigest()[:16]}.png"  # maps in one folder share equal textures
    spec.assets[file] = image
    texture = spec.add_texture(name=name, file=file, type=mujoco.mjtTexture.mjTEXTURE_2D)
    if len(material.texture) > 1:
        texture.type, texture.gridsize, texture.gridlayout = (mujoco.mjtTexture.mjTEXTURE_CUBE, [6, 1], "RLUDFB")
    added.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def _add_lighting(spec: mujoco.MjSpec, lighting: Lighting) -> None:
    head, kinds = spec.visual.headlight, mujoco.mjtLightType
    head.active = 1  # it carries the ambient light
    head.ambient, head.diffuse, head.specular = lighting.ambient, lighting.headlight, [0.0] * 3
    spec.add_texture(
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=lighting.sky,
        rgb2=lighting.sky,
        width=4,
        height=4,
    )
    for light in lighting.lights:
        lamp = kinds.mjLIGHT_SPOT if light["cos_cutoff"] > -1 else kinds.mjLIGHT_POINT
        spec.worldbody.add_light(
            type=kinds.mjLIGHT_DIRECTIONAL if light["directional"] else lamp,
            pos=light["pos"],
            dir=light["dir"],
            diffuse=light["color"],
            attenuation=light["attenuation"],
            cutoff=math.degrees(math.acos(max(light["cos_cutoff"], 0.0))),
            exponent=light["exponent"],
            castshadow=False,
        )
