"""One tick of the flight controller: from a command and the estimated state to four throttles."""

from typing import NamedTuple

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import Vec, minus
from icarus_mj.vehicle.algebra import GRAVITY, Quad, Record, heading, quad, scale4, vec, yawed
from icarus_mj.vehicle.config import RATES, ROTORS, VELOCITY
from icarus_mj.vehicle.control import heading_loop, observe_force, observe_torque, rate_loop, tilt_loop, velocity_loop
from icarus_mj.vehicle.mixer import mix, throttles


class Memory(NamedTuple):
    """What the controller carries from tick to tick. Any record with these fields will do."""

    force_w: Vec  # unexplained acceleration, m/s²
    torque_b: Vec  # unexplained angular acceleration, rad/s²
    thrust: Quad  # N, that nominal motors would give by now
    vel_w: Vec  # the last estimate
    rate_b: Vec
    yaw: Vec  # cosine and sine of the last heading, and the turn still owed in rad


@scalar
def fresh_memory(tuned: Record, quat: Quad, vel_w: Vec, rate_b: Vec) -> Memory:
    """For a vehicle that hovers, and has learned nothing yet of its mass or the wind."""
    cos, sin = heading(quat)
    zero = 0.0 * cos, 0.0 * cos, 0.0 * cos
    return Memory(zero, zero, scale4(tuned.share, GRAVITY + zero[0]), vel_w, rate_b, (cos, sin, zero[0]))


@scalar
def autopilot(
    tuned: Record, loop: int, last: Record, command: Quad, quat: Quad, vel_w: Vec, rate_b: Vec
) -> tuple[Quad, Memory]:
    """Branches only on `loop`, which is one constant for a whole run."""
    thrust = quad(last.thrust)
    force_w = observe_force(tuned, vec(last.force_w), minus(vel_w, last.vel_w), quat, thrust)
    torque_b = observe_torque(tuned, vec(last.torque_b), minus(rate_b, last.rate_b), thrust)
    cos, sin = heading(quat)
    owed = last.yaw[2]
    if loop == ROTORS:
        return command, Memory(force_w, torque_b, thrust, vel_w, rate_b, (cos, sin, owed))

    if loop == RATES:
        target_b, accel = vec(command), command[3]
    else:
        if loop == VELOCITY:
            up_w, accel = velocity_loop(tuned, yawed(command, cos, sin), vel_w, force_w, quat)
            yaw_rate = command[3]
        else:
            roll, pitch, yaw_rate, accel = command
            up_w = yawed((np.cos(roll) * np.sin(pitch), -np.sin(roll), np.cos(roll) * np.cos(pitch)), cos, sin)
        owed, yaw_rate = heading_loop(tuned, owed, yaw_rate, last.yaw[0] * sin - last.yaw[1] * cos)
        target_b = tilt_loop(tuned, up_w, yaw_rate, quat, rate_b)
    throttle, thrust = throttles(tuned, mix(tuned, accel, rate_loop(tuned, target_b, rate_b, torque_b)), thrust)
    return throttle, Memory(force_w, torque_b, thrust, vel_w, rate_b, (cos, sin, owed))
