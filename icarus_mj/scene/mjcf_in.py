"""Reading a map: any MJCF that has a `start` site."""

import math
from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError, blamed
from icarus_mj.scene.geoms import BARE, BOX, CAPSULE, CYLINDER, ELLIPSOID, GEOM, MESH, PLANE, SPHERE
from icarus_mj.scene.guess import guess_looks
from icarus_mj.scene.meshes import Mesh
from icarus_mj.scene.mjcf_custom import read_motion, read_rules
from icarus_mj.scene.mjcf_gates import read_gates
from icarus_mj.scene.mjcf_lights import read_lighting
from icarus_mj.scene.mjcf_materials import Materials
from icarus_mj.scene.mjcf_shapes import HFIELD, count_triangles, read_mesh
from icarus_mj.scene.scene import MAX_COORDINATE_M, Material, Scene

MAX_GEOMS, MAX_TRIANGLES = 100_000, 5_000_000
KINDS = (PLANE, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH, HFIELD)
VISIBLE_GROUPS = 3  # MuJoCo draws groups 0 to 2 by default
DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)  # MuJoCo's sign that a geom has no colour of its own
MIN_TIME_LIMIT_S, TIME_LIMIT_SPEED = 15.0, 2.0  # s, m/s
Table = tuple[NDArray[np.void], tuple[Material, ...], tuple[Mesh, ...]]


def load_mjcf(path: str) -> Scene:
    return _read(lambda: mujoco.MjModel.from_xml_path(path), path)


def scene_from_mjcf(source: object, name: str) -> Scene:
    """From MJCF text, an `MjSpec` or an `MjModel`."""
    if isinstance(source, str):
        return _read(lambda: mujoco.MjModel.from_xml_string(source), name)
    if isinstance(source, mujoco.MjSpec):
        return _read(source.compile, name)
    if isinstance(source, mujoco.MjModel):
        return _read(lambda: source, name)
    raise InputError(f"{name}: a world is MJCF text, an MjSpec, an MjModel or a Scene, not {type(source).__name__}")


def _read(compile_model: Callable[[], mujoco.MjModel], name: str) -> Scene:
    try:
        model = compile_model()
    except (ValueError, mujoco.FatalError) as error:
        reason = " ".join(str(error).split())
        advice = "; textures must be PNG files" * ("unsupported content type" in reason)
        raise InputError(f"{name}: MuJoCo cannot read it: {reason}{advice}") from None
    with blamed(name):
        return scene_from_model(model, name)


def scene_from_model(model: mujoco.MjModel, name: str) -> Scene:
    """The scene of a compiled model. Bodies without a path are held at their initial pose."""
    _refuse_unsupported(model)
    data = mujoco.MjData(model)
    mujoco.mj_fwdKinematics(model, data)
    start, goal = (mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, site) for site in ("start", "goal"))
    if start < 0:
        raise InputError('no site named "start"; add <site name="start" pos="x y z"/>')
    if not np.abs(np.concatenate([data.geom_xpos, data.site_xpos])).max() <= MAX_COORDINATE_M:
        raise InputError(f"geoms and sites must lie within {MAX_COORDINATE_M:.0f} m of the origin")
    _require_finite(model)
    geoms, materials, meshes = read_geoms(model, data)
    gates, of_gates = read_gates(model, data)
    names = [model.geom(g).name for g in range(model.ngeom)]
    geoms["look"] = guess_looks(geoms, names, data.site_xpos[start], of_gates)
    facing = data.site_xmat[start].reshape(3, 3)[:, 0]
    way = np.vstack([data.site_xpos[start], gates["pos"] if len(gates) or goal < 0 else data.site_xpos[goal]])
    return Scene(
        name,
        geoms,
        start=data.site_xpos[start].copy(),
        start_yaw=math.atan2(facing[1], facing[0]),
        goal=data.site_xpos[goal].copy() if goal >= 0 else None,
        goal_radius=float(model.site_size[goal, 0]) if goal >= 0 else Scene.goal_radius,
        gates=gates,
        materials=materials,
        meshes=meshes,
        keys=read_motion(model, geoms),
        lighting=read_lighting(model, data),
        **{"time_limit": time_to_fly(way), **read_rules(model)},
    )


