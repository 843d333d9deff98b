"""From thrust and torque to the four throttles.

When not all can be had, yaw gives way first (down to a reserve), then thrust, then tilt. That order is
applied twice: to the rotors' range, and to how fast they can change, which binds first on slow motors.
"""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import Vec
from icarus_mj.vehicle.algebra import TINY, Quad, Record, Row, blend4, clip, dot4, max4, min4, scale4, sqrt4, times4
from icarus_mj.vehicle.motors import lag_share, throttle_for

ONES = (1.0, 1.0, 1.0, 1.0)
# The share of its range that thrust yields to yaw. With none, uneven motors at full thrust spin the body up.
YAW_RESERVE = 0.1


@scalar
def angular_accel(tuned: Record, thrust: Row) -> Vec:
    return dot4(tuned.spin[0], thrust), dot4(tuned.spin[1], thrust), dot4(tuned.spin[2], thrust)


@scalar
def mix(tuned: Record, accel: float, angular_b: Vec) -> Quad:
    """Rotor thrusts within their range."""
    return _allocate(tuned, accel, angular_b, scale4(ONES, 0.0), scale4(ONES, tuned.max_thrust_n))


@scalar
def throttles(tuned: Record, wanted: Quad, thrust: Quad) -> tuple[Quad, Quad]:
    """Throttles that hurry nominal rotors from `thrust` to `wanted`, and their thrust a step later."""
    speed, up, down = sqrt4(thrust), tuned.rise / tuned.quick, tuned.fall / tuned.quick
    # The goals whose overdriven command is full throttle, and none.
    fastest = blend4(speed, 1.0 - up, ONES, up * np.sqrt(tuned.max_thrust_n))
    slowest = scale4(speed, np.maximum(1.0 - down, 0.0))
    low, high = (
        blend4(times4(slowest, slowest), 1.0, thrust, -1.0),
        blend4(times4(fastest, fastest), 1.0, thrust, -1.0),
    )
    change = blend4(wanted, 1.0, thrust, -1.0)
    change = _allocate(tuned, dot4(tuned.lift, change), angular_accel(tuned, change), low, high)
    goal = sqrt4(blend4(thrust, 1.0, change, 1.0))
    a, b = _hurry(tuned, goal[0], speed[0]), _hurry(tuned, goal[1], speed[1])
    c, d = _hurry(tuned, goal[2], speed[2]), _hurry(tuned, goal[3], speed[3])
    return (a[0], b[0], c[0], d[0]), (a[1], b[1], c[1], d[1])


@scalar
def _allocate(tuned: Record, accel: float, angular_b: Vec, low: Quad, high: Quad) -> Quad:
    """Newtons within [low, high], which includes 0. Tilt keeps its direction, and yaw never disturbs it."""
    tilt = blend4(tuned.unspin[0], angular_b[0], tuned.unspin[1], angular_b[1])
    # In units of collective acceleration, a change of thrust shifts all four rotors alike.
    shift, floor, ceiling = (times4(tilt, tuned.per_share), times4(low, tuned.per_share), times4(high, tuned.per_share))
    kept = 1.0
    for i in range(4):
        for j in range(4):  # rotor i can be only so far above rotor j
            kept = np.minimum(kept, (ceiling[i] - floor[j] + TINY) / np.maximum(shift[i] - shift[j], TINY))
    least, most = max4(blend4(floor, 1.0, shift, -kept)), min4(blend4(ceiling, 1.0, shift, -kept))
    yaw = scale4(tuned.unspin[2], angular_b[2])
    need, reserve = times4(yaw, tuned.per_share), YAW_RESERVE * (most - least)
    accel = clip(accel, least + np.minimum(-min4(need), reserve), most - np.minimum(max4(need), reserve))
    base = blend4(tuned.share, accel, tilt, kept)

    kept = 1.0
    for i in range(4):
        room = (yaw[i] > 0.0) * (high[i] - base[i]) + (yaw[i] <= 0.0) * (base[i] - low[i])
        kept = np.minimum(kept, (np.maximum(room, 0.0) + TINY) / (np.abs(yaw[i]) + TINY))
    return blend4(base, 1.0, yaw, kept)


@scalar
def _hurry(tuned: Record, goal: float, speed: float) -> tuple[float, float]:
    share = lag_share(goal - speed, tuned.rise, tuned.fall)
    command = clip(speed + (goal - speed) * tuned.quick / share, 0.0, np.sqrt(tuned.max_thrust_n))
    throttle = throttle_for(command**2 / tuned.max_thrust_n, tuned.thrust_curve)
    return throttle, (speed + share * (command - speed)) ** 2
