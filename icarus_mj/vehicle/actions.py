"""The limits of each way to command the vehicle."""

import math

import numpy as np
from numpy.typing import NDArray

from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.algebra import GRAVITY, plain
from icarus_mj.vehicle.config import MODES, ActionConfig
from icarus_mj.vehicle.motors import throttle_for


def action_range(cfg: ActionConfig, airframe: Airframe) -> NDArray[np.float64]:
    """(3, A): the lowest action, the highest, and the one under which the nominal airframe hovers."""
    tilt = math.radians(cfg.max_tilt_deg)
    limits = {"vx": cfg.max_speed_m_s, "vy": cfg.max_speed_m_s, "vz": cfg.max_climb_m_s}
    limits |= {"roll": tilt, "pitch": tilt}
    limits |= zip(("roll_rate", "pitch_rate", "yaw_rate"), airframe.max_rate_rad_s, strict=True)
    channels = {name: (-limit, limit, 0.0) for name, limit in limits.items()}
    channels["thrust"] = (0.0, airframe.max_accel_m_s2, GRAVITY)
    hover = plain(throttle_for)(airframe.hover_thrust_n / airframe.max_thrust_n, airframe.thrust_curve)
    channels |= {f"rotor_{index}": (0.0, 1.0, throttle) for index, throttle in enumerate(hover)}
    return np.array([channels[name] for name in MODES[cfg.action][1]]).T.copy()
