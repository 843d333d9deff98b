"""Reading a map: any MJCF that is made of primitive geoms and has a `start` site."""

import math
from os import PathLike
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.scene.geoms import BARE, BOX, CAPSULE, CYLINDER, ELLIPSOID, GEOM, PLANE, SPHERE
from icarus_mj.scene.guess import guess_looks
from icarus_mj.scene.scene import LIGHT, MAX_LIGHTS, Color, Lighting, Material, Scene

MAX_GEOMS = 20_000
MAX_COORDINATE_M = 10_000.0  # single precision resolves a millimetre this far out
VISIBLE_GROUPS = 3  # MuJoCo draws groups 0 to 2 by default
DEFAULT_RGBA = np.array([0.5, 0.5, 0.5, 1.0])  # MuJoCo's sign that a geom has no colour of its own
MIN_TIME_LIMIT_S, TIME_LIMIT_SPEED = 15.0, 2.0  # for maps that state none: the straight line at 2 m/s


def load_map(path: str | PathLike[str]) -> Scene:
    """Reads an MJCF file. Raises `InputError` if it cannot be used."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such map file")
    try:
        model = mujoco.MjModel.from_xml_path(str(path))
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"{path}: MuJoCo cannot read it: {' '.join(str(error).split())}") from None
    return scene_from_model(model, str(path))


def scene_from_model(model: mujoco.MjModel, name: str) -> Scene:
    """The scene of a compiled model, with every body held at its initial pose."""
    _refuse_unsupported(model, name)
    data = mujoco.MjData(model)
    mujoco.mj_fwdKinematics(model, data)
    start, goal = (mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, site) for site in ("start", "goal"))
    if start < 0:
        raise InputError(f'{name}: no site named "start"; add <site name="start" pos="x y z"/>')
    if not np.abs(np.concatenate([data.geom_xpos, data.site_xpos])).max() <= MAX_COORDINATE_M:
        raise InputError(f"{name}: geoms and sites must lie within {MAX_COORDINATE_M:.0f} m of the origin")
    geoms, materials = read_geoms(model, data)
    geoms["look"] = guess_looks(geoms, [model.geom(g).name for g in range(model.ngeom)], data.site_xpos[start])
    facing = data.site_xmat[start].reshape(3, 3)[:, 0]
    distance = math.dist(data.site_xpos[start], data.site_xpos[goal]) if goal >= 0 else 0.0
    return Scene(
        name,
        geoms,
        start=data.site_xpos[start].copy(),
        start_yaw=math.atan2(facing[1], facing[0]),
        goal=data.site_xpos[goal].copy() if goal >= 0 else None,
        goal_radius=float(model.site_size[goal, 0]) if goal >= 0 else Scene.goal_radius,
        time_limit=_time_limit(model, name, distance),
        materials=materials,
        lighting=_lighting(model, data) if model.light_active.any() else None,
    )


def _refuse_unsupported(model: mujoco.MjModel, name: str) -> None:
    for g in np.flatnonzero(~np.isin(model.geom_type, (PLANE, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX))):
        kind = mujoco.mjtGeom(model.geom_type[g]).name.removeprefix("mjGEOM_").lower()
        raise InputError(f"{name}: geom {model.geom(g).name or g} is a {kind}; only primitives are supported")
    if model.nflex:
        raise InputError(f"{name}: it has a flex; only primitive geoms are supported")
    if (model.light_type[model.light_active.astype(bool)] == mujoco.mjtLightType.mjLIGHT_IMAGE).any():
        raise InputError(f"{name}: it has an image light; only directional, spot and point are supported")
    for what, count, limit in (("geoms", model.ngeom, MAX_GEOMS), ("lights", model.nlight, MAX_LIGHTS)):
        if count > limit:
            raise InputError(f"{name}: it has {count} {what}; the limit is {limit}")


def _time_limit(model: mujoco.MjModel, name: str, distance: float) -> float:
    if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, "time_limit") < 0:
        return max(MIN_TIME_LIMIT_S, distance / TIME_LIMIT_SPEED)
    seconds = float(model.numeric("time_limit").data[0])
    if not 0 < seconds < math.inf:
        raise InputError(f"{name}: time_limit must be a positive number of seconds, not {seconds:g}")
    return seconds


def read_geoms(model: mujoco.MjModel, data: mujoco.MjData) -> tuple[NDArray[np.void], tuple[Material, ...]]:
    geoms = np.zeros(model.ngeom, GEOM)
    geoms["pos"], geoms["rot"], geoms["kind"] = (data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3), model.geom_type)
    geoms["half"] = model.geom_aabb[:, 3:]
    planes = model.geom_type == PLANE
    geoms["half"][planes] = np.where(model.geom_size[planes] > 0, model.geom_size[planes], np.inf)
    geoms["half"][planes, 2] = 0.0
    geoms["solid"] = (model.geom_contype | model.geom_conaffinity) != 0

    textures = [_texture(model, t) for t in range(model.ntex)]
    materials: list[Material] = []
    known: dict[tuple[float, ...], int] = {}
    for g, (material, rgba) in enumerate(zip(model.geom_matid, model.geom_rgba, strict=True)):
        colored = (rgba != DEFAULT_RGBA).any()
        if material >= 0 and not colored:
            rgba = model.mat_rgba[material]
        geoms["visible"][g] = model.geom_group[g] < VISIBLE_GROUPS and rgba[3] > 0
        if material < 0 and not colored:
            geoms["material"][g] = BARE
            continue
        geoms["material"][g] = index = known.setdefault((material, *rgba), len(materials))
        if index == len(materials):
            materials.append(_material(model, material, _color(rgba), textures))
    return geoms, tuple(materials)


def _material(model: mujoco.MjModel, index: int, color: Color, textures: list[NDArray[np.uint8]]) -> Material:
    if index < 0:
        return Material(color)
    roles = mujoco.mjtTextureRole
    texture = model.mat_texid[index, [int(roles.mjTEXROLE_RGB), int(roles.mjTEXROLE_RGBA)]]
    return Material(
        color,
        emission=float(model.mat_emission[index]),
        texture=textures[texture.max()] if texture.max() >= 0 else None,
        repeat=tuple(model.mat_texrepeat[index].tolist()),
        uniform=bool(model.mat_texuniform[index]),
    )


def _texture(model: mujoco.MjModel, index: int) -> NDArray[np.uint8]:
    height, width, channels = model.tex_height[index], model.tex_width[index], model.tex_nchannel[index]
    pixels = model.tex_data[model.tex_adr[index] :][: height * width * channels].reshape(height, width, channels)
    rgb = pixels[..., [0, 1, 2] if channels >= 3 else [0, 0, 0]]
    if model.tex_type[index] == mujoco.mjtTexture.mjTEXTURE_2D:
        return rgb[None]
    return np.broadcast_to(rgb.reshape(-1, width, width, 3), (6, width, width, 3))


def _lighting(model: mujoco.MjModel, data: mujoco.MjData) -> Lighting:
    on = model.light_active.astype(bool)
    spot = model.light_type[on] == mujoco.mjtLightType.mjLIGHT_SPOT
    lights = np.zeros(on.sum(), LIGHT)
    lights["pos"], lights["dir"], lights["color"] = (data.light_xpos[on], data.light_xdir[on], model.light_diffuse[on])
    lights["attenuation"] = model.light_attenuation[on]
    lights["cos_cutoff"] = np.where(spot, np.cos(np.radians(model.light_cutoff[on])), -1.0)
    lights["exponent"] = np.where(spot, model.light_exponent[on], 0.0)
    lights["directional"] = model.light_type[on] == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    lights["shadow"], lights["radius"] = model.light_castshadow[on], model.light_bulbradius[on]
    head = model.vis.headlight
    head_on = head.active != 0  # the default, "auto", is on in MuJoCo's classic renderer
    skies = np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)
    return Lighting(
        lights,
        ambient=_color(model.light_ambient[on].sum(0) + head_on * head.ambient),
        headlight=_color(head_on * head.diffuse),
        sky=_color(_texture(model, skies[0]).mean((0, 1, 2)) / 255) if len(skies) else Lighting.sky,
    )


def _color(values: NDArray[np.floating]) -> Color:
    return float(values[0]), float(values[1]), float(values[2])
