"""Calibrations, and redrawing a real camera's frames as the policy's camera would have seen them."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from icarus_mj.deploy.motion import Vector, from_euler, rotation
from icarus_mj.errors import InputError, require_file

if TYPE_CHECKING:
    from icarus_mj.rendering.config import CameraConfig

Picture = NDArray[np.uint8]  # (H, W, 3) RGB
MAX_SIDE, MAX_SAMPLES = 8192, 8  # pixels; and samples along each side of one of the policy's pixels
MAX_FILE_BYTES = 1 << 20
MAX_FISHEYE_RAD = math.radians(85.5)  # as the renderer's, which leaves black what lies beyond


@dataclass(frozen=True)
class Calibration:
    """OpenCV's models. `distortion` is k1, k2, p1, p2, k3 for a pinhole and k1 to k4 for a fisheye, or the first."""

    width: int
    height: int
    intrinsics: list[float]  # fx, fy, cx, cy
    tilt_deg: float  # upwards
    lens: str = "pinhole"
    distortion: list[float] | tuple[()] = ()
    position_m: list[float] | tuple[()] = ()  # only a note: one frame cannot be moved to another viewpoint

    def __post_init__(self) -> None:
        if self.lens not in ("pinhole", "fisheye"):
            raise ValueError("lens must be pinhole or fisheye")
        if not all(type(side) is int and 0 < side <= MAX_SIDE for side in (self.width, self.height)):
            raise ValueError(f"width and height must be whole numbers from 1 to {MAX_SIDE}")
        if not (_numbers(self.intrinsics) and len(self.intrinsics) == 4 and min(self.intrinsics[:2]) > 0):
            raise ValueError("intrinsics must be [fx, fy, cx, cy], with fx and fy above 0")
        if not (_numbers(self.distortion) and len(self.distortion) <= 4 + (self.lens == "pinhole")):
            raise ValueError("distortion must be [k1, k2, p1, p2, k3], or for a fisheye [k1, k2, k3, k4]")
        if not (_numbers([self.tilt_deg]) and abs(self.tilt_deg) <= 90):
            raise ValueError("tilt_deg must be from -90 to 90")

    def rays(self, columns: Vector, rows: Vector) -> Vector:
        """(..., 3) in the body frame, through points of a simulated image; NaN where the lens shows nothing."""
        fx, fy, cx, cy = self.intrinsics
        left, up = np.broadcast_arrays((cx - columns) / fx, (cy - rows) / fy)
        radius, (reaches, radii) = np.hypot(left, up) + 1e-12, self._profile()
        reach = np.interp(radius, radii, reaches, right=np.nan)
        if self.lens == "fisheye":
            reach = np.tan(np.where(reach < MAX_FISHEYE_RAD, reach, np.nan))
        return np.stack([np.ones_like(left), left * reach / radius, up * reach / radius], -1) @ self._axes().T

    def project(self, rays_b: Vector) -> tuple[Vector, Vector]:
        """The columns and rows at which rays land, or NaN."""
        ahead, left, up = np.moveaxis(rays_b @ self._axes(), -1, 0)
        aside, (reaches, radii) = np.hypot(left, up) + 1e-12, self._profile()
        reach = np.arctan2(aside, ahead) if self.lens == "fisheye" else aside / np.maximum(ahead, 1e-12)
        radius = np.interp(reach, reaches, radii, right=np.nan)
        x, y = -left / aside, -up / aside  # OpenCV's are to the right and down
        p1, p2 = self._coefficients()[2:4] * (self.lens == "pinhole")
        skew_x, skew_y = 2 * p1 * x * y + p2 * (1 + 2 * x * x), p1 * (1 + 2 * y * y) + 2 * p2 * x * y
        fx, fy, cx, cy = self.intrinsics
        return cx + fx * (radius * x + reach**2 * skew_x), cy + fy * (radius * y + reach**2 * skew_y)

    def _axes(self) -> Vector:
        return rotation(from_euler([0, -math.radians(self.tilt_deg), 0]))

    def _coefficients(self) -> Vector:
        return np.pad(np.array(self.distortion, float), (0, 5 - len(self.distortion)))

    def _profile(self) -> tuple[Vector, Vector]:
        """Angles off the axis (their tangents, for a pinhole) and their radii, up to where the model folds back."""
        k, angles = self._coefficients(), np.linspace(0, math.pi, 20_000)
        reaches, radial = (angles, k[:4]) if self.lens == "fisheye" else (np.tan(angles[angles < 1.55]), k[[0, 1, 4]])
        radii = reaches * np.polynomial.polynomial.polyval(reaches**2, [1, *radial])
        rising = np.append(True, np.logical_and.accumulate(np.diff(radii) > 0))
        return reaches[rising], radii[rising]


def _numbers(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(type(v) in (int, float) and abs(v) < 1e9 for v in values)


AIGP_CAMERA = Calibration(640, 360, [320, 320, 320, 180], tilt_deg=20)


def simulated(camera: CameraConfig) -> Calibration:
    across, down, cx, cy = camera.optics[:4].tolist()
    optics = [1 / across, 1 / down, cx, cy], camera.tilt_deg, camera.lens, camera.distortion
    return Calibration(camera.width, camera.height, *optics, camera.position)


def load_calibration(path: Path) -> Calibration:
    require_file(path, MAX_FILE_BYTES, "a calibration")
    try:
        return Calibration(**json.loads(path.read_bytes()))
    except TypeError, RecursionError:
        keys = "width, height, intrinsics and tilt_deg, and may have lens and distortion"
        raise InputError(f"{path}: a calibration is a JSON object that has {keys}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


class Fit:
    """Averages, for each of the policy's pixels, the real pixels that it covers.

    `coverage` is the share of the policy's view that the real camera has. The rest repeats the nearest edge.
    """

    def __init__(self, real: Calibration, wanted: Calibration) -> None:
        finer = max(real.intrinsics[axis] / wanted.intrinsics[axis] for axis in (0, 1))
        samples = min(max(math.ceil(finer), 2), MAX_SAMPLES)
        offsets = (np.arange(samples) + 0.5) / samples - 0.5
        rays = wanted.rays(
            np.arange(wanted.width) + np.tile(offsets, samples)[:, None, None],
            np.arange(wanted.height)[:, None] + np.repeat(offsets, samples)[:, None, None],
        )
        columns, rows = (np.rint(each) for each in real.project(rays))
        shown = np.isfinite(rays).all(-1)
        seen = (columns >= 0) & (columns < real.width) & (rows >= 0) & (rows < real.height)
        self.coverage = int(seen.sum()) / max(int(shown.sum()), 1)
        places = rows.clip(0, real.height - 1) * real.width + columns.clip(0, real.width - 1)
        self._places = np.nan_to_num(places).astype(np.intp)
        self._scale = np.isfinite(places).all(0)[..., None] / samples**2

    def __call__(self, picture: Picture) -> Picture:
        totals = picture.reshape(-1, 3).take(self._places, 0).sum(0, dtype=np.uint16)
        return np.rint(totals * self._scale).astype(np.uint8)


def require_size(size: tuple[int, ...], calibrated: tuple[int, int]) -> None:
    if size != calibrated:
        raise InputError("the camera gives {}×{}, but its calibration is for {}×{}".format(*size, *calibrated))
