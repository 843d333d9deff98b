"""Every setting of the environment."""

import re
from dataclasses import dataclass, field

from icarus_mj.errors import InputError
from icarus_mj.physics.config import FleetConfig
from icarus_mj.rendering.config import QUALITIES, CameraConfig
from icarus_mj.scene.config import WorldConfig
from icarus_mj.tasks.config import TaskConfig
from randomization.config import LooksConfig
from randomization.imaging import ImagingConfig

MAX_ENVS = 65_536
RENDERERS = ("builtin", "mujoco", "filament")
CHANNELS = {"rgb": 3, "depth": 1}
RACE_RATES = {"control_hz": 50, "physics_hz": 200}


def check_name(name: str) -> None:
    """The spelling alone, so that the config of a run on a GPU can be read anywhere."""
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,2})?", name):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")


@dataclass
class EnvConfig(FleetConfig):
    seed: int = field(default=0, metadata={"min": 0, "max": 2**63 - 1})
    num_envs: int = field(default=512, metadata={"min": 1, "max": MAX_ENVS})
    device: str = "auto"  # or cpu, cuda or cuda:N
    # That make each world's next scene ahead of time. By default 4 beside a GPU. With 0, they are made in batches.
    world_threads: int | None = field(default=None, metadata={"min": 0, "max": 64})
    images: bool = True  # without them, nothing is drawn, and there is no "image" or "nearness"
    camera_input: str = field(default="rgb", metadata={"choices": tuple(CHANNELS)})  # what "image" holds
    renderer: str = field(default=RENDERERS[0], metadata={"choices": RENDERERS})  # the others also judge touches
    quality: str = field(default=QUALITIES[0], metadata={"choices": QUALITIES})
    camera: CameraConfig = field(default_factory=CameraConfig)
    world: WorldConfig = field(default_factory=WorldConfig)
    looks: LooksConfig = field(default_factory=LooksConfig)
    imaging: ImagingConfig = field(default_factory=ImagingConfig)
    task: TaskConfig = field(default_factory=TaskConfig)

    @property
    def image_channels(self) -> int:
        return CHANNELS[self.camera_input]

    @property
    def beyond_rgb(self) -> list[str]:
        """What a policy is given that the benchmark's rules keep from an RGB one."""
        depth, obstacles = self.images and self.camera_input == "depth", "obstacles" in self.task.observations
        return ["depth"] * depth + ["obstacles"] * obstacles

    @property
    def drawn_quality(self) -> str:
        """Depth is the same at either quality, but for its noise, which only the slower one adds."""
        if self.camera_input == "rgb":
            return self.quality
        return "photo" if any(self.imaging.depth_noise.values) else "fast"

    def check(self) -> None:
        super().check()
        check_name(self.device)
        if self.images and self.camera_input == "depth" and self.renderer != "builtin":
            raise ValueError(f"renderer cannot be {self.renderer} with camera_input=depth: it draws only colours")
