"""Gates in MJCF: the sites `gate_0`, `gate_1` and so on."""

import re

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.scene.geoms import BOX, CAPSULE, CYLINDER, PLANE, SPHERE
from icarus_mj.scene.mjcf_custom import read_paths
from icarus_mj.scene.mjcf_document import Document, add
from icarus_mj.scene.scene import GATE, MAX_GATES

MIN_HALF_M = 0.02  # MuJoCo's sites are smaller than this where a size is left out
THICKNESS_M = 0.01  # only for viewers: a gate is a plane
_NAME = re.compile(r"gate_([0-9]+)")


def write_gates(document: Document, gates: NDArray[np.void], group: int) -> None:
    for number, gate in enumerate(gates):
        shape = {"type": "ellipsoid" if gate["round"] else "box", "size": [THICKNESS_M, *gate["half"]]}
        add(
            document.world,
            "site",
            name=f"gate_{number}",
            **shape,
            pos=gate["pos"],
            xyaxes=gate["axes"][:2],
            group=group,
        )


def read_gates(model: mujoco.MjModel, data: mujoco.MjData) -> tuple[NDArray[np.void], set[int]]:
    """The gates in order, and the geoms of their bodies."""
    found = sorted((int(named[1]), s) for s in range(model.nsite) if (named := _NAME.fullmatch(model.site(s).name)))
    if len(found) > MAX_GATES:
        raise InputError(f"it has {len(found)} gates; the limit is {MAX_GATES}")
    gates, owners, moving = np.zeros(len(found), GATE), np.zeros(model.nbody, bool), read_paths(model)
    for expected, (gate, (number, s)) in enumerate(zip(gates, found, strict=True)):
        name, body = model.site(s).name, model.site_bodyid[s]
        if number != expected:
            fault = f"gate_{expected} is missing" if number > expected else f"gate {number} is given twice"
            raise InputError(f"there is a site {name}, but {fault}; number the gates from 0, without gaps")
        if model.body_rootid[body] in moving:
            raise InputError(f"{name} is on a moving body; gates must stand still")
        gate["pos"], gate["axes"] = data.site_xpos[s], data.site_xmat[s].reshape(3, 3).T
        gate["half"], gate["round"] = _opening(name, model.site_type[s], model.site_size[s]), model.site_type[s] != BOX
        owners[body] = body > 0
    for body in range(1, model.nbody):  # parents come first
        owners[body] |= owners[model.body_parentid[body]]
    return gates, set(np.flatnonzero(owners[model.geom_bodyid] & (model.geom_type != PLANE)).tolist())


def _opening(name: str, kind: int, size: NDArray[np.float64]) -> NDArray[np.float64]:
    if size[1:].min() >= MIN_HALF_M:
        return size[1:]
    example = 'type="box" or "ellipsoid" with size="0.01 0.5 0.5"'
    if kind in (CYLINDER, CAPSULE) and size[1] < size[0] / 2:
        raise InputError(f"{name} is a disc that faces its z, but gates are passed along their x; use {example}")
    if kind in (SPHERE, CYLINDER, CAPSULE) and size[0] >= MIN_HALF_M:
        return size[[0, 0]]
    raise InputError(f"{name} has no opening: its y and z sizes are half the width and height, as in {example}")
