"""What varies in the camera: errors of its calibration and mounting, and how its sensor answers light."""

# ruff: noqa: RUF009  (`quantity` returns a dataclass field)

from dataclasses import dataclass

from randomization.config import Draw, Group, quantity


def _error(most: float, limit: float, size: int = 1) -> Draw:
    return quantity(Draw([-most, most]), size, low=-limit, high=limit, nominal=0.0)


@dataclass
class ImagingConfig(Group):
    focal: Draw = quantity(Draw([0.98, 1.02]), low=0.25, high=4, nominal=1.0)  # times the calibrated one
    center: Draw = _error(0.005, 0.5, size=2)  # of the image's width and height
    distortion: Draw = _error(0.02, 1)  # the share by which the image's corners move outwards
    mount_angle: Draw = _error(0.015, 1, size=3)  # rad of roll, pitch and yaw
    mount_offset: Draw = _error(0.005, 1, size=3)  # m
    # The rest show at quality "photo" only.
    exposure: Draw = _error(0.6, 16)  # stops
    white_balance: Draw = _error(0.12, 4, size=2)  # stops of red and of blue
    vignette: Draw = quantity(Draw([0.1, 0.5]), high=1, nominal=0.3)  # the share of light that the corners lose
    noise: Draw = quantity(Draw([0.003, 0.016]), high=1, nominal=0.008)  # deviation at white; it goes as √light
    shutter: Draw = quantity(Draw([0.001, 0.008]), high=0.1, nominal=0.004)  # s for which a row is exposed
    readout: Draw = quantity(Draw([0.0, 0.02]), high=0.1, nominal=0.01)  # s from the top row to the bottom one
    depth_noise: Draw = quantity(Draw([0.0]), high=1, nominal=0.0)  # m of deviation at 1 m; it goes as depth²
    auto_exposure: bool = True  # meter each frame, before `exposure`

    def check(self) -> None:
        for name, draw in vars(self).items():
            if isinstance(draw, Draw) and draw.when != "reset":
                raise ValueError(f"{name}.when must be reset: a camera is drawn once for each episode")
