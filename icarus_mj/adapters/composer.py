"""The quadrotor as a dm_control Composer entity, under the controller, motors and drag that training uses."""

from typing import Any

import numpy as np
from dm_control import composer, mjcf
from dm_control.composer.observation import observable
from dm_env import specs
from numpy.typing import ArrayLike

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.jit import kernel
from icarus_mj.scalars import Vec, minus
from icarus_mj.vehicle.actions import action_range
from icarus_mj.vehicle.algebra import Quad, Row, quad, vec
from icarus_mj.vehicle.autopilot import Memory, autopilot, fresh_memory
from icarus_mj.vehicle.config import MODES, ActionConfig
from icarus_mj.vehicle.load import load_airframe
from icarus_mj.vehicle.mjcf import BODY, vehicle_spec
from icarus_mj.vehicle.plant import (
    actuator_controls,
    lag_shares,
    nominal_values,
    outside_wrench,
    plant_record,
    spin_rotors,
)
from icarus_mj.vehicle.tuning import tune
from randomization.dynamics import DynamicsConfig
from randomization.grammar import Sampler, make_rules

MAX_TIMESTEP_S = 0.01
CAMERA_AHEAD = 0.75  # in vehicle radii: inside the hull, with the nose and propellers out of view


class Quadrotor(composer.Robot):
    """Add it with `arena.add_free_entity`, and call `apply_action` from the task's `before_step`.

    `settings` are `ActionConfig`'s. The vehicle is the nominal one, its controller knows the true state, and it runs
    at the arena's physics step. `wind_w` (m/s, world frame) may be changed at any time.
    """

    def _build(self, airframe: str = "kingfisher", name: str = "quadrotor", **settings: Any) -> None:
        self.airframe, self._cfg = load_airframe(airframe), load_config(ActionConfig, settings)
        self._loop, self.action_names = MODES[self._cfg.action]
        self._low, self._high, self.hover_action = action_range(self._cfg, self.airframe)
        self._command, self.wind_w = np.zeros(4), np.zeros(3)
        sampler, keys = Sampler(DynamicsConfig, 1), np.zeros(1, np.uint64)
        rules = make_rules(DynamicsConfig(strength=0.0), nominal_values(self.airframe), 1.0)
        sampler.reset(rules, np.zeros(1, np.int64), keys)
        self._nominal = sampler.values

        self._root = root = mjcf.from_xml_string(vehicle_spec(self.airframe).to_xml())
        root.model, root.option.timestep = name, None  # the arena's holds
        root.find("joint", "free").remove()  # the arena adds its own
        root.find("camera", "onboard").pos = [CAMERA_AHEAD * self.airframe.radius, 0, 0]
        for actuator in self.actuators:
            actuator.ctrllimited = "false"  # the motor model sets controls beyond their range
        self.body, self.hull = root.find("body", BODY), root.find("geom", "hull")
        imu = self.body.add("site", name="imu", group=self.hull.group)
        for kind in ("accelerometer", "gyro"):
            root.sensor.add(kind, name=kind, site=imu)
        for kind in ("framepos", "framequat", "framelinvel"):
            root.sensor.add(kind, name=kind, objtype="site", objname=imu)

    def _build_observables(self) -> QuadrotorObservables:
        return QuadrotorObservables(self)

    @property
    def mjcf_model(self) -> mjcf.RootElement:
        return self._root

    @property
    def actuators(self) -> list[mjcf.Element]:
        return self._root.find_all("actuator")

    @property
    def action_spec(self) -> specs.BoundedArray:
        """In physical units."""
        return specs.BoundedArray(self._low.shape, float, self._low, self._high, "\t".join(self.action_names))

    def apply_action(self, physics: mjcf.Physics, action: ArrayLike, random_state: Any = None) -> None:
        """The controller follows this, clipped to its limits, until the next call."""
        values = np.asarray(action, float)
        if values.shape != self._low.shape or np.isnan(values).any():
            raise InputError(f"the action must be numbers for {', '.join(self.action_names)}, not {values.tolist()}")
        self._command[: len(values)] = values.clip(self._low, self._high)

    def after_compile(self, physics: mjcf.Physics, random_state: Any) -> None:
        if (joint := mjcf.get_frame_freejoint(self._root)) is None:
            raise InputError(f"{self._root.model} cannot move: add it with arena.add_free_entity")
        if (dt_s := physics.timestep()) > MAX_TIMESTEP_S:
            raise InputError(f"the controller needs a physics step of at most {MAX_TIMESTEP_S} s, not {dt_s:g}")
        self._tuning = tune(self.airframe, dt_s, self._cfg)
        self._plant = plant_record(self.airframe, dt_s)
        # Addresses, since `physics.bind` would cost more than the step, and run `mj_forward` after each write.
        joint, rotor = physics.bind(joint), physics.bind(self.actuators[0])
        starts = int(joint.qposadr), int(joint.dofadr), int(rotor.actadr), int(rotor.element_id)
        self._slices = [slice(start, start + size) for start, size in zip(starts, (7, 6, 4, 4), strict=True)]
        self._body_id = int(physics.bind(self.body).element_id)

    def initialize_episode(self, physics: mjcf.Physics, random_state: Any) -> None:
        """The rotors start at hover. Composer calls this after the task has placed the vehicle."""
        qpos, qvel, thrust, ctrl, _ = self._state(physics)
        thrust[:] = ctrl[:] = self.airframe.hover_thrust_n
        self._memory, self._battery_used = _fresh(self._tuning, qpos, qvel), 0.0
        self.apply_action(physics, self.hover_action)

    def before_substep(self, physics: mjcf.Physics, random_state: Any) -> None:
        qpos, qvel, thrust, ctrl, wrench = self._state(physics)
        fixed, wind_w = (
            (self._tuning, self._plant, self._nominal, self._loop),
            np.asarray(self.wind_w, float).reshape(3),
        )
        ctrl[:], wrench[:3], wrench[3:], self._memory, self._battery_used = _tick(
            *fixed, self._command, wind_w, qpos, qvel, thrust, self._memory, self._battery_used
        )

    def _state(self, physics: mjcf.Physics) -> list[np.ndarray]:
        data = physics.data
        arrays = data.qpos, data.qvel, data.act, data.ctrl
        return [
            *(array[own] for array, own in zip(arrays, self._slices, strict=True)),
            data.xfrc_applied[self._body_id],
        ]


