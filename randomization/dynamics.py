"""What varies from one vehicle to the next. Relative draws multiply the airframe's own value."""

from dataclasses import dataclass

from randomization.grammar import Draw, Group, quantity


@dataclass
class DynamicsConfig(Group):
    mass: Draw = quantity(Draw([0.85, 1.15], relative=True), low=1e-3, high=1e3)  # kg
