"""Forces of the air on the vehicle, beyond the rotors' thrust."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import Vec, norm, plus, scaled, times
from icarus_mj.vehicle.algebra import TINY, Row

AIR_DENSITY = 1.225  # kg/m³, the International Standard Atmosphere at sea level
MAX_GROUND_EFFECT = 0.25  # the formula has no bound at the ground


@scalar
def drag(airspeed_b: Vec, rotor_drag: Row, rotor_speed: float, drag_area: Row) -> Vec:
    """Newtons. Rotor drag grows with airspeed and `rotor_speed` (1 at hover); body drag with airspeed²."""
    resistance = plus(scaled(rotor_drag, rotor_speed), scaled(drag_area, 0.5 * AIR_DENSITY * norm(airspeed_b)))
    return scaled(times(resistance, airspeed_b), -1.0)


@scalar
def ground_effect(height_m: float, upright: float, propeller_radius_m: float, coefficient: float) -> float:
    """Extra thrust, as a share, over ground at height 0. `upright` is the cosine of the tilt.

    The form c (r / 4h)² is that of gym-pybullet-drones. Below height 0 there is taken to be no ground.
    """
    gain = coefficient * propeller_radius_m**2 / (16.0 * height_m**2 + TINY)
    return np.minimum(gain, MAX_GROUND_EFFECT) * np.maximum(upright, 0.0) * (height_m > 0.0)
