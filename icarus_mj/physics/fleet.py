"""Many quadrotors, each in its own air, stepped together by MuJoCo's batch API or by MJX."""

import math
from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from icarus_mj.config import check_config
from icarus_mj.devices import CPU, missing
from icarus_mj.errors import InputError
from icarus_mj.launch import on_cuda, on_host
from icarus_mj.physics.air import MAX_DRAUGHTS
from icarus_mj.physics.config import GROUPS, FleetConfig
from icarus_mj.physics.draws import Dealer, by_key
from icarus_mj.physics.engine import Engine
from icarus_mj.physics.kernels import start_episodes, winds_at
from icarus_mj.physics.world import DRAWS, WORLD, columns
from icarus_mj.stores import write
from icarus_mj.tables import Table, upload
from icarus_mj.vehicle.actions import action_range
from icarus_mj.vehicle.config import MODES
from icarus_mj.vehicle.load import load_airframe
from icarus_mj.vehicle.mjcf import stepping_model, vehicle_spec
from icarus_mj.vehicle.plant import plant_record
from icarus_mj.vehicle.tuning import tune
from randomization.dynamics import MAX_LATENCY_S
from randomization.events import Draws
from randomization.streams import Keys, fork

_LATENCY = columns("sensors").start + (WORLD["sensors"].fields or {})["camera_latency"][1] // 8


def _reading(first: str, last: str | None = None) -> Any:
    span = columns(first, last)
    where = span if WORLD[first].shape else span.start
    return property(lambda fleet: fleet._given(fleet.table[:, where].clone()))


