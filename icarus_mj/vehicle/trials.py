"""Short flights in open air that measure an airframe: step responses, a wind sample, position hold."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.physics.config import FleetConfig
from icarus_mj.physics.fleet import Fleet
from icarus_mj.vehicle.algebra import heading, plain, yawed
from randomization.streams import episode_keys

Array = NDArray[np.float64]
POSITION_GAIN = 1.0  # 1/s


def launch(cfg: FleetConfig, episodes: int, wind_m_s: float | None, seed: int = 0, height_m: float = 100.0) -> Fleet:
    """A fleet at rest above the origin, in the benchmark's wind, or in the configured one for `None`."""
    fleet, ids = Fleet(cfg, episodes), np.arange(episodes)
    fleet.reset(ids, episode_keys(seed, "test", ids, 0), [0, 0, height_m], 0.0, [0, 0, 0], wind_m_s)
    return fleet


def record(fleet: Fleet, action: ArrayLike, steps: int, readings: Iterable[str]) -> dict[str, Array]:
    """The fleet's `readings`, (steps + 1, N, ...) each, before and under a constant action."""
    action = np.broadcast_to(action, (len(fleet.path), len(fleet.action_names)))
    rows = {name: [getattr(fleet, name)] for name in readings}
    for _ in range(steps):
        fleet.step(action)
        for name, values in rows.items():
            values.append(getattr(fleet, name))
    return {name: np.array(values) for name, values in rows.items()}


def step_response(
    cfg: FleetConfig, action: str, change: ArrayLike, reading: str, seconds: float, episodes: int, seed: int
) -> tuple[Array, Array]:
    """Times and `reading` at each physics step, in calm air, after hover's action changes by `change`."""
    fleet = launch(replace(cfg, action=action, control_hz=cfg.physics_hz), episodes, 0.0, seed)
    record(fleet, fleet.hover_action, cfg.physics_hz, [])  # lets the observers settle
    steps = round(seconds * cfg.physics_hz)
    values = record(fleet, fleet.hover_action + change, steps, [reading])[reading]
    return np.arange(steps + 1) / cfg.physics_hz, values


def hold_position(cfg: FleetConfig, wind_m_s: float, episodes: int, seconds: float, seed: int = 0) -> Array:
    """Each episode's RMS distance from its start, 1 m over the ground; infinite if it diverged.

    The loop sees only the estimate. The distance is the true one, from the first step on.
    """
    fleet = launch(replace(cfg, action="velocity_no_yaw"), episodes, wind_m_s, seed, height_m=1.0)
    home, steps = fleet.pos, max(1, round(seconds * cfg.control_hz))
    facing, turn = plain(heading), plain(yawed)
    squares = np.zeros(episodes)
    for _ in range(steps):
        estimate = fleet.estimate.T
        cos, sin = facing(estimate[3:7])
        fleet.step(np.transpose(turn(POSITION_GAIN * (home.T - estimate[:3]), cos, -sin)))
        squares += ((fleet.pos - home) ** 2).sum(axis=1)
    return np.where(fleet.diverged, np.inf, np.sqrt(squares / steps))
