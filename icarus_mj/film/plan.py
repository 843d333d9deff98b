"""A world from above, cut at the height of a flight, so that neither ceilings nor tree tops hide it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from icarus_mj.film.section import cut
from icarus_mj.scene.scene import Scene

Points = NDArray[np.float64]
MARGIN_M = 2.8  # around the flight and its targets
OPEN, UNDER, OVER, SOLID = np.array([[247, 248, 250], [128, 146, 170], [205, 170, 120], [44, 54, 72]], np.float32)
UNDER_M, OVER_M = 0.7, 0.6  # how fast what is below the flight pales, and how far above it anything shows


def framing(scene: Scene, path: Points, aspect: float) -> tuple[Points, Points, Points]:
    """The window that best fits a picture of this width over height: its middle, its size, and its right and down."""
    marks = [each for each in (scene.gates["pos"], scene.goal, scene.route) if each is not None]
    points = np.vstack([path, *marks])[:, :2]
    angles = np.radians(np.arange(0, 180, 5))
    turns = np.array([[np.cos(angles), np.sin(angles)], [np.sin(angles), -np.cos(angles)]]).transpose(2, 0, 1)
    turned = turns @ points.T
    sizes = np.ptp(turned, axis=2) + 2 * MARGIN_M
    widths = np.maximum(sizes[:, 0], aspect * sizes[:, 1])
    best = int(np.argmin(widths * np.where(angles, 1.15, 1.0)))  # x runs to the right unless turning gains much
    middle = (turned[best].min(1) + turned[best].max(1)) / 2
    backwards = best and turned[best, 0, 0] > middle[0]
    return middle @ turns[best], sizes[best], -turns[best] if backwards else turns[best]


class Plan:
    """A picture of `size` (width, height) around `path` (K, 3), which may be several flights end to end.

    What is solid at the height of the nearest part of the path is dark. What lies below is blue, the paler the lower,
    and what hangs just above is tan. The window also holds the paths in `others`.
    """

    def __init__(self, scene: Scene, path: Points, size: tuple[int, int], others: Sequence[Points] = ()) -> None:
        middle, extent, self.axes = framing(scene, np.vstack([path, *others]), size[0] / size[1])
        self.pixel_m = float((extent / size).max())
        self._corner = middle - self.pixel_m * (np.array(size) - 1) / 2 @ self.axes  # the first pixel's middle
        self._level = self._heights(np.vstack([path[:: len(path) // 128 + 1], path[-1], scene.gates["pos"]]), size)
        parts, self._keys = scene.shapes.parts, scene.shapes.keys
        self._moving = parts[parts["keys"] > 0]
        self._still = self._cut(parts[parts["keys"] == 0], 0.0, np.full((3, *size[::-1]), np.inf, np.float32))
        self._image = self._painted(self._still)

    def pixels(self, points: ArrayLike) -> Points:
        """(..., 2): where points of the world fall, from the picture's top left corner."""
        return (np.asarray(points)[..., :2] - self._corner) @ self.axes.T / self.pixel_m + 0.5

    def image(self, time_s: float = 0.0) -> NDArray[np.uint8]:
        """(H, W, 3), with what moves where it is at that time."""
        return self._painted(self._cut(self._moving, time_s, self._still.copy())) if len(self._moving) else self._image

    def _heights(self, path: Points, size: tuple[int, int]) -> NDArray[np.float32]:
        rows, columns = (np.indices((size[1] // 8 + 1, size[0] // 8 + 1)) + 0.5).astype(np.float32)
        x, y = (self.pixels(path) * rows.shape[::-1] / size).T.astype(np.float32)
        weights = ((columns[..., None] - x) ** 2 + (rows[..., None] - y) ** 2 + 0.25) ** -3
        coarse = (weights @ path[:, 2] / weights.sum(2)).astype(np.float32)
        return np.array(Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR))

    def _cut(self, parts: NDArray[np.void], time_s: float, gaps: NDArray[np.float32]) -> NDArray[np.float32]:
        cut(parts, self._keys, float(time_s), self._corner, self.pixel_m * self.axes, self._level, gaps)
        return gaps

    def _painted(self, gaps: NDArray[np.float32]) -> NDArray[np.uint8]:
        aside, below, above = gaps[..., None]
        image = OPEN + np.exp(-below / UNDER_M) * (UNDER - OPEN)
        image += 0.8 * (1 - above / OVER_M).clip(0, 1) * (OVER - image)
        image += (1.2 - aside / self.pixel_m).clip(0, 1) * (SOLID - image)  # a little wide, so that thin things show
        return image.astype(np.uint8)
