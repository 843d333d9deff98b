"""The project's camera, in the terms of a rasteriser: a pose and a frustum."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from icarus_mj.rendering.camera import rays_of
from icarus_mj.rendering.config import CameraConfig

NEAR_M, FAR_M = 0.03, 500.0
MAX_SIDE = 2048  # of the flat picture that a distorted one is taken from
Window = tuple[float, float, float, float]  # left, right, bottom and top, on the plane one metre ahead


class Eye(NamedTuple):
    pos: NDArray[np.float64]
    axes: NDArray[np.float64]  # columns: ahead, left and up
    window: Window

    @property
    def frustum(self) -> dict[str, float]:
        """Fields of MuJoCo's cameras. Their `frustum_width` is half the width."""
        left, right, bottom, top = (NEAR_M * side for side in self.window)
        across = {"frustum_center": (left + right) / 2, "frustum_width": (right - left) / 2}
        return across | {"frustum_bottom": bottom, "frustum_top": top, "frustum_near": NEAR_M, "frustum_far": FAR_M}

    @property
    def outwards(self) -> NDArray[np.float64]:
        """(3, 4): the unit normals of the frustum's sides."""
        left, right, bottom, top = self.window
        normals = np.array([[left, -right, bottom, -top], [1, -1, 0, 0], [0, 0, -1, 1]])
        return self.axes @ (normals / np.sqrt(1 + normals[0] ** 2))


class Lens:
    """A distorting lens is a flat picture that takes in all of its rays, resampled."""

    def __init__(self, camera: CameraConfig) -> None:
        self._camera, self._optics = camera, camera.optics.tolist()
        self.width, self.height = camera.width, camera.height  # of the flat picture
        self.bent = camera.lens != "pinhole" or any(camera.distortion)
        if self.bent:
            self._fit(rays_of(camera, 1))

    def eyes(self, motion: NDArray[np.float64], errors: NDArray[np.void]) -> list[Eye]:
        """From the bodies' poses (N, 7 or more), and each episode's draw of `ImagingConfig`."""
        camera, body = self._camera, Rotation.from_quat(motion[:, 3:7], scalar_first=True)
        mount = Rotation.from_euler("xyz", errors["mount_angle"] - [0.0, math.radians(camera.tilt_deg), 0.0])
        places = motion[:, :3] + body.apply(errors["mount_offset"] + camera.position)
        if self.bent:
            windows = np.tile(self._window, (len(motion), 1))
        else:
            across, down, column, row = self._optics[:4]
            column, row = (errors["center"] * [camera.width, camera.height] + [column + 0.5, row + 0.5]).T
            sides = [-column * across, (camera.width - column) * across, (row - camera.height) * down, row * down]
            windows = np.array(sides).T / errors["focal"].reshape(-1, 1)
        return list(map(Eye, places, (body * mount).as_matrix(), windows.tolist(), strict=True))

    def image(self, flat: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if not self.bent:
            return flat
        channels = [map_coordinates(flat[..., c], self._places, order=1, mode="nearest") for c in range(3)]
        return np.stack(channels, -1) * self.lands[..., None]

    def _fit(self, rays: NDArray[np.float32]) -> None:
        across, down, column, row, k1, k2, fisheye = self._optics
        right, up = -rays[..., 1], rays[..., 2]
        rows, columns = np.indices(right.shape)
        off = np.arctan(np.hypot(right, up)) if fisheye else np.hypot(right, up)
        radius = np.hypot((columns - column) * across, (rows - row) * down)
        self.lands = np.abs(off * (1 + k1 * off**2 + k2 * off**4) - radius) < 0.01  # the rest are black
        right, up = right * self.lands, up * self.lands
        self._window = left, far_right, bottom, top = (
            right.min() - across,
            right.max() + across,
            up.min() - down,
            up.max() + down,
        )
        self.width = min(math.ceil((far_right - left) / across), max(MAX_SIDE, self.width))
        self.height = min(math.ceil((top - bottom) / down), max(MAX_SIDE, self.height))
        self._places = (
            (top - up) / (top - bottom) * self.height - 0.5,
            (right - left) / (far_right - left) * self.width - 0.5,
        )
