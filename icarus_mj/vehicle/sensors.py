"""What the vehicle knows of its own motion: an IMU, and a state estimate such as visual odometry gives.

There are 15 errors: three each of position, attitude (about the world's axes), velocity, gyro and
accelerometer. Each is white noise on top of a slow drift.
"""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import Vec, cross, plus
from icarus_mj.vehicle.algebra import GRAVITY, Quad, Record, Row, to_body, turned, vec

ERRORS = 15
POS, ATTITUDE, VEL, GYRO, ACCEL = range(0, ERRORS, 3)


@scalar
def ou_step(dt_s: float, time_s: float) -> tuple[float, float]:
    """(keep, kick): x ← keep x + kick n is a unit Ornstein-Uhlenbeck process, exactly, at any `dt_s`."""
    keep = np.exp(-dt_s / time_s)
    return keep, np.sqrt(1.0 - keep * keep)


@scalar
def noise_deviation(drawn: Record, index: int) -> float:
    return (drawn.pos_noise, drawn.attitude_noise, drawn.vel_noise, drawn.gyro_noise, drawn.accel_noise)[index // 3]


@scalar
def next_drift(drawn: Record, index: int, drift: float, normal: float, walk: float, keep: float, kick: float) -> float:
    """Error `index`'s slow part a step later. `walk` is √dt; `keep` and `kick` come from `ou_step`."""
    if index < ATTITUDE:
        return drift + drawn.pos_drift * walk * normal
    if index == ATTITUDE + 2:
        return drift + drawn.yaw_drift * walk * normal
    bias = (drawn.tilt_bias, drawn.vel_bias, drawn.gyro_bias, drawn.accel_bias)[index // 3 - 1]
    return keep * drift + kick * bias * normal


@scalar
def estimated_motion(error: Row, quat: Quad, vel_w: Vec, rate_b: Vec) -> tuple[Quad, Vec, Vec]:
    """An estimator that is wrong about yaw is wrong about the direction of travel by the same angle."""
    askew_w = plus(vel_w, cross((0.0, 0.0, error[ATTITUDE + 2]), vel_w))
    return turned(quat, vec(error, ATTITUDE)), plus(askew_w, vec(error, VEL)), plus(rate_b, vec(error, GYRO))


@scalar
def accelerometer(error: Row, quat: Quad, accel_w: Vec) -> Vec:
    return plus(to_body(quat, plus(accel_w, (0.0, 0.0, GRAVITY))), vec(error, ACCEL))
