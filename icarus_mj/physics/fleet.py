"""Many quadrotors, each in its own air, stepped together by `mujoco.batch`."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from mujoco.batch import Batch
from numpy.typing import ArrayLike, NDArray

from icarus_mj.physics.kernels import WORLD, drive, finish, start
from icarus_mj.vehicle.load import load_airframe
from icarus_mj.vehicle.mjcf import stepping_model, vehicle_spec
from icarus_mj.vehicle.sensors import SensorConfig
from icarus_mj.vehicle.tuning import tune
from randomization.dynamics import DynamicsConfig
from randomization.grammar import Sampler, make_rules
from randomization.streams import Keys
from randomization.wind import WindConfig

Array = NDArray[np.float64]


@dataclass
class FleetConfig:
    airframe: str = "kingfisher"  # a name or a file
    action: str = field(default="velocity", metadata={"choices": ("velocity",)})
    control_hz: int = field(default=20, metadata={"min": 1})
    physics_hz: int = field(default=100, metadata={"min": 100})
    physics_threads: int = field(default=1, metadata={"min": 1})
    max_speed_m_s: float = field(default=10.0, metadata={"above": 0})
    max_climb_m_s: float = field(default=4.0, metadata={"above": 0})
    max_tilt_deg: float = field(default=40.0, metadata={"above": 0, "max": 80})
    dynamics: DynamicsConfig = field(default_factory=DynamicsConfig)
    wind: WindConfig = field(default_factory=WindConfig)
    sensors: SensorConfig = field(default_factory=SensorConfig)

    def check(self) -> None:
        if self.physics_hz % self.control_hz:
            raise ValueError(
                f"physics_hz ({self.physics_hz}) must be a multiple of control_hz ({self.control_hz})"
            )


def _reading(name: str) -> Any:
    return property(lambda fleet: fleet._worlds[name].copy())


class Fleet:
    """Readings are copies, current after `reset` and `step`."""

    pos = camera_pos = _reading("pos")
    quat = camera_quat = _reading("quat")
    vel_w = _reading("vel_w")
    rate_b = _reading("rate_b")
    estimate = _reading("estimate")
    imu = _reading("imu")
    wind_w = _reading("wind_w")

    def __init__(self, cfg: FleetConfig, num_worlds: int) -> None:
        self.airframe = frame = load_airframe(cfg.airframe)
        self.model = vehicle_spec(frame, cfg.physics_hz).compile()
        self.action_high = np.array(
            [cfg.max_speed_m_s, cfg.max_speed_m_s, cfg.max_climb_m_s, frame.max_rate_rad_s[2]]
        )
        self.action_low = -self.action_high
        self.path = np.zeros((num_worlds, cfg.physics_hz // cfg.control_hz + 1, 3))
        self._batch = batch = Batch(stepping_model(frame, cfg.physics_hz), num_worlds, cfg.physics_threads)
        views = {name: batch.bind(name) for name in ("qpos", "qvel", "act", "ctrl")}
        views["wrench"] = batch.bind("xfrc_applied")[:, 1]
        layout = {
            name: ((np.float64, view.shape[1:]), view.ctypes.data - batch.state.ctypes.data)
            for name, view in views.items()
        }
        record = np.dtype(
            {
                "names": list(layout),
                "formats": [f for f, _ in layout.values()],
                "offsets": [o for _, o in layout.values()],
                "itemsize": 8 * batch.nstate,
            }
        )
        self._sims = batch.state.view(record)[:, 0]
        self._worlds = np.zeros(num_worlds, WORLD)
        self._tuning = tune(frame, 1 / cfg.physics_hz, math.radians(cfg.max_tilt_deg))
        self._air = np.array(frame.rotor_drag_n_s_m + frame.drag_area_m2)
        s = cfg.sensors
        self._noise = np.array(
            [s.pos_noise_m, s.attitude_noise_rad, s.vel_noise_m_s, s.gyro_noise_rad_s, s.accel_noise_m_s2]
        )
        self._dynamics, self._wind = Sampler(DynamicsConfig, num_worlds), Sampler(WindConfig, num_worlds)
        self._rules = [
            make_rules(group, {"mass": frame.mass_kg}, 1 / cfg.control_hz)
            for group in (cfg.dynamics, cfg.wind)
        ]
        self._dynamics.values["mass"] = frame.mass_kg
        self._sims["qpos"][:, 3] = self._worlds["quat"][:, 0] = 1

    def reset(
        self,
        ids: ArrayLike,
        keys: Keys,
        pos: ArrayLike,
        yaw: ArrayLike,
        vel: ArrayLike,
        wind_speed: ArrayLike | None = None,
        draughts: ArrayLike | None = None,
    ) -> None:
        ids = np.array(ids, np.int64)
        first = np.ones(len(ids), bool)
        for sampler, rules in zip((self._dynamics, self._wind), self._rules, strict=True):
            sampler.reset(rules, ids, keys, first)
        if wind_speed is not None:
            self._wind.values["speed"][ids] = wind_speed
        self._worlds[ids] = np.zeros((), WORLD)
        self._batch.state[ids] = 0
        self._set_bodies(np.sort(ids))
        motion = (np.array(x, np.float64) for x in (pos, yaw, vel))
        start(
            self._worlds,
            self._sims,
            self.path,
            self._tuning,
            self._noise,
            ids,
            keys,
            *motion,
            self._wind.values["speed"][ids],
            self._dynamics.values["mass"][ids],
        )

    def step(self, action: ArrayLike) -> None:
        action = np.clip(np.array(action, np.float64, order="C"), self.action_low, self.action_high)
        for substep in range(self.path.shape[1] - 1):
            drive(self._worlds, self._sims, self.path, self._tuning, self._air, action, substep)
            self._batch.step()
        finish(self._worlds, self._sims, self.path, self._tuning, self._noise)

    def wind_at(self, points: ArrayLike) -> Array:
        return self.wind_w

    @property
    def mass_ratio(self) -> Array:
        return self._dynamics.values["mass"] / self.airframe.mass_kg

    @property
    def diverged(self) -> NDArray[np.bool_]:
        return self._worlds["diverged"] != 0

    @property
    def draws(self) -> dict[str, Array]:
        return {
            "dynamics.mass": self._dynamics.values["mass"].copy(),
            "wind.speed": self._wind.values["speed"].copy(),
        }

    def state_dict(self) -> dict[str, np.ndarray]:
        return {name: array.copy() for name, array in self._arrays().items()}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        for name, array in self._arrays().items():
            array[:] = state[name]
        self._set_bodies(np.arange(len(self.path)))

    def _arrays(self) -> dict[str, np.ndarray]:
        worlds = self._worlds.view(np.int64).reshape(len(self.path), -1)
        return {
            "worlds": worlds,
            "mujoco": self._batch.state,
            "path": self.path,
            "dynamics": self._dynamics.table,
            "wind": self._wind.table,
        }

    def _set_bodies(self, ids: NDArray[np.int64]) -> None:
        mass = self._dynamics.values["mass"][ids]
        self._batch.expand("body_mass")[ids, 1] = mass
        self._batch.expand("body_inertia")[ids, 1] = np.outer(
            mass / self.airframe.mass_kg, self.airframe.inertia_kg_m2
        )
        self._batch.set_const(ids)
