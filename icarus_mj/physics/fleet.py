"""Many quadrotors, each in its own air, stepped together by MuJoCo's batch API."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.config import check_config
from icarus_mj.errors import InputError
from icarus_mj.physics.air import MAX_DRAUGHTS
from icarus_mj.physics.engine import Engine
from icarus_mj.physics.kernels import start_episodes, step_shard, step_shards, winds_at
from icarus_mj.physics.world import WORLD
from icarus_mj.vehicle.actions import MODES, ActionConfig, action_range
from icarus_mj.vehicle.load import load_airframe
from icarus_mj.vehicle.mjcf import stepping_model, vehicle_spec
from icarus_mj.vehicle.plant import nominal_values, plant_record
from icarus_mj.vehicle.sensors import SensorConfig
from icarus_mj.vehicle.tuning import tune
from randomization.dynamics import MAX_LATENCY_S, DynamicsConfig
from randomization.grammar import INTERVAL, Sampler, make_rules
from randomization.streams import Keys, fork
from randomization.wind import MAX_WIND_M_S, WindConfig, benchmark_wind

Array = NDArray[np.float64]
GROUPS = {"dynamics": DynamicsConfig, "wind": WindConfig, "sensors": SensorConfig}


@dataclass
class FleetConfig(ActionConfig):
    airframe: str = "kingfisher"  # a name, or a YAML or MJCF file
    control_hz: int = field(default=20, metadata={"min": 1})
    physics_hz: int = field(default=100, metadata={"min": 100, "max": 10_000})  # the controller's rate too
    dynamics: DynamicsConfig = field(default_factory=DynamicsConfig)
    wind: WindConfig = field(default_factory=WindConfig)
    sensors: SensorConfig = field(default_factory=SensorConfig)

    def check(self) -> None:
        if self.physics_hz % self.control_hz:
            raise ValueError(f"physics_hz ({self.physics_hz}) must be a multiple of control_hz ({self.control_hz})")


def _reading(name: str) -> Any:
    return property(lambda fleet: fleet._worlds[name].copy())


class Fleet:
    """Readings are (N, ...) copies, current after `reset` and `step`. Reset every world before stepping."""

    pos = _reading("pos")
    quat = _reading("quat")
    vel_w = _reading("vel_w")
    rate_b = _reading("rate_b")
    thrust = _reading("thrust")  # (N, 4), newtons
    wind_w = _reading("wind_w")  # at the vehicle
    estimate = _reading("estimate")  # (N, 13): pos, quat, vel_w and rate_b as the vehicle believes them
    imu = _reading("imu")  # (N, 6): accelerometer and gyro
    camera_pos = _reading("camera_pos")  # the body's pose when the image now arriving was taken
    camera_quat = _reading("camera_quat")

    def __init__(self, cfg: FleetConfig, num_worlds: int) -> None:
        self.airframe = airframe = load_airframe(cfg.airframe)
        self._fixed = {
            entry.name: getattr(cfg, entry.name) for entry in fields(FleetConfig) if entry.name not in GROUPS
        }
        self.configure(cfg)
        self.model = vehicle_spec(airframe, cfg.physics_hz).compile()
        self._loop, self.action_names = MODES[cfg.action]
        self.action_low, self.action_high, self.hover_action = action_range(cfg, airframe)
        # (N, substeps + 1, 3): before and after each physics step of the last step. Rewritten in place.
        self.path = np.zeros((num_worlds, cfg.physics_hz // cfg.control_hz + 1, 3))

        self._engine = Engine(stepping_model(airframe, cfg.physics_hz), num_worlds)
        self._tuning = tune(airframe, 1 / cfg.physics_hz, math.radians(cfg.max_tilt_deg))
        self._plant = plant_record(airframe, 1 / cfg.physics_hz)
        self._samplers = {name: Sampler(group, num_worlds) for name, group in GROUPS.items()}
        self._benchmark_rules = make_rules(benchmark_wind(), {}, 1 / cfg.control_hz)
        self._worlds = np.zeros(num_worlds, WORLD)
        self._commands = np.zeros((num_worlds, math.ceil(MAX_LATENCY_S * cfg.control_hz) + 2, 4))
        self._poses = np.zeros((num_worlds, math.ceil(MAX_LATENCY_S * cfg.physics_hz) + 2, 7))
        self._started = np.zeros(num_worlds, bool)
        self._first_keys = np.zeros(num_worlds, np.uint64)
        self._benchmark = np.zeros(num_worlds, bool)

    @property
    def camera_motion(self) -> NDArray[np.float64]:
        """(N, 13) as `estimate`: the pose at which the image was taken, and the motion that blurs it."""
        return np.hstack([self._worlds[name] for name in ("camera_pos", "camera_quat", "vel_w", "rate_b")])

    @property
    def camera_latency(self) -> NDArray[np.float64]:
        return self._samplers["sensors"].values["camera_latency"].copy()

    def configure(self, cfg: FleetConfig) -> None:
        """From now on, draws as `cfg.dynamics`, `cfg.wind` and `cfg.sensors` say. For curricula."""
        check_config(cfg)
        for name, value in self._fixed.items():
            if getattr(cfg, name) != value:
                raise InputError(f"{name} cannot change during a run")
        rules = {}
        for name in GROUPS:
            try:
                rules[name] = make_rules(getattr(cfg, name), nominal_values(self.airframe), 1 / cfg.control_hz)
            except ValueError as error:
                raise InputError(f"{name}.{error}") from None
        self._rules = rules
        self._changing = [name for name in GROUPS if INTERVAL in rules[name]["when"]]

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
        """Starts episodes in the worlds `ids` (n,), level and with motors at hover.

        All that is random in an episode follows from its key and step count. `wind_speed` (n,) gives the
        benchmark's wind in place of the configured one. `draughts` (n, D, 7) lists up to four doorways by
        centre, normal and half width; a half width of 0 is padding.
        """
        ids = np.arange(len(self._worlds))[np.asarray(ids, np.int64)]  # kernels check no bounds
        starts = np.empty((len(ids), 7))
        starts[:, :3], starts[:, 3], starts[:, 4:] = pos, yaw, vel
        doorways = np.zeros((len(ids), 0, 7)) if draughts is None else np.array(draughts, float, order="C")
        if len(keys) != len(ids):
            raise InputError(f"{len(ids)} worlds need as many keys, not {len(keys)}")
        if doorways.shape[::2] != (len(ids), 7) or doorways.shape[1] > MAX_DRAUGHTS:
            raise InputError(f"draughts must be ({len(ids)}, at most {MAX_DRAUGHTS}, 7), not {doorways.shape}")
        keys = fork(keys, "fleet")
        self._draw(ids, keys, wind_speed)
        self._worlds.view(np.uint8).reshape(len(self._worlds), -1)[ids] = 0
        start_episodes(self.hover_action, ids, keys, starts, doorways, *self._arguments())

    def step(self, action: ArrayLike) -> None:
        """Advances one control step under `action` (N, A), clipped to its limits. NaN diverges a world."""
        shape = len(self._worlds), len(self.action_names)
        if np.shape(action) != shape:
            raise InputError(f"action must be {shape}, for {', '.join(self.action_names)}; not {np.shape(action)}")
        if not self._started.all():
            raise RuntimeError(f"world {self._started.argmin()} has not been reset")
        command = np.zeros((shape[0], 4))
        np.clip(action, self.action_low, self.action_high, out=command[:, : shape[1]])
        for name in self._changing:
            steps = self._worlds["steps"] * ~(self._benchmark & (name == "wind"))
            self._samplers[name].advance(self._rules[name], self._worlds["key"], steps)
        step = step_shards if len(self._engine.shards) > 1 else step_shard
        if step(self._engine.shards, self._engine.indices, command, *self._arguments()):
            raise RuntimeError("MuJoCo raised an error while stepping")

    def wind_at(self, points: ArrayLike) -> Array:
        """The wind (N, 3) just now at one point (N, 3) of each world."""
        points = np.array(np.broadcast_to(np.asarray(points, float), (len(self._worlds), 3)), order="C")
        return winds_at(self._worlds, self._samplers["wind"].values, points)

    @property
    def mass_ratio(self) -> Array:
        return self._samplers["dynamics"].values["mass"] / self.airframe.mass_kg

    @property
    def diverged(self) -> NDArray[np.bool_]:
        """Such a world rests at its last sane pose until it is reset."""
        return self._worlds["diverged"] != 0

    @property
    def draws(self) -> dict[str, Array]:
        """The values in force, by config key and in absolute units."""
        records = {group: sampler.values for group, sampler in self._samplers.items()}
        return {
            f"{group}.{name}": values[name].copy()
            for group, values in records.items()
            for name in values.dtype.names or ()
        }

    def state_dict(self) -> dict[str, np.ndarray]:
        """All but the config, as plain arrays: a fleet that loads them flies on bit for bit."""
        return {name: array.copy() for name, array in self._state().items()}

    def load_state_dict(self, state: Mapping[str, ArrayLike]) -> None:
        arrays = self._state()
        for name, array in arrays.items():
            if name not in state or np.shape(state[name]) != array.shape:
                raise InputError(f"the saved fleet does not fit this one: {name!r} must be {array.shape}")
        for name, array in arrays.items():
            array[...] = state[name]

    def _state(self) -> dict[str, np.ndarray]:
        return {
            "worlds": self._worlds.view(np.int64).reshape(len(self._worlds), -1),
            "commands": self._commands,
            "poses": self._poses,
            "path": self.path,
            "started": self._started,
            "first_keys": self._first_keys.view(np.int64),
            "benchmark": self._benchmark,
        } | {name: sampler.table for name, sampler in self._samplers.items()}

    def _arguments(self) -> tuple[Any, ...]:
        draws = (sampler.values for sampler in self._samplers.values())
        return (self._worlds, self._commands, self._poses, self.path, *draws, self._tuning, self._plant, self._loop)

    def _draw(self, ids: NDArray[np.int64], keys: Keys, wind_speed: ArrayLike | None) -> None:
        rules = self._rules
        if wind_speed is not None:
            wind_speed = np.asarray(wind_speed, float)
            if not ((wind_speed >= 0) & (wind_speed <= MAX_WIND_M_S)).all():
                raise InputError(f"wind speed must be 0 to {MAX_WIND_M_S:g} m/s, not {np.unique(wind_speed)}")
            rules = rules | {"wind": self._benchmark_rules}
        self._first_keys[ids] = first_keys = np.where(self._started[ids], self._first_keys[ids], keys)
        self._started[ids] = True
        self._benchmark[ids] = wind_speed is not None
        for name, sampler in self._samplers.items():
            sampler.reset(rules[name], ids, keys, first_keys)
        if wind_speed is not None:
            self._samplers["wind"].values["speed"][ids] = wind_speed