def time_to_fly(way: NDArray[np.float64]) -> float:
    """The time limit of a map that states none, whose start and goal or gates are `way` (K, 3)."""
    return max(MIN_TIME_LIMIT_S, sum(map(math.dist, way[:-1], way[1:], strict=True)) / TIME_LIMIT_SPEED)


def _refuse_unsupported(model: mujoco.MjModel) -> None:
    objects = mujoco.mjtObj
    strung = model.wrap_type[model.tendon_adr] != mujoco.mjtWrap.mjWRAP_JOINT
    for what, kind, found in (
        ("SDF geom", objects.mjOBJ_GEOM, np.flatnonzero(~np.isin(model.geom_type, KINDS))),
        ("flex", objects.mjOBJ_FLEX, np.arange(model.nflex)),
        ("skin", objects.mjOBJ_SKIN, np.arange(model.nskin)),
        ("spatial tendon", objects.mjOBJ_TENDON, np.flatnonzero(strung)),
        ("plugin", objects.mjOBJ_PLUGIN, np.arange(model.nplugin)),
    ):
        for index in found:
            name = mujoco.mj_id2name(model, kind, index) or index
            raise InputError(f"{what} {name} is not supported; a map is made of primitives, meshes and height fields")
    triangles = sum(count_triangles(model, g) for g in range(model.ngeom) if model.geom_type[g] in (MESH, HFIELD))
    for what, count, limit in (("geoms", model.ngeom, MAX_GEOMS), ("triangles", triangles, MAX_TRIANGLES)):
        if count > limit:
            raise InputError(f"it has {count:,} {what}; the limit is {limit:,}")


def _require_finite(model: mujoco.MjModel) -> None:
    """MuJoCo only warns of a NaN, which a script that wrote the map may have left in it."""
    for tag, prefix, fields in (
        ("body", "body", "quat"),
        ("geom", "geom", "quat size rgba"),
        ("site", "site", "quat size"),
        ("light", "light", "pos dir diffuse ambient attenuation cutoff exponent intensity range bulbradius"),
        ("material", "mat", "rgba emission specular shininess roughness metallic texrepeat"),
    ):
        for field in fields.split():
            for index, *_ in np.argwhere(~(np.abs(getattr(model, f"{prefix}_{field}")) < 1e30)):
                name = getattr(model, tag)(index).name or index
                raise InputError(f"the {'orientation' if field == 'quat' else field} of {tag} {name} is not finite")


def read_geoms(model: mujoco.MjModel, data: mujoco.MjData) -> Table:
    geoms = np.zeros(model.ngeom, GEOM)
    geoms["pos"], geoms["rot"] = data.geom_xpos, data.geom_xmat.reshape(-1, 3, 3)
    geoms["kind"] = np.where(model.geom_type == HFIELD, MESH, model.geom_type)
    geoms["half"] = np.abs(model.geom_aabb[:, :3]) + model.geom_aabb[:, 3:]
    planes = model.geom_type == PLANE
    geoms["half"][planes] = np.where(model.geom_size[planes] > 0, model.geom_size[planes], np.inf)
    geoms["half"][planes, 2] = 0.0
    geoms["solid"] = (model.geom_contype | model.geom_conaffinity) != 0

    materials, meshes, numbers = Materials(model), list[Mesh](), dict[tuple[int, int, int], int]()
    for g, (geom, worn, rgba) in enumerate(zip(geoms, model.geom_matid.tolist(), model.geom_rgba, strict=True)):
        colored = tuple(rgba.tolist()) != DEFAULT_RGBA
        if worn >= 0 and not colored:
            rgba = model.mat_rgba[worn]
        geom["visible"] = model.geom_group[g] < VISIBLE_GROUPS and rgba[3] > 0
        geom["material"] = materials.number(worn, rgba) if worn >= 0 or colored else BARE
        if geom["kind"] == MESH:
            geom["index"] = numbers.setdefault((model.geom_type[g], model.geom_dataid[g], worn), len(meshes))
            if geom["index"] == len(meshes):
                meshes.append(read_mesh(model, g, materials.found[geom["material"]] if worn >= 0 else None))
    return geoms, tuple(materials.found), tuple(meshes)
