"""Forces of the air on the vehicle, beyond the rotors' thrust."""

from icarus_mj.jit import scalar
from icarus_mj.vehicle.algebra import Row, Vec, add, norm, scale, times

AIR_DENSITY = 1.225  # kg/m³, the International Standard Atmosphere at sea level


@scalar
def drag(airspeed_b: Vec, rotor_drag: Row, rotor_speed: float, drag_area: Row) -> Vec:
    """Newtons. Rotor drag grows with airspeed and `rotor_speed` (1 at hover); body drag with airspeed²."""
    resistance = add(scale(rotor_drag, rotor_speed), scale(drag_area, 0.5 * AIR_DENSITY * norm(airspeed_b)))
    return scale(times(resistance, airspeed_b), -1.0)
