"""From thrust and torque to the four rotors."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.vehicle.algebra import TINY, Quad, Record, Vec, blend4, clip, max4, min4, times4


@scalar
def mix(tuned: Record, accel: float, angular_b: Vec) -> Quad:
    """Rotor thrusts within their range. When not all can be had, yaw gives way, then thrust, then tilt.

    Tilt torque keeps its direction, and giving up yaw disturbs nothing else.
    """
    share, most = tuned.share, tuned.max_thrust_n
    # In units of collective acceleration, a change of thrust shifts all four rotors alike.
    per_newton = 1.0 / share[0], 1.0 / share[1], 1.0 / share[2], 1.0 / share[3]
    tilt = blend4(tuned.unspin[0], angular_b[0], tuned.unspin[1], angular_b[1])
    shift = times4(tilt, per_newton)
    kept = np.minimum(1.0, tuned.max_accel / (max4(shift) - min4(shift) + TINY))
    accel = clip(accel, -kept * min4(shift), min4(blend4(per_newton, most, shift, -kept)))
    base = blend4(share, accel, tilt, kept)

    yaw = tuned.unspin[2]
    room = (
        _room(base[0], yaw[0] * angular_b[2], most),
        _room(base[1], yaw[1] * angular_b[2], most),
        _room(base[2], yaw[2] * angular_b[2], most),
        _room(base[3], yaw[3] * angular_b[2], most),
    )
    return blend4(base, 1.0, yaw, angular_b[2] * clip(min4(room), 0.0, 1.0))


@scalar
def _room(thrust: float, change: float, most: float) -> float:
    """How many times `change` fits before the rotor meets either end of its range."""
    return (thrust + (change > 0.0) * (most - 2.0 * thrust) + TINY) / (np.abs(change) + TINY)