class Fleet:
    """Readings are (N, ...) copies, current after `reset` and `step`. Reset every world before stepping.

    They are NumPy arrays, or tensors where the fleet's `device` is a GPU. The batch back end is always on the CPU.
    """

    pos = _reading("pos")
    quat = _reading("quat")
    vel_w = _reading("vel_w")
    rate_b = _reading("rate_b")
    motion = _reading("pos", "rate_b")  # (N, 13): those four
    thrust = _reading("thrust")  # (N, 4), newtons
    wind_w = _reading("wind_w")  # at the vehicle
    mass_ratio = _reading("mass_ratio")  # (N,) over the airframe's
    estimate = _reading("estimate")  # (N, 13): `motion` as the vehicle believes it
    imu = _reading("imu")  # (N, 6): accelerometer and gyro
    camera_pos = _reading("camera_pos")  # the body's pose when the image now arriving was taken
    camera_quat = _reading("camera_quat")

    def __init__(self, cfg: FleetConfig, num_worlds: int, device: torch.device = CPU) -> None:
        self.airframe = airframe = load_airframe(cfg.airframe)
        self.physics = cfg.physics if cfg.physics != "auto" else "mjx" if on_cuda(device) else "batch"
        self.device = device = device if self.physics == "mjx" else CPU
        free = (*GROUPS, "randomizers")
        self._fixed = {entry.name: getattr(cfg, entry.name) for entry in fields(FleetConfig) if entry.name not in free}
        self._dealer = Dealer(airframe, 1 / cfg.control_hz, num_worlds)
        self.configure(cfg)
        self.model = vehicle_spec(airframe, cfg.physics_hz).compile()
        self._loop, self.action_names = MODES[cfg.action]
        self.action_low, self.action_high, self.hover_action = ranges = action_range(cfg, airframe)
        self._limits = upload(ranges[:2], device).unbind()

        self._engine = self._make_engine(stepping_model(airframe, cfg.physics_hz), num_worlds)
        tuning = tune(airframe, 1 / cfg.physics_hz, cfg)
        self._constants = tuning, plant_record(airframe, 1 / cfg.physics_hz)
        self._constants_there = tuple(map(self._placed, self._constants))
        self._worlds = Table.zeros(num_worlds, WORLD, device)
        self._commands, self._poses, self._path = (
            torch.zeros(num_worlds, *shape, dtype=torch.float64, device=device)
            for shape in (
                (math.ceil(MAX_LATENCY_S * cfg.control_hz) + 2, 4),
                (math.ceil(MAX_LATENCY_S * cfg.physics_hz) + 2, 7),
                (cfg.physics_hz // cfg.control_hz + 1, 3),
            )
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_stores"}  # a copy makes its own views

    @property
    def records(self) -> Any:
        """Not a copy: each world's WORLD, for kernels."""
        return self._stores[0]

    @property
    def table(self) -> Tensor:
        """Not a copy: a row of doubles for each world, in which `world.columns` finds the readings."""
        return self._worlds.raw.view(torch.float64)

    @property
    def path(self) -> Any:
        """(N, substeps + 1, 3): before and after each physics step of the last step. Rewritten in place."""
        return self._stores[3]

    @property
    def camera_motion(self) -> Any:
        """(N, 13) as `estimate`: the pose at which the image was taken, and the motion that blurs it."""
        parts = columns("camera_pos", "camera_quat"), columns("vel_w", "rate_b")
        return self._given(torch.cat([self.table[:, part] for part in parts], 1))

    @property
    def camera_latency(self) -> Any:
        return self._given(self.table[:, _LATENCY].clone())

    @property
    def diverged(self) -> Any:
        """Such a world rests at its last sane pose until it is reset."""
        return self._given(self._words[:, columns("diverged").start] != 0)

    @property
    def draws(self) -> Draws:
        """The values in force, by config key and in absolute units. They are NumPy arrays on any device."""
        return by_key(self.table[:, DRAWS].to(CPU, copy=True).numpy())

    def configure(self, cfg: FleetConfig) -> None:
        """From now on, draws as `cfg.dynamics`, `wind`, `sensors` and `randomizers` say. For curricula."""
        check_config(cfg)
        for name, value in self._fixed.items():
            if getattr(cfg, name) != value:
                raise InputError(f"{name} cannot change during a run")
        self._dealer.configure({name: getattr(cfg, name) for name in GROUPS}, cfg.randomizers)
        self._rules = self._placed(self._dealer.rules)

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
        # Episodes are begun on the host, for any device, and then take their worlds' places.
        words = np.zeros((len(ids), WORLD.itemsize // 8), np.int64)
        worlds, histories = words.view(WORLD)[:, 0], self._stores[1:4]
        worlds["key"] = keys = fork(keys, "fleet")
        worlds["draws"], worlds["benchmark"] = self._dealer.deal(ids, keys, wind_speed), wind_speed is not None
        commands, poses, path = (np.zeros((len(ids), *history.shape[1:])) for history in histories)
        start_episodes(self.hover_action, starts, doorways, worlds, commands, poses, path, *self._constants, self._loop)
        for whole, part in zip((*histories, self._stores[-1]), (commands, poses, path, words), strict=True):
            write(whole, ids, part)

    def step(self, action: ArrayLike | Tensor) -> None:
        """Advances one control step under `action` (N, A), clipped to its limits. NaN diverges a world."""
        shape, action = (len(self._worlds), len(self.action_names)), upload(action, self.device, torch.float64)
        if action.shape != shape:
            raise InputError(f"action must be {shape}, for {', '.join(self.action_names)}; not {tuple(action.shape)}")
        if not self._dealer.started.all():
            raise RuntimeError(f"world {self._dealer.started.argmin()} has not been reset")
        command = action.detach().clamp(*self._limits).contiguous()
        self._engine.step(command, *self._stores[:4], self._rules, *self._constants_there, self._loop)

    def wind_at(self, points: ArrayLike) -> NDArray[np.float64]:
        """The wind (N, 3) just now at one point (N, 3) of each world."""
        points = np.array(np.broadcast_to(np.asarray(points, float), (len(self._worlds), 3)), order="C")
        return winds_at(self._worlds.numpy(), points)

    def state_dict(self) -> dict[str, np.ndarray]:
        """All but the config, as plain arrays: a fleet that loads them flies on, bit for bit on the same back end."""
        return {name: tensor.to(CPU, copy=True).numpy() for name, tensor in self._state().items()}

    def load_state_dict(self, state: Mapping[str, ArrayLike]) -> None:
        tensors = self._state()
        for name, tensor in tensors.items():
            if name not in state or np.shape(state[name]) != tensor.shape:
                raise InputError(f"the saved fleet does not fit this one: {name!r} must be {tuple(tensor.shape)}")
        for name, tensor in tensors.items():
            tensor.copy_(upload(state[name], CPU))

    @cached_property
    def _stores(self) -> tuple[Any, ...]:
        """The worlds, their three histories, and the worlds again as words, which NumPy copies faster."""
        stores = self._worlds, self._commands, self._poses, self._path, self._words
        return stores if on_cuda(self.device) else on_host(stores)

    def _placed(self, constants: np.ndarray) -> Any:
        return Table.of(constants, self.device) if on_cuda(self.device) else constants

    @property
    def _words(self) -> Tensor:
        return self._worlds.raw.view(torch.int64)

    def _state(self) -> dict[str, Tensor]:
        return {
            "worlds": self._words,
            "commands": self._commands,
            "poses": self._poses,
            "path": self._path,
            "started": torch.from_numpy(self._dealer.started),
            "first_keys": torch.from_numpy(self._dealer.first_keys.view(np.int64)),
        }

    def _given(self, tensor: Tensor) -> Any:
        return tensor if on_cuda(self.device) else tensor.numpy()

    def _make_engine(self, model: Any, num_worlds: int) -> Any:
        if self.physics == "batch":
            return Engine(model, num_worlds)
        if reason := missing("mjx"):
            raise InputError(f"physics=mjx: {reason}")
        from icarus_mj.physics.mjx import MjxEngine

        return MjxEngine(model, num_worlds, self.device)
