"""The parameters of a quadrotor in someone else's MJCF.

All bodies under the one free joint count as rigid. The rotors are the actuators that act at its sites.
"""

from itertools import combinations
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError

Array = NDArray[np.float64]
_FILTERS = (int(mujoco.mjtDyn.mjDYN_FILTER), int(mujoco.mjtDyn.mjDYN_FILTEREXACT))


def read_mjcf(path: Path) -> dict[str, Any]:
    """Fields of `Airframe`, in the free body's axes about its centre of mass."""
    try:
        model = mujoco.MjModel.from_xml_path(str(path))
    except ValueError as error:
        raise InputError(f"MuJoCo cannot load it: {error}") from None
    actuators = np.flatnonzero(model.actuator_trntype == mujoco.mjtTrn.mjTRN_SITE).tolist()
    if len(actuators) != 4:
        raise InputError(f"a quadrotor needs four actuators that act at sites, and this has {len(actuators)}")
    sites = model.actuator_trnid[actuators, 0]
    root, *others = np.unique(model.body_rootid[model.site_bodyid[sites]])
    joint = model.body_jntadr[root]
    if others or joint < 0 or model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE:
        raise InputError("the four rotors must be on one body with a free joint")

    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[joint] :][:7] = 0, 0, 0, 1, 0, 0, 0  # makes the world's axes the body's
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    moments, axes, quat = np.empty(3), np.empty(9), np.empty(4)
    mujoco.mju_eig3(moments, axes, quat, _inertia(model, data, root).ravel())
    rotors = [_rotor(model, data, index, data.subtree_com[root]) for index in actuators]
    lags_s = [model.actuator_dynprm[i, 0] for i in actuators if model.actuator_dyntype[i] in _FILTERS]
    return {
        "mass_kg": float(model.body_subtreemass[root]),
        "inertia_kg_m2": moments.tolist(),
        "inertia_quat": quat.tolist(),
        "rotors": rotors,
        "propeller_radius_m": _propeller_radius(model, data, root, data.site_xpos[sites]),
        "max_thrust_n": min(_max_thrust(model, index) for index in actuators),
        "thrust_curve": 0.0,  # a MuJoCo actuator is linear
        "motor_lag_s": float(max(lags_s, default=0.0)),
    }


def _inertia(model: mujoco.MjModel, data: mujoco.MjData, root: int) -> Array:
    # A row of `cinert` starts with xx, yy, zz, xy, xz and yz, about the centre of mass of the whole tree.
    return data.cinert[model.body_rootid == root].sum(axis=0)[np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])]


def _refuse(model: mujoco.MjModel, index: int, reason: str) -> InputError:
    return InputError(f"actuator {model.actuator(index).name or index!r} is not a rotor: {reason}")


def _rotor(model: mujoco.MjModel, data: mujoco.MjData, index: int, centre: Array) -> dict[str, Any]:
    site = model.actuator_trnid[index, 0]
    force, torque = model.actuator_gear[index].reshape(2, 3) @ data.site_xmat[site].reshape(3, 3).T
    if not force.any():
        raise _refuse(model, index, "its gear gives no force")
    ratio = torque @ force / (force @ force)
    if not np.allclose(torque, ratio * force, atol=1e-6 * np.linalg.norm(force)):
        raise _refuse(model, index, "its gear gives a torque that is not about the thrust's axis")
    return {
        "pos_m": (data.site_xpos[site] - centre).tolist(),
        "torque_per_thrust_m": float(ratio),
        "axis": (force / np.linalg.norm(force)).tolist(),
    }


def _max_thrust(model: mujoco.MjModel, index: int) -> float:
    linear = model.actuator_gaintype[index] == mujoco.mjtGain.mjGAIN_FIXED
    if not linear or model.actuator_biastype[index] != mujoco.mjtBias.mjBIAS_NONE:
        raise _refuse(model, index, "its force must be proportional to its control, as a <motor>'s is")
    limits = []
    if model.actuator_ctrllimited[index]:
        limits.append(model.actuator_ctrlrange[index, 1] * model.actuator_gainprm[index, 0])
    if model.actuator_forcelimited[index]:
        limits.append(model.actuator_forcerange[index, 1])
    if not limits:
        raise _refuse(model, index, "it needs a ctrlrange or forcerange to limit its thrust")
    return float(min(limits) * np.linalg.norm(model.actuator_gear[index, :3]))


def _propeller_radius(model: mujoco.MjModel, data: mujoco.MjData, root: int, hubs: Array) -> float:
    """That of the widest geom centred on a rotor. If none is big enough, the largest that could spin."""
    largest = min(float(np.linalg.norm(a - b)) for a, b in combinations(hubs, 2)) / 2
    on_hub = np.linalg.norm(data.geom_xpos[:, None] - hubs, axis=2).min(axis=1) < largest / 4
    widest = model.geom_size[on_hub & (model.body_rootid[model.geom_bodyid] == root)].max(initial=0.0)
    return float(widest) if widest > largest / 2 else largest
