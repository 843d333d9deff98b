"""Motors and battery. A rotor's speed is measured as the square root of its thrust."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.vehicle.algebra import TINY, clip

# A lithium-polymer cell goes from 4.2 V to about 3.5 V over its usable charge.
EMPTY_VOLTAGE = 3.5 / 4.2
MIN_VOLTAGE = 0.5


@scalar
def settled_share(dt_s: float, lag_s: float) -> float:
    """How much of a step a first-order lag covers in `dt_s`."""
    return 1.0 - np.exp(-dt_s / (lag_s + TINY))


@scalar
def thrust_share(throttle: float, curve: float) -> float:
    """Steady thrust over its maximum."""
    return throttle * (1.0 - curve + curve * throttle)


@scalar
def throttle_for(share: float, curve: float) -> float:
    """The inverse of `thrust_share`, in the form of the quadratic's root that also holds for no curve."""
    return 2.0 * share / (1.0 - curve + np.sqrt((1.0 - curve) ** 2 + 4.0 * curve * share) + TINY)


@scalar
def lag_share(change: float, rise: float, fall: float) -> float:
    return fall + (change > 0.0) * (rise - fall)


@scalar
def next_thrust(thrust: float, steady: float, rise: float, fall: float) -> float:
    """Thrust a step later. It is speed that lags; `rise` and `fall` are `settled_share`s."""
    speed = np.sqrt(np.maximum(thrust, 0.0))
    change = np.sqrt(steady) - speed
    return (speed + lag_share(change, rise, fall) * change) ** 2


@scalar
def voltage(charge: float, power: float, sag: float) -> float:
    """Over that of a full battery in hover, where `power` is 1. It multiplies the throttle."""
    resting = EMPTY_VOLTAGE + (1.0 - EMPTY_VOLTAGE) * clip(charge, 0.0, 1.0)
    return np.maximum(resting - sag * (power - 1.0), MIN_VOLTAGE)
