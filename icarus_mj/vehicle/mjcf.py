"""An airframe as a MuJoCo model."""

import mujoco
import numpy as np

from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.algebra import GRAVITY

BODY = "vehicle"
VISUAL_GROUP, COLLISION_GROUP = 2, 3  # MuJoCo's viewers hide group 3

_DARK, _FRONT, _REAR = (0.12, 0.12, 0.14, 1.0), (1.0, 0.35, 0.05, 1.0), (0.75, 0.8, 0.85, 1.0)


def vehicle_spec(airframe: Airframe, physics_hz: int = 100) -> mujoco.MjSpec:
    """The whole vehicle: a free body with four rotors, a camera, a collision sphere and a look.

    Controls are thrusts in newtons. The camera is at the body's origin, so hide `VISUAL_GROUP` from it.
    """
    spec = _dynamics_spec(airframe, physics_hz)
    body = spec.body(BODY)
    body.add_camera(name="onboard", xyaxes=[0, -1, 0, 0, 0, 1], fovy=90)
    body.add_geom(name="hull", size=[airframe.radius, 0, 0], group=COLLISION_GROUP, rgba=[1, 1, 1, 0.2])
    _add_look(body, airframe)
    return spec


def stepping_model(airframe: Airframe, physics_hz: int) -> mujoco.MjModel:
    """The same dynamics without geoms, camera or constraint stages, which only cost time in free flight."""
    spec = _dynamics_spec(airframe, physics_hz)
    for stage in ("CONSTRAINT", "CONTACT", "SPRING", "DAMPER", "SENSOR", "ISLAND", "EULERDAMP", "WARMSTART"):
        spec.option.disableflags |= getattr(mujoco.mjtDisableBit, f"mjDSBL_{stage}")
    # The fleet's motor model sets controls beyond their range, and the fleet catches divergence itself.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    spec.memory = 1 << 16
    return spec.compile()


def actuator_lag_s(airframe: Airframe) -> float:
    return max(airframe.motor_lag_s, 1e-4)  # MuJoCo's filter divides by it


def _dynamics_spec(airframe: Airframe, physics_hz: int) -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.modelname = airframe.name
    spec.option.timestep = 1 / physics_hz
    spec.option.gravity = [0, 0, -GRAVITY]
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_EULER
    body = spec.worldbody.add_body(
        name=BODY,
        mass=airframe.mass_kg,
        inertia=airframe.inertia_kg_m2,
        ipos=[0, 0, 0],
        iquat=airframe.inertia_quat,
        explicitinertial=True,
    )
    body.add_freejoint(name="free")
    for index, rotor in enumerate(airframe.rotors):
        name = f"rotor_{index}"
        body.add_site(name=name, pos=rotor.pos_m, group=COLLISION_GROUP)
        actuator = spec.add_actuator(
            name=name,
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_SITE,
            gear=[*rotor.direction, *(rotor.torque_per_thrust_m * rotor.direction)],
            ctrlrange=[0, airframe.max_thrust_n],
            dyntype=mujoco.mjtDyn.mjDYN_FILTEREXACT,
            actearly=True,  # or a command would wait one more physics step
        )
        actuator.dynprm[0] = actuator_lag_s(airframe)
    return spec


def _add_look(body: mujoco.MjsBody, airframe: Airframe) -> None:
    def add(name: str, kind: str, rgba: tuple[float, ...], **shape: object) -> None:
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{kind}")
        body.add_geom(name=name, type=kind, rgba=rgba, contype=0, conaffinity=0, group=VISUAL_GROUP, **shape)

    unit = airframe.radius
    add("frame", "BOX", _DARK, size=np.array([0.3, 0.14, 0.09]) * unit)
    add("nose", "SPHERE", _FRONT, pos=[0.32 * unit, 0, 0], size=[0.11 * unit, 0, 0])
    for index, rotor in enumerate(airframe.rotors):
        add(f"arm_{index}", "CAPSULE", _DARK, fromto=[0, 0, 0, *rotor.pos_m], size=[0.04 * unit, 0, 0])
        disc = np.concatenate([rotor.pos_m + rotor.direction * unit * lift for lift in (0.05, 0.07)])
        colour = _FRONT if rotor.pos_m[0] > 0 else _REAR
        add(f"disc_{index}", "CYLINDER", colour, fromto=disc, size=[airframe.propeller_radius_m, 0, 0])
