"""Writing a scene as MJCF."""

import math
from os import PathLike
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from icarus_mj.scene.geoms import CAPSULE, CYLINDER, ELLIPSOID, MESH, PLANE, SPHERE
from icarus_mj.scene.guess import name_for
from icarus_mj.scene.mjcf_assets import Assets
from icarus_mj.scene.mjcf_custom import PATH, TIMING, write_rules, write_table
from icarus_mj.scene.mjcf_document import Document, add
from icarus_mj.scene.mjcf_gates import write_gates
from icarus_mj.scene.mjcf_lights import write_lighting
from icarus_mj.scene.scene import Scene

HIDDEN_GROUP, MARKER_GROUP = 3, 4  # MuJoCo draws neither by default
MOTION = ["first_key", "keys", "key_s", "phase_s"]


def save_map(scene: Scene, path: str | PathLike[str]) -> None:
    """Writes all that the scene holds. Textures and meshes, if it has any, go in a folder `assets` beside the file."""
    document = Document(Path(path))
    write_rules(document, scene)
    _write_geoms(document, scene)
    cos, sin = math.cos(scene.start_yaw), math.sin(scene.start_yaw)
    add(document.world, "site", name="start", pos=scene.start, xyaxes=[cos, sin, 0, -sin, cos, 0], group=MARKER_GROUP)
    if scene.goal is not None:
        add(document.world, "site", name="goal", pos=scene.goal, size=scene.goal_radius, group=MARKER_GROUP)
    write_gates(document, scene.gates, MARKER_GROUP)
    # A closed corridor is only a box from outside, so the viewer gets a camera at the start.
    add(document.world, "camera", name="start", pos=scene.start, xyaxes=[sin, -cos, 0, 0, 0, 1], fovy=90)
    add(document.visual, "global", cameraid=0)
    add(document.visual, "map", znear=0.001)
    if scene.lighting is not None:
        write_lighting(document, scene.lighting)
    document.write()


def _write_geoms(document: Document, scene: Scene) -> None:
    """MuJoCo numbers geoms body by body. So that they keep their numbers, each run of one motion is a body."""
    assets, parent, before = Assets(document, scene), document.world, None
    quats = Rotation.from_matrix(scene.geoms["rot"]).as_quat(scalar_first=True) if len(scene.geoms) else []
    origin = np.zeros(3, np.float32)
    for g, (geom, quat) in enumerate(zip(scene.geoms, quats, strict=True)):
        motion = geom[MOTION].item() if geom["keys"] else None
        if motion != before:
            origin = geom["pos"]
            parent, before = _write_body(document, scene, g), motion
        if geom["kind"] == MESH:
            kind, asset, pos = assets.shape(geom)
            shape: dict[str, object] = {"type": kind, kind: asset}
        else:
            shape, pos = _primitive(geom), geom["pos"]
        add(
            parent,
            "geom",
            name=name_for(int(geom["look"]), g),
            **shape,
            pos=pos - origin,
            quat=None if quat[0] == 1 else quat.astype(np.float32),
            material=assets.material(geom),
            **({} if geom["solid"] else {"contype": 0, "conaffinity": 0}),
            group=None if geom["visible"] else HIDDEN_GROUP,
        )


def _write_body(document: Document, scene: Scene, g: int) -> Element:
    geom, name = scene.geoms[g], f"body_{g}"
    if geom["keys"]:
        write_table(document, PATH + name, scene.keys[geom["first_key"] :][: geom["keys"]])
        write_table(document, TIMING + name, [geom["key_s"], geom["phase_s"]])
    return add(document.world, "body", name=name, pos=geom["pos"], mocap=geom["keys"] > 0)


def _primitive(geom: np.void) -> dict[str, object]:
    x, y, z = geom["half"]
    kind, size = {
        PLANE: ("plane", np.array([x if x < math.inf else 0, y if y < math.inf else 0, 1], np.float32)),
        SPHERE: ("sphere", x),
        CAPSULE: ("capsule", [x, max(z - x, np.float32(1e-6))]),
        CYLINDER: ("cylinder", [x, z]),
        ELLIPSOID: ("ellipsoid", [x, y, z]),
    }.get(int(geom["kind"]), ("box", [x, y, z]))
    return {"type": kind, "size": size}
