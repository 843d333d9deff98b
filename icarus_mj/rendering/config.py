"""The camera's calibration, and the qualities that it is drawn at."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

MAX_IMAGE_SIDE = 4096
QUALITIES = ("photo", "fast")


@dataclass
class CameraConfig:
    width: int = field(default=64, metadata={"min": 1, "max": MAX_IMAGE_SIDE})
    height: int = field(default=64, metadata={"min": 1, "max": MAX_IMAGE_SIDE})
    fovy: float = field(default=90.0, metadata={"min": 1, "max": 170})  # degrees, top to bottom, before distortion
    intrinsics: list[float] = field(default_factory=list)  # [fx, fy, cx, cy] as OpenCV has them, in place of fovy
    lens: str = field(default="pinhole", metadata={"choices": ("pinhole", "fisheye")})
    distortion: list[float] = field(default_factory=lambda: [0.0, 0.0], metadata={"min": -10, "max": 10})  # k1, k2
    tilt_deg: float = field(default=0.0, metadata={"min": -90, "max": 90})  # upwards
    position: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # m, in the body frame

    def check(self) -> None:
        if self.intrinsics and (len(self.intrinsics) != 4 or min(self.intrinsics[:2]) <= 0):
            raise ValueError(f"intrinsics must be [fx, fy, cx, cy] with fx and fy above 0, not {self.intrinsics}")
        for name, parts in (("distortion", "k1, k2"), ("position", "x, y, z")):
            if len(getattr(self, name)) != len(parts.split()):
                raise ValueError(f"{name} must be [{parts}], not {getattr(self, name)}")

    @property
    def optics(self) -> NDArray[np.float32]:
        """The numbers of a `Lens`."""
        half = math.radians(self.fovy) / 2
        focal = self.height / 2 / (half if self.lens == "fisheye" else math.tan(half))
        fx, fy, cx, cy = self.intrinsics or (focal, focal, (self.width - 1) / 2, (self.height - 1) / 2)
        return np.array([1 / fx, 1 / fy, cx, cy, *self.distortion, self.lens == "fisheye"], np.float32)

    @property
    def symmetric(self) -> bool:
        """Whether a flipped image is, near enough, what it would see in the mirrored world."""
        return bool(abs(self.optics[2] - (self.width - 1) / 2) <= 0.01 * self.width and abs(self.position[1]) <= 0.02)

    def finer(self, times: int) -> CameraConfig:
        """The same view, with so many pixels across each of this one's."""
        shifts = (0.0, 0.0, (times - 1) / 2, (times - 1) / 2)  # the centre is counted from the first pixel's middle
        intrinsics = [times * value + shift for value, shift in zip(self.intrinsics, shifts, strict=False)]
        return replace(self, width=times * self.width, height=times * self.height, intrinsics=intrinsics)
