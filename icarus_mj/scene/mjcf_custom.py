"""What MJCF has no element for: a map's rules and hints, and the paths of its moving bodies."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.errors import InputError
from icarus_mj.scene.mjcf_document import Document, add
from icarus_mj.scene.scene import MAX_COORDINATE_M, MAX_DOORWAYS, MAX_LIGHTS, NO_KEYS, Scene

# Fields of a `Scene`, with their columns and their most rows
TABLES = {
    "bounds": (6, 1),
    "starts": (3, None),
    "doorways": (7, MAX_DOORWAYS),
    "lamps": (3, MAX_LIGHTS - 1),  # the sun is a light too
    "route": (3, None),
}
OUTDOORS = "outdoors"  # stands for a table of no lamps, since a numeric cannot be empty
PATH, TIMING = "path:", "timing:"  # before the name of a mocap body


def write_table(document: Document, name: str, values: ArrayLike) -> None:
    add(document.custom, "numeric", name=name, data=values)


def read_table(model: mujoco.MjModel, name: str, columns: int, most: int | None = 1) -> NDArray[np.float64] | None:
    """The rows of a custom numeric, if the model has one of that name."""
    if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, name) < 0:
        return None
    values = model.numeric(name).data
    if len(values) % columns or len(values) > columns * (most or len(values)):
        rows = "" if most == 1 else f"up to {most} rows of " if most else "rows of "
        raise InputError(f"numeric {name} must hold {rows}{columns} numbers, not {len(values)}")
    if not (np.abs(values) <= MAX_COORDINATE_M).all():
        raise InputError(f"numeric {name} must hold numbers within ±{MAX_COORDINATE_M:.0f}")
    return values.reshape(-1, columns).copy()


def write_rules(document: Document, scene: Scene) -> None:
    for name in ("time_limit", "goal_normal", *TABLES):
        values = getattr(scene, name)
        if values is not None and np.size(values):
            write_table(document, name, values)
    if scene.lamps is not None and not len(scene.lamps):
        write_table(document, OUTDOORS, 1)


def read_rules(model: mujoco.MjModel) -> dict[str, Any]:
    """Those fields of a `Scene` that the model states."""
    rules: dict[str, Any] = {name: read_table(model, name, *shape) for name, shape in TABLES.items()}
    if (limit := read_table(model, "time_limit", 1)) is not None:
        rules["time_limit"] = limit.item()
        if limit <= 0:
            raise InputError(f"time_limit must be a positive number of seconds, not {limit.item():g}")
    if (normal := read_table(model, "goal_normal", 3)) is not None:
        if not normal.any():
            raise InputError("goal_normal must not be zero")
        rules["goal_normal"] = normal[0] / np.linalg.norm(normal)
    if rules["bounds"] is not None:
        rules["bounds"] = low, high = rules["bounds"].reshape(2, 3)
        if (low >= high).any():
            raise InputError("bounds must be the least x, y and z, and then the most")
    if read_table(model, OUTDOORS, 1):
        rules["lamps"] = np.zeros((0, 3))
    return {name: value for name, value in rules.items() if value is not None}


def read_paths(model: mujoco.MjModel) -> dict[int, tuple[NDArray[np.float64], float, float]]:
    """By mocap body: its offsets (K, 3), the seconds from one to the next, and the seconds played at time 0."""
    paths = {}
    for name in (model.numeric(i).name for i in range(model.nnumeric)):
        if name.startswith(PATH):
            owner = name.removeprefix(PATH)
            body = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, owner)
            if body < 0 or model.body_mocapid[body] < 0:
                raise InputError(f'{name} needs a body named "{owner}" with mocap="true"')
            offsets, timing = read_table(model, name, 3, most=None), read_table(model, TIMING + owner, 2)
            if offsets is None or timing is None or timing[0, 0] < 1e-6:
                raise InputError(f"{name} needs {TIMING}{owner}: the seconds between its rows, above 0, and a phase")
            paths[body] = offsets, float(timing[0, 0]), float(timing[0, 1])
    return paths


def read_motion(model: mujoco.MjModel, geoms: NDArray[np.void]) -> NDArray[np.float32]:
    """Fills in the motion of the geoms, and returns `Scene.keys`."""
    keys, roots = [NO_KEYS], model.body_rootid[model.geom_bodyid]
    for body, (offsets, key_s, phase_s) in read_paths(model).items():
        motion = {"first_key": sum(map(len, keys)), "keys": len(offsets), "key_s": key_s, "phase_s": phase_s}
        for field, value in motion.items():
            geoms[field][roots == body] = value
        keys.append(offsets.astype(np.float32))
    return np.concatenate(keys)


def move_bodies(model: mujoco.MjModel, data: mujoco.MjData, time_s: float) -> None:
    """Puts a map's moving obstacles where they are at a time of the episode, for use in plain MuJoCo."""
    for body, (offsets, key_s, phase_s) in read_paths(model).items():
        there_and_back = np.concatenate([offsets, offsets[-2:0:-1]])
        played, count = (time_s + phase_s) / key_s, len(there_and_back)
        offset = [np.interp(played, np.arange(count), axis, period=count) for axis in there_and_back.T]
        data.mocap_pos[model.body_mocapid[body]] = model.body_pos[body] + offset
