"""Where a flight touched, and what."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icarus_mj.film.section import nearest_parts
from icarus_mj.scene.generators import NAMES
from icarus_mj.scene.geoms import TRIANGLE
from icarus_mj.scene.scene import Scene
from randomization.roles import ROLES, VARIANTS

Array = NDArray[np.float64]
SAMPLES, PROBE_M = 65, 0.002
SIDES = (("ahead", "behind"), ("on the left", "on the right"), ("above", "below"))


class Touch(NamedTuple):
    time_s: float
    point: Array  # (3,) on the surface
    way: Array  # (3,) unit, from the vehicle to it
    what: str

    def side(self, yaw: float) -> str:
        """Where it was, for a vehicle with this heading."""
        cos, sin = np.cos(yaw), np.sin(yaw)
        way = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ self.way
        axis = int(np.abs(way).argmax())
        return SIDES[axis][int(way[axis] < 0)]


def first_touch(scene: Scene, position: Callable[[Array], Array], start_s: float, end_s: float, radius: float) -> Touch:
    """Of a sphere in a span of time; or its nearest approach, since a graze may fall between the samples."""
    parts, _, patches, keys = scene.shapes
    times = np.linspace(start_s, end_s, SAMPLES)
    points = position(times)
    nearest, distances = nearest_parts(parts, keys, times, points)
    first = int(np.argmax(distances <= max(radius, distances.min())))
    index, probes = nearest[first], points[first] + PROBE_M * np.vstack([np.eye(3), -np.eye(3)])
    around = nearest_parts(parts[index : index + 1], keys, np.full(6, times[first]), probes)[1]
    slope = (around[3:] - around[:3]).astype(np.float64)
    way = slope / max(np.linalg.norm(slope), 1e-12)
    geom = patches["owner"][parts["index"][index]] if parts["kind"][index] == TRIANGLE else index
    role = list(ROLES)[parts["look"][index] // VARIANTS]
    generated = scene.name.partition("/")[0] in NAMES  # in a user's map, roles are guesses
    return Touch(times[first], points[first] + distances[first] * way, way, role if generated else f"geom {geom}")
