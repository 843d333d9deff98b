"""Many scenes side by side, as the padded arrays that kernels and tasks read."""

from collections.abc import Iterable, Sequence

import numpy as np

from icarus_mj.scene.geoms import GEOM
from icarus_mj.scene.scene import MAX_DOORWAYS, Scene


class Worlds:
    def __init__(self, num_worlds: int, max_geoms: int) -> None:
        self.scenes: dict[int, Scene] = {}
        self.geoms = np.zeros((num_worlds, max_geoms), GEOM)
        self.count = np.zeros(num_worlds, np.int64)
        self.start = np.zeros((num_worlds, 3))
        self.start_yaw = np.zeros(num_worlds)
        self.goal = np.zeros((num_worlds, 3))
        self.goal_radius = np.zeros(num_worlds)
        self.time_limit = np.zeros(num_worlds)
        self.extent = np.zeros((num_worlds, 2, 3))
        self.doorways = np.zeros((num_worlds, MAX_DOORWAYS, 7))

    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> "Worlds":
        worlds = cls(len(scenes), max(len(scene.geoms) for scene in scenes))
        worlds.put(range(len(scenes)), scenes)
        return worlds

    def put(self, ids: Iterable[int], scenes: Iterable[Scene]) -> None:
        for i, scene in zip(ids, scenes, strict=True):
            self.scenes[int(i)] = scene
            self.count[i] = len(scene.geoms)
            self.geoms[i, : len(scene.geoms)] = scene.geoms
            self.start[i], self.start_yaw[i] = scene.start, scene.start_yaw
            self.goal[i] = scene.start if scene.goal is None else scene.goal
            self.goal_radius[i], self.time_limit[i] = scene.goal_radius, scene.time_limit
            self.extent[i] = scene.extent
            self.doorways[i] = 0.0
            self.doorways[i, : len(scene.doorways)] = scene.doorways
