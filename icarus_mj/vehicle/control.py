"""The flight controller's loops, outermost first. `tuned` is the record that `tuning.tune` makes.

Thrust and torque are given as accelerations of the nominal airframe. Two observers compare the motion
that the nominal airframe would have made with the estimated one. The loops cancel the difference, which
covers wind, drag, a wrong mass and uneven motors, and nothing winds up when the motors saturate.
"""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import Vec, minus, mixed, norm, plus, scaled, times
from icarus_mj.vehicle.algebra import GRAVITY, TINY, Quad, Record, clip, dot4, to_body, to_world
from icarus_mj.vehicle.mixer import angular_accel

UP = (0.0, 0.0, 1.0)
MIN_LIFT = 0.3 * GRAVITY  # m/s²; a vehicle in free fall could not steer
# rad. A command may run only a little ahead of the heading, but what a manoeuvre swings is given back.
MAX_HEADING_LEAD, MAX_HEADING_ERROR = 0.2, 1.0


@scalar
def observe_force(tuned: Record, force_w: Vec, vel_change_w: Vec, quat: Quad, thrust: Quad) -> Vec:
    """The unexplained acceleration, updated after a physics step under the modelled rotor `thrust`."""
    expected_w = to_world(quat, (0.0, 0.0, dot4(tuned.lift, thrust)))
    measured_w = plus(scaled(vel_change_w, 1.0 / tuned.dt_s), (0.0, 0.0, GRAVITY))
    return mixed(force_w, minus(measured_w, expected_w), tuned.force_share)


@scalar
def observe_torque(tuned: Record, torque_b: Vec, rate_change_b: Vec, thrust: Quad) -> Vec:
    """The unexplained angular acceleration, likewise."""
    expected_b = angular_accel(tuned, thrust)
    return mixed(torque_b, minus(scaled(rate_change_b, 1.0 / tuned.dt_s), expected_b), tuned.torque_share)


@scalar
def velocity_loop(tuned: Record, target_w: Vec, vel_w: Vec, force_w: Vec, quat: Quad) -> tuple[Vec, float]:
    """Where the thrust should point, and how much of it. Height comes before horizontal speed."""
    x, y, z = minus(times(tuned.velocity_gain, minus(target_w, vel_w)), force_w)
    lift = clip(z + GRAVITY, MIN_LIFT, 0.95 * tuned.max_accel)
    most = np.minimum(lift * tuned.tan_tilt, np.sqrt(tuned.max_accel**2 - lift**2))
    kept = np.minimum(1.0, most / np.sqrt(x * x + y * y + TINY))
    wanted_w = x * kept, y * kept, lift
    upright = np.maximum(to_world(quat, UP)[2], 0.5)
    return scaled(wanted_w, 1.0 / norm(wanted_w)), lift / upright


@scalar
def heading_loop(tuned: Record, error: float, yaw_rate: float, yaw_change: float) -> tuple[float, float]:
    """The heading still owed after a physics step, and the yaw rate that also makes up for it."""
    error = clip(error - yaw_change, -MAX_HEADING_ERROR, MAX_HEADING_ERROR)
    error = clip(
        error + yaw_rate * tuned.dt_s, np.minimum(error, -MAX_HEADING_LEAD), np.maximum(error, MAX_HEADING_LEAD)
    )
    return error, yaw_rate + tuned.heading_gain * error


@scalar
def tilt_loop(tuned: Record, up_w: Vec, yaw_rate: float, quat: Quad, rate_b: Vec) -> Vec:
    """Body rates that turn the thrust to `up_w` the short way, while yawing about the vertical."""
    x, y, z = to_body(quat, up_w)
    gain = tuned.tilt_gain * np.sqrt(2.0 / (1.0 + z + 1e-6))  # makes the error 2 sin(angle / 2)
    gain = gain * np.minimum(1.0, tuned.max_rate[0] / (gain * np.sqrt(x * x + y * y) + TINY))
    vertical_b = to_body(quat, UP)
    # Pitching while banked would swing the nose, and the camera with it.
    swing = rate_b[1] * vertical_b[1] / np.maximum(vertical_b[2], 0.5)
    return plus((-y * gain, x * gain, -swing), scaled(vertical_b, yaw_rate))


@scalar
def rate_loop(tuned: Record, target_b: Vec, rate_b: Vec, torque_b: Vec) -> Vec:
    """The angular acceleration to ask of the rotors."""
    x, y, z = minus(times(tuned.rate_gain, minus(target_b, rate_b)), torque_b)
    return x, y, clip(z, -tuned.max_yaw_accel, tuned.max_yaw_accel)
