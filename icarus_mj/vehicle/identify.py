"""Fits an airframe to a flight, by replaying the flight through the simulator's own motors and air.

Each window starts from the measured position and velocity. Attitude, motor commands and battery voltage
are taken from the log, and position is predicted. That shows thrust and drag per unit mass, and says
nothing of mass, inertia or torque, which keep the airframe's values.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from icarus_mj.jit import kernel
from icarus_mj.scalars import plus, scaled
from icarus_mj.vehicle.airframe import USUAL_DRAG_PER_S, Airframe
from icarus_mj.vehicle.algebra import GRAVITY, dot4, quad, to_world, vec
from icarus_mj.vehicle.flight_log import DT_S, Array, FlightLog
from icarus_mj.vehicle.plant import lag_shares, nominal_values, outside_wrench, plant_record, spin_rotors
from icarus_mj.vehicle.tuning import as_record

WINDOW_S = 0.5
STRIDE_S = 0.05
_STEPS = round(WINDOW_S / DT_S)
# How hard the fit is drawn to where it started: a change of a parameter's own size costs as much as
# this RMS error. Without it, what a gentle flight does not show would run to a bound.
_PRIOR_M = 0.002


@dataclass
class Model:
    airframe: Airframe
    voltage: float | None  # under which the airframe's thrust holds
    tilt_rad: tuple[float, float] = (0.0, 0.0)  # of the thrust, about x and y of the logged attitude


def windows(log: FlightLog, min_height_m: float) -> NDArray[np.int64]:
    """The first sample of each window that is measured, under power and off the ground throughout."""
    flying = log.measured & (log.pos[:, 2] > min_height_m) & log.throttle.any(axis=1)
    whole = sliding_window_view(np.pad(flying, (0, _STEPS)), _STEPS + 1).all(axis=1)
    return np.flatnonzero(whole)[:: round(STRIDE_S / DT_S)].copy()


def unfitted(airframe: Airframe, log: FlightLog, starts: NDArray[np.int64]) -> Model:
    return Model(airframe, None if log.voltage is None else float(np.median(log.voltage[starts])))


def coasting_errors(log: FlightLog, starts: NDArray[np.int64]) -> Array:
    """(W, 3) at each window's end, for the guess that velocity stays as it is."""
    return log.pos[starts] + WINDOW_S * log.vel_w[starts] - log.pos[starts + _STEPS]


def replay_errors(model: Model, log: FlightLog, starts: NDArray[np.int64]) -> Array:
    """(W, 3) at each window's end."""
    airframe, throttle = model.airframe, log.throttle
    if log.voltage is not None and model.voltage is not None:
        airframe, throttle = (replace(airframe, battery_sag=0.0), throttle * log.voltage[:, None] / model.voltage)
    drawn: dict[str, Any] = {
        **nominal_values(airframe),
        "motor_strength": [airframe.max_thrust_n] * 4,
        "motor_lag": [airframe.motor_lag_s] * 4,
        "centre_of_mass": [0.0] * 3,
        "push": [0.0] * 3,
        "battery_charge": 1.0,
    }
    turn = Rotation.from_quat(log.quat, scalar_first=True) * Rotation.from_rotvec([*model.tilt_rad, 0.0])
    quat = np.ascontiguousarray(turn.as_quat(scalar_first=True))
    ends = _replay(plant_record(airframe, DT_S), as_record(drawn), throttle, quat, log.pos, log.vel_w, starts)
    return ends - log.pos[starts + _STEPS]


def rms(errors: Array) -> float:
    return float(np.sqrt((errors**2).sum(axis=1).mean()))


def fit(start: Model, log: FlightLog, starts: NDArray[np.int64]) -> Model:
    frame = start.airframe
    drag = USUAL_DRAG_PER_S * frame.mass_kg
    # First guess, typical size, and bounds.
    guess, size, low, high = np.transpose(
        [
            (frame.max_thrust_n, frame.max_thrust_n, 0.1 * frame.max_thrust_n, 10 * frame.max_thrust_n),
            (frame.thrust_curve, 1.0, 0.0, 1.0),
            (frame.motor_lag_s, 0.1, 0.0, 0.5),
            (frame.ground_effect, 10.0, 0.0, 100.0),
            *((value, drag, 0.0, np.inf) for value in frame.rotor_drag_n_s_m),
            *((value, 0.1, -0.3, 0.3) for value in start.tilt_rad),
        ]
    )

    def model(x: Array) -> Model:
        thrust, curve, lag, ground, *drags, roll, pitch = x.tolist()
        fitted = replace(
            frame,
            max_thrust_n=thrust,
            thrust_curve=curve,
            motor_lag_s=lag,
            ground_effect=ground,
            rotor_drag_n_s_m=drags,
        )
        return Model(fitted, start.voltage, (roll, pitch))

    def residuals(x: Array) -> Array:
        errors = replay_errors(model(x), log, starts).ravel() / np.sqrt(len(starts))
        return np.concatenate([errors, _PRIOR_M * (x - guess) / size])

    inside = np.clip(guess, low + 0.01 * size, high - 0.01 * size)  # the solver stalls on a bound
    return model(least_squares(residuals, inside, bounds=(low, high), x_scale=size, gtol=1e-12).x)


@kernel
def _replay(plant: Any, draws: Any, throttle: Any, quat: Any, pos: Any, vel_w: Any, starts: Any) -> Array:
    fixed, drawn = plant[0], draws[0]
    rise, fall = (lag_shares(DT_S, drawn.motor_lag), lag_shares(DT_S / fixed.slowing_lag_ratio, drawn.motor_lag))
    thrusts, thrust = np.empty_like(throttle), quad(fixed.hover_thrust_n)
    for k in range(len(throttle)):
        thrust, _ = spin_rotors(fixed, drawn, quad(throttle[k]), thrust, 0.0, rise, fall)
        thrusts[k] = thrust
    ends = np.empty((len(starts), 3))
    for n, first in enumerate(starts):
        p, v = vec(pos[first]), vec(vel_w[first])
        for k in range(first, first + _STEPS):
            force_w, _ = outside_wrench(fixed, drawn, quad(thrusts[k]), p[2], quad(quat[k]), v)
            force_w = plus(force_w, to_world(quat[k], (0.0, 0.0, dot4(fixed.upward, thrusts[k]))))
            change = scaled(plus(scaled(force_w, 1.0 / drawn.mass), (0.0, 0.0, -GRAVITY)), DT_S)
            p, v = plus(p, scaled(plus(v, scaled(change, 0.5)), DT_S)), plus(v, change)
        ends[n] = p
    return ends
