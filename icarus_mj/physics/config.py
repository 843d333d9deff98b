"""The settings of a fleet of vehicles."""

from dataclasses import dataclass, field

from icarus_mj.vehicle.config import ActionConfig, SensorConfig
from randomization.config import Group
from randomization.dynamics import DynamicsConfig
from randomization.wind import WindConfig

GROUPS: dict[str, type[Group]] = {"dynamics": DynamicsConfig, "wind": WindConfig, "sensors": SensorConfig}
BACK_ENDS = ("auto", "batch", "mjx")


@dataclass
class FleetConfig(ActionConfig):
    airframe: str = "kingfisher"  # a name, or a YAML or MJCF file
    physics: str = field(default="auto", metadata={"choices": BACK_ENDS})  # auto is batch on a CPU, and mjx on a GPU
    control_hz: int = field(default=20, metadata={"min": 1})
    physics_hz: int = field(default=100, metadata={"min": 100, "max": 10_000})  # the controller's rate too
    dynamics: DynamicsConfig = field(default_factory=DynamicsConfig)
    wind: WindConfig = field(default_factory=WindConfig)
    sensors: SensorConfig = field(default_factory=SensorConfig)
    randomizers: list[str] = field(default_factory=list)  # functions marked `@randomizer`, run in order at each reset

    def check(self) -> None:
        if self.physics_hz % self.control_hz:
            raise ValueError(f"physics_hz ({self.physics_hz}) must be a multiple of control_hz ({self.control_hz})")
