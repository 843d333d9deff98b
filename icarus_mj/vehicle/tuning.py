"""All that the flight controller knows: the nominal airframe, and the gains that follow from it."""

import math

import numpy as np
from numpy.typing import NDArray

from icarus_mj.vehicle.airframe import Airframe

# The controller overdrives the motors, so that they answer this many times sooner.
OVERDRIVE = 2.5
# Each loop is this many times slower than the one inside it, which keeps the cascade well damped.
RATE_SPACING, TILT_SPACING, VELOCITY_SPACING = 2.0, 2.5, 3.0
MAX_VELOCITY_GAIN = 4.0  # 1/s


def settled_share(dt_s: float, lag_s: float) -> float:
    """How much of a step a first-order lag covers in `dt_s`."""
    return -math.expm1(-dt_s / lag_s) if lag_s > 0 else 1.0


def tune(airframe: Airframe, dt_s: float, max_tilt_rad: float) -> NDArray[np.void]:
    """One record, in an array (1,), for the functions of `control` and `mixer`."""
    unmix = np.linalg.inv(airframe.allocation)
    thrust_per_accel = unmix[:, 1:] @ airframe.inertia_b  # (4, 3), N per rad/s²
    hover = airframe.hover_thrust_n
    spare = np.minimum(hover, airframe.max_thrust_n - hover)
    authority = 1 / np.abs(thrust_per_accel / spare[:, None]).max(axis=0)  # (3,) rad/s², at hover

    # The rate loop is held back by the motors' lag, or by the torque that a full tilt would ask for.
    quick_lag_s = airframe.motor_lag_s / OVERDRIVE
    rate_gain = min(
        1 / (RATE_SPACING * (quick_lag_s + dt_s / 2)),
        math.sqrt(2 * TILT_SPACING * authority[:2].min() / max_tilt_rad),
    )
    yaw_rate_gain = min(rate_gain, 2 * authority[2])
    tilt_gain = rate_gain / TILT_SPACING
    velocity_gain = min(tilt_gain / VELOCITY_SPACING, MAX_VELOCITY_GAIN)
    motor_share = settled_share(dt_s, airframe.motor_lag_s)
    fields = {
        "dt_s": dt_s,
        "mass_kg": airframe.mass_kg,
        "max_thrust_n": airframe.max_thrust_n,
        "max_accel": airframe.max_thrust_n / unmix[:, 0].max() / airframe.mass_kg,  # m/s², with no torque
        "max_rate": airframe.max_rate_rad_s,
        "max_yaw_accel": 0.7 * authority[2],  # the rest is kept for tilting
        "tan_tilt": math.tan(max_tilt_rad),
        "lift": airframe.allocation[0] / airframe.mass_kg,  # (4,) m/s² per N
        "spin": np.linalg.solve(airframe.inertia_b, airframe.allocation[1:]),  # (3, 4) rad/s² per N
        "share": unmix[:, 0] * airframe.mass_kg,  # (4,) N per m/s²
        "unspin": thrust_per_accel.T,  # (3, 4) N per rad/s²
        "motor_share": motor_share,
        "overdrive": settled_share(dt_s, quick_lag_s) / motor_share,
        "rate_gain": [rate_gain, rate_gain, yaw_rate_gain],
        "tilt_gain": tilt_gain,
        "heading_gain": yaw_rate_gain / 8,
        "velocity_gain": velocity_gain,
        "force_share": settled_share(dt_s, 1 / (1.5 * velocity_gain)),
        "torque_share": settled_share(dt_s, 1 / tilt_gain),
    }
    record = np.dtype([(name, np.float64, np.shape(value)) for name, value in fields.items()])
    return np.array([tuple(fields.values())], record)
