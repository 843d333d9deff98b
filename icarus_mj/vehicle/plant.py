"""The true vehicle over one physics step: what its rotors do, and what else pushes it.

`fixed` is the record of `plant_record`, and `drawn` holds an episode's values of `DynamicsConfig`.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.jit import scalar
from icarus_mj.scalars import Vec, cross, plus, scaled
from icarus_mj.vehicle.aerodynamics import drag, ground_effect
from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.algebra import (
    GRAVITY,
    Quad,
    Record,
    Row,
    blend4,
    dot4,
    plain,
    sqrt4,
    sum4,
    times4,
    to_body,
    to_world,
)
from icarus_mj.vehicle.mjcf import actuator_lag_s
from icarus_mj.vehicle.motors import next_thrust, settled_share, thrust_share, voltage
from icarus_mj.vehicle.tuning import as_record


def plant_record(airframe: Airframe, dt_s: float) -> NDArray[np.void]:
    """What is the same for every draw of the airframe."""
    hover_speed = np.sqrt(airframe.hover_thrust_n)
    return as_record(
        {
            "dt_s": dt_s,
            "mass_kg": airframe.mass_kg,
            "hover_thrust_n": airframe.hover_thrust_n,
            "hover_speed": hover_speed.sum(),
            "hover_power": (hover_speed**3).sum(),
            "upward": airframe.allocation[0],
            "thrust_curve": airframe.thrust_curve,
            "slowing_lag_ratio": airframe.slowing_lag_ratio,
            "propeller_radius_m": airframe.propeller_radius_m,
            "actuator_share": plain(settled_share)(dt_s, actuator_lag_s(airframe)),
        }
    )


def nominal_values(airframe: Airframe) -> dict[str, ArrayLike]:
    """What the relative draws of `DynamicsConfig` multiply."""
    return {
        "mass": airframe.mass_kg,
        "inertia": airframe.inertia_kg_m2,
        "centre_of_mass": airframe.radius,
        "motor_strength": airframe.max_thrust_n,
        "motor_lag": airframe.motor_lag_s,
        "rotor_drag": airframe.rotor_drag_n_s_m,
        "drag_area": airframe.drag_area_m2,
        "ground_effect": airframe.ground_effect,
        "battery_drain": 1 / airframe.endurance_s,
        "battery_sag": airframe.battery_sag,
        "push": GRAVITY,
    }


@scalar
def body_inertia(fixed: Record, drawn: Record) -> Vec:
    """Follows the mass. As in any real body, no moment exceeds the sum of the other two."""
    x, y, z = scaled(drawn.inertia, drawn.mass / fixed.mass_kg)
    return np.minimum(x, y + z), np.minimum(y, x + z), np.minimum(z, x + y)


@scalar
def lag_shares(dt_s: float, lags_s: Row) -> Quad:
    return (
        settled_share(dt_s, lags_s[0]),
        settled_share(dt_s, lags_s[1]),
        settled_share(dt_s, lags_s[2]),
        settled_share(dt_s, lags_s[3]),
    )


@scalar
def spin_rotors(
    fixed: Record, drawn: Record, throttle: Quad, thrust: Quad, used: float, rise: Row, fall: Row
) -> tuple[Quad, float]:
    """The rotors' thrust and the share of the battery `used`, a step later."""
    power = dot4(thrust, sqrt4(thrust)) / fixed.hover_power  # by momentum theory
    volts, curve = voltage(drawn.battery_charge - used, power, drawn.battery_sag), fixed.thrust_curve
    shares = (
        thrust_share(throttle[0] * volts, curve),
        thrust_share(throttle[1] * volts, curve),
        thrust_share(throttle[2] * volts, curve),
        thrust_share(throttle[3] * volts, curve),
    )
    steady = times4(shares, drawn.motor_strength)
    after = (
        next_thrust(thrust[0], steady[0], rise[0], fall[0]),
        next_thrust(thrust[1], steady[1], rise[1], fall[1]),
        next_thrust(thrust[2], steady[2], rise[2], fall[2]),
        next_thrust(thrust[3], steady[3], rise[3], fall[3]),
    )
    return after, used + drawn.battery_drain * power * fixed.dt_s


@scalar
def actuator_controls(fixed: Record, thrust: Quad, after: Quad) -> Quad:
    """The controls that take MuJoCo's actuators from `thrust` to `after`.

    Their filter is linear in thrust and has one time constant. A rotor lags in speed, and slows
    differently than it speeds up.
    """
    return blend4(thrust, 1.0 - 1.0 / fixed.actuator_share, after, 1.0 / fixed.actuator_share)


@scalar
def outside_wrench(
    fixed: Record, drawn: Record, thrust: Quad, height_m: float, quat: Quad, airspeed_w: Vec
) -> tuple[Vec, Vec]:
    """Force and torque in the world frame, from all but gravity and the actuators.

    The model's origin stays at the centre of mass. Moving that is the same as moving the rotors the
    other way, which is a torque.
    """
    lift = dot4(fixed.upward, thrust)
    upright = to_world(quat, (0.0, 0.0, 1.0))[2]
    cushion = lift * ground_effect(height_m, upright, fixed.propeller_radius_m, drawn.ground_effect)
    rotor_speed = sum4(sqrt4(thrust)) / fixed.hover_speed
    force_b = drag(to_body(quat, airspeed_w), drawn.rotor_drag, rotor_speed, drawn.drag_area)
    force_w = plus(to_world(quat, plus(force_b, (0.0, 0.0, cushion))), scaled(drawn.push, drawn.mass))
    return force_w, to_world(quat, cross((0.0, 0.0, lift + cushion), drawn.centre_of_mass))
