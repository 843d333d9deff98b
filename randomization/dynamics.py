"""What varies from one vehicle to the next. Relative draws multiply the airframe's own value."""

# ruff: noqa: RUF009  (`quantity` returns a dataclass field)

from dataclasses import dataclass

from randomization.config import Draw, Group, quantity

MAX_LATENCY_S = 0.25


def _within(share: float) -> Draw:
    return Draw([1 - share, 1 + share], relative=True)


@dataclass
class DynamicsConfig(Group):
    mass: Draw = quantity(_within(0.15), low=1e-3, high=1e3)  # kg
    inertia: Draw = quantity(_within(0.1), 3, low=1e-8)  # kg m² at nominal mass; it then follows the mass
    # m, in the body frame; relative draws multiply the airframe's radius
    centre_of_mass: Draw = quantity(Draw([-0.01, 0.01], relative=True), 3, low=-1, high=1, nominal=0.0)
    motor_strength: Draw = quantity(_within(0.04), 4, high=1e4)  # N at full throttle
    motor_lag: Draw = quantity(_within(0.2), 4, high=1)  # s
    rotor_drag: Draw = quantity(_within(0.2), 3, high=100)  # N s/m
    drag_area: Draw = quantity(_within(0.3), 3, high=10)  # m²
    ground_effect: Draw = quantity(_within(0.5), high=200)
    battery_charge: Draw = quantity(Draw([0.8, 1.0]), high=1, nominal=1.0)  # at the start of the episode
    battery_drain: Draw = quantity(_within(0.2), high=2)  # charge a second, at hover
    battery_sag: Draw = quantity(_within(0.5), high=0.5)
    action_latency: Draw = quantity(Draw([0.005, 0.02]), high=MAX_LATENCY_S, nominal=0.0)  # s
    # m/s² in the world frame, held until the next draw; relative draws multiply gravity
    push: Draw = quantity(Draw([-0.2, 0.2], when="interval"), 3, low=-100, high=100, nominal=0.0)
