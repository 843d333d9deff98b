"""The ways to command the vehicle, and their limits."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.algebra import GRAVITY, plain
from icarus_mj.vehicle.motors import throttle_for

# The outermost loop that runs.
VELOCITY, ATTITUDE, RATES, ROTORS = range(4)
# Each mode's loop and channels. Thrust is in m/s² of the nominal mass, and a rotor's throttle is 0 to 1.
MODES = {
    "velocity": (VELOCITY, ("vx", "vy", "vz", "yaw_rate")),
    "velocity_no_yaw": (VELOCITY, ("vx", "vy", "vz")),
    "attitude": (ATTITUDE, ("roll", "pitch", "yaw_rate", "thrust")),
    "rates": (RATES, ("roll_rate", "pitch_rate", "yaw_rate", "thrust")),
    "rotors": (ROTORS, ("rotor_0", "rotor_1", "rotor_2", "rotor_3")),
}


@dataclass
class ActionConfig:
    action: str = field(default="velocity", metadata={"choices": tuple(MODES)})
    max_speed_m_s: float = field(default=10.0, metadata={"above": 0, "max": 100})  # each of vx and vy
    max_climb_m_s: float = field(default=4.0, metadata={"above": 0, "max": 100})
    max_tilt_deg: float = field(default=40.0, metadata={"min": 1, "max": 80})
    # Under velocity commands. Rotors cannot pull down, so tilting hard after jittery ones would make it climb.
    max_tilt_rate_rad_s: float = field(default=3.5, metadata={"above": 0})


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
