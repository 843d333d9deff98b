"""Reading a map: any MJCF that is made of primitive geoms and has a `start` site."""

import math

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.scene.geoms import BARE, BOX, CAPSULE, CYLINDER, ELLIPSOID, GEOM, MESH, PLANE, SPHERE
from icarus_mj.scene.guess import guess_looks
from icarus_mj.scene.meshes import Mesh
from icarus_mj.scene.mjcf_materials import Materials, as_color, read_texture
from icarus_mj.scene.mjcf_shapes import HFIELD, read_mesh
from icarus_mj.scene.scene import LIGHT, MAX_COORDINATE_M, MAX_LIGHTS, Lighting, Material, Scene

MAX_GEOMS = 20_000
VISIBLE_GROUPS = 3  # MuJoCo draws groups 0 to 2 by default
DEFAULT_RGBA = np.array([0.5, 0.5, 0.5, 1.0])  # MuJoCo's sign that a geom has no colour of its own
MIN_TIME_LIMIT_S, TIME_LIMIT_SPEED = 15.0, 2.0  # for maps that state none: the straight line at 2 m/s
Table = tuple[NDArray[np.void], tuple[Material, ...], tuple[Mesh, ...]]


def load_mjcf(path: str) -> Scene:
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
    geoms, materials, meshes = read_geoms(model, data)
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
        meshes=meshes,
        lighting=_lighting(model, data) if model.light_active.any() else None,
    )


def _refuse_unsupported(model: mujoco.MjModel, name: str) -> None:
    for g in np.flatnonzero(
        ~np.isin(model.geom_type, (PLANE, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH, HFIELD))
    ):
        kind = mujoco.mjtGeom(model.geom_type[g]).name.removeprefix("mjGEOM_").lower()
        raise InputError(
            f"{name}: geom {model.geom(g).name or g} is a {kind}; only primitives, meshes and height fields are supported"
        )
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


def read_geoms(model: mujoco.MjModel, data: mujoco.MjData) -> Table:
    geoms = np.zeros(model.ngeom, GEOM)
    geoms["pos"], geoms["rot"] = data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3)
    geoms["kind"] = np.where(model.geom_type == HFIELD, MESH, model.geom_type)
    geoms["half"] = np.abs(model.geom_aabb[:, :3]) + model.geom_aabb[:, 3:]
    planes = model.geom_type == PLANE
    geoms["half"][planes] = np.where(model.geom_size[planes] > 0, model.geom_size[planes], np.inf)
    geoms["half"][planes, 2] = 0.0
    geoms["solid"] = (model.geom_contype | model.geom_conaffinity) != 0

    reader, materials, meshes = Materials(model), {}, {}
    for g, (geom, index, rgba) in enumerate(zip(geoms, model.geom_matid, model.geom_rgba, strict=True)):
        colored = (rgba != DEFAULT_RGBA).any()
        if index >= 0 and not colored:
            rgba = model.mat_rgba[index]
        geom["visible"] = model.geom_group[g] < VISIBLE_GROUPS and rgba[3] > 0
        geom["material"], material = BARE, None
        if index >= 0 or colored:
            if (index, *rgba) not in materials:
                materials[index, *rgba] = len(materials), reader.read(index, rgba)
            geom["material"], material = materials[index, *rgba]
        if geom["kind"] == MESH:
            shape = model.geom_type[g], model.geom_dataid[g], index
            if shape not in meshes:
                meshes[shape] = len(meshes), read_mesh(model, g, material)
            geom["index"] = meshes[shape][0]
    return geoms, tuple(material for _, material in materials.values()), tuple(mesh for _, mesh in meshes.values())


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
        ambient=as_color(model.light_ambient[on].sum(0) + head_on * head.ambient),
        headlight=as_color(head_on * head.diffuse),
        sky=as_color(read_texture(model, skies[0]).mean((0, 1, 2)) / 255) if len(skies) else Lighting.sky,
    )
