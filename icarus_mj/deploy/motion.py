"""Axes, attitudes and thrust, for one vehicle in plain numpy."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]
GRAVITY = 9.81
VELOCITY_GAIN, TILT_GAIN = 2.5, 6.0  # 1/s; gentle enough for 50 Hz and 40 ms of delay
MAX_SIDEWAYS, MAX_UPWARDS, MAX_RATE = 0.7 * GRAVITY, 0.5 * GRAVITY, 4.0  # m/s², m/s², rad/s


def flipped(vector: ArrayLike) -> Vector:
    """Between our axes and MAVLink's, either way, for vectors and wxyz attitudes alike.

    Forward-left-up and forward-right-down are half a turn apart about x. So are the worlds: our x is north.
    """
    result = np.array(vector, float)
    result[..., -2:] *= -1
    return result


def rotation(quat: ArrayLike) -> Vector:
    """The matrix that turns body vectors into the world's."""
    w, x, y, z = np.asarray(quat)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * (w * cross + cross @ cross)


def to_euler(quat: ArrayLike) -> tuple[float, float, float]:
    """Roll, pitch and yaw, as MAVLink's ATTITUDE has them: yaw is applied first."""
    m = rotation(quat)
    return math.atan2(m[2, 1], m[2, 2]), math.asin(np.clip(-m[2, 0], -1, 1)), math.atan2(m[1, 0], m[0, 0])


def from_euler(angles: ArrayLike) -> Vector:
    half = np.asarray(angles) / 2
    (cr, cp, cy), (sr, sp, sy) = np.cos(half), np.sin(half)
    w, x = cr * cp * cy + sr * sp * sy, sr * cp * cy - cr * sp * sy
    return np.array([w, x, cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy])


def yawed(vector: ArrayLike, yaw: float) -> Vector:
    return rotation(from_euler([0, 0, yaw])) @ np.asarray(vector)


def steadying(quat: ArrayLike, velocity_error_w: ArrayLike, yaw_rate: float = 0.0) -> Vector:
    """Body rates and thrust in m/s² that remove a velocity error; without one, they level the vehicle."""
    accel_w = VELOCITY_GAIN * np.asarray(velocity_error_w, float)
    accel_w[:2] *= MAX_SIDEWAYS / max(math.hypot(*accel_w[:2]), MAX_SIDEWAYS)
    accel_w[2] = GRAVITY + np.clip(accel_w[2], -MAX_UPWARDS, MAX_UPWARDS)
    x, y, z = accel_w @ rotation(quat)
    towards, rate = math.atan2(x, -y), min(TILT_GAIN * math.atan2(math.hypot(x, y), z), MAX_RATE)
    return np.array([rate * math.cos(towards), rate * math.sin(towards), yaw_rate, max(z, 0.0)])


def thrust_setpoint(accel_m_s2: float, hover: float, curve: float) -> float:
    """MAVLink's 0 to 1, for a vehicle that hovers at `hover` and whose force goes as (1 − curve) u + curve u²."""
    linear = 1 - curve
    force = (linear * hover + curve * hover**2) * max(accel_m_s2, 1e-9) / GRAVITY
    return min(2 * force / (linear + math.sqrt(linear**2 + 4 * curve * force)), 1.0)