class QuadrotorObservables(composer.Observables):
    """Each is off until it is enabled. The accelerometer and gyro are in the body frame, the others in the world's."""

    @composer.observable
    def position(self) -> observable.MJCFFeature:
        return self._sensor("framepos")

    @composer.observable
    def orientation(self) -> observable.MJCFFeature:
        return self._sensor("framequat")

    @composer.observable
    def linear_velocity(self) -> observable.MJCFFeature:
        return self._sensor("framelinvel")

    @composer.observable
    def accelerometer(self) -> observable.MJCFFeature:
        return self._sensor("accelerometer")

    @composer.observable
    def gyro(self) -> observable.MJCFFeature:
        return self._sensor("gyro")

    @composer.observable
    def camera(self) -> observable.MJCFCamera:
        return observable.MJCFCamera(self._entity.mjcf_model.find("camera", "onboard"), height=64, width=64)

    def _sensor(self, name: str) -> observable.MJCFFeature:
        return observable.MJCFFeature("sensordata", self._entity.mjcf_model.find("sensor", name))


@kernel
def _fresh(tuning: Row, qpos: Row, qvel: Row) -> Memory:
    return fresh_memory(tuning[0], quad(qpos, 3), vec(qvel), vec(qvel, 3))


@kernel
def _tick(
    tuning: Row,
    plant: Row,
    nominal: Row,
    loop: int,
    command: Row,
    wind_w: Row,
    qpos: Row,
    qvel: Row,
    thrust: Row,
    memory: Memory,
    used: float,
) -> tuple[Quad, Vec, Vec, Memory, float]:
    """The actuators' controls, the air's force and torque, the controller's memory, and the battery's share used."""
    fixed, drawn, quat, vel_w = plant[0], nominal[0], quad(qpos, 3), vec(qvel)
    throttle, remembered = autopilot(tuning[0], loop, memory, quad(command), quat, vel_w, vec(qvel, 3))
    rise = lag_shares(fixed.dt_s, drawn.motor_lag)
    fall = lag_shares(fixed.dt_s / fixed.slowing_lag_ratio, drawn.motor_lag)
    after, used = spin_rotors(fixed, drawn, throttle, quad(thrust), used, rise, fall)
    force_w, torque_w = outside_wrench(fixed, drawn, after, qpos[2], quat, minus(vel_w, vec(wind_w)))
    return actuator_controls(fixed, quad(thrust), after), force_w, torque_w, remembered, used
