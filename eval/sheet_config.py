"""The settings of a contact sheet."""

from dataclasses import dataclass, field

from icarus_mj.rendering.config import CameraConfig
from icarus_mj.scene.config import WorldConfig
from randomization.config import LooksConfig
from randomization.imaging import ImagingConfig


@dataclass
class SheetConfig:
    world: WorldConfig = field(default_factory=WorldConfig)
    looks: LooksConfig = field(default_factory=LooksConfig)
    camera: CameraConfig = field(default_factory=lambda: CameraConfig(384, 216, 65.0))
    imaging: ImagingConfig = field(default_factory=ImagingConfig)
