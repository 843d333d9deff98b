"""All that the flight controller knows: the nominal airframe, and the gains that follow from it."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.algebra import plain
from icarus_mj.vehicle.config import ATTITUDE, MODES, VELOCITY, ActionConfig
from icarus_mj.vehicle.motors import settled_share

# The controller overdrives the motors, up to this many times, towards a lag of `QUICKEST_S`.
OVERDRIVE, QUICKEST_S = 3.5, 0.013
# Each loop is this many times slower than the one inside it, which keeps the cascade well damped.
RATE_SPACING, TILT_SPACING, VELOCITY_SPACING = 1.75, 2.3, 2.8
MAX_VELOCITY_GAIN = 5.0  # 1/s
FORCE_OBSERVER_S = 0.15  # a shorter time constant would pass more of the estimate's noise to the motors


def as_record(fields: Mapping[str, ArrayLike]) -> NDArray[np.void]:
    """Numbers by name, in an array (1,): the form that Numba receives fastest."""
    record = np.dtype([(name, np.float64, np.shape(value)) for name, value in fields.items()], align=True)
    return np.array([tuple(fields.values())], record)


def tune(airframe: Airframe, dt_s: float, cfg: ActionConfig) -> NDArray[np.void]:
    """The record for the functions of `control`, `mixer` and `autopilot`."""
    max_tilt_rad = math.radians(cfg.max_tilt_deg)
    unmix = np.linalg.inv(airframe.allocation)
    thrust_per_accel = unmix[:, 1:] @ airframe.inertia_b  # (4, 3), N per rad/s²
    hover = airframe.hover_thrust_n
    spare = np.minimum(hover, airframe.max_thrust_n - hover)
    authority = 1 / np.abs(thrust_per_accel / spare[:, None]).max(axis=0)  # (3,) rad/s², at hover

    # The rate loop is held back by the motors' lag, or by the torque that a full tilt would ask for.
    lags_s = airframe.motor_lag_s, airframe.motor_lag_s * airframe.slowing_lag_ratio
    quick_lag_s = max(max(lags_s) / OVERDRIVE, min(*lags_s, QUICKEST_S))
    rate_gain = min(
        1 / (RATE_SPACING * (quick_lag_s + dt_s / 2)), math.sqrt(2 * TILT_SPACING * authority[:2].min() / max_tilt_rad)
    )
    yaw_rate_gain = min(rate_gain, 2 * authority[2])
    tilt_gain = rate_gain / TILT_SPACING
    velocity_gain = min(tilt_gain / VELOCITY_SPACING, MAX_VELOCITY_GAIN)
    climb_gain = min(tilt_gain, MAX_VELOCITY_GAIN)  # needs no tilt, so waits for the motors alone
    # The tilt loop has one limit for both axes.
    limits = {VELOCITY: [cfg.max_tilt_rate_rad_s], ATTITUDE: []}.get(MODES[cfg.action][0])
    tilt_rate = math.inf if limits is None else min(*airframe.max_rate_rad_s[:2], *limits)
    settled = plain(settled_share)
    fields: dict[str, ArrayLike] = {
        "dt_s": dt_s,
        "max_thrust_n": airframe.max_thrust_n,
        "max_accel": airframe.max_accel_m_s2,
        "max_rate": np.minimum(airframe.max_rate_rad_s, [tilt_rate, tilt_rate, math.inf]),
        "max_yaw_accel": 0.7 * authority[2],  # the rest is kept for tilting
        "tan_tilt": math.tan(max_tilt_rad),
        "lift": airframe.allocation[0] / airframe.mass_kg,  # (4,) m/s² per N
        "spin": np.linalg.solve(airframe.inertia_b, airframe.allocation[1:]),  # (3, 4) rad/s² per N
        "share": unmix[:, 0] * airframe.mass_kg,  # (4,) N per m/s²
        "per_share": 1 / (unmix[:, 0] * airframe.mass_kg),
        "unspin": thrust_per_accel.T,  # (3, 4) N per rad/s²
        "thrust_curve": airframe.thrust_curve,
        "rise": settled(dt_s, lags_s[0]),
        "fall": settled(dt_s, lags_s[1]),
        "quick": settled(dt_s, quick_lag_s),
        "rate_gain": [rate_gain, rate_gain, yaw_rate_gain],
        "tilt_gain": tilt_gain,
        "heading_gain": yaw_rate_gain / 8,
        "velocity_gain": [velocity_gain, velocity_gain, climb_gain],
        "force_share": settled(dt_s, FORCE_OBSERVER_S),
        "torque_share": settled(dt_s, 1 / tilt_gain),
    }
    return as_record(fields)
