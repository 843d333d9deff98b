"""The benchmark's speed: the straight distance from start to goal, or from gate to gate, over the time taken."""

import numpy as np
from numpy.typing import NDArray

from icarus_mj.scene.scene import Scene


def legs(scene: Scene, task: str) -> NDArray[np.float64]:
    """The straight way (L, 3) to each target in turn."""
    targets = scene.gates["pos"] if task == "race" else np.asarray(scene.goal)
    return np.diff(np.vstack([scene.start, targets]), axis=0)


def distance_m(scene: Scene, task: str) -> float:
    return float(np.linalg.norm(legs(scene, task), axis=1).sum())


def speed_m_s(scene: Scene, task: str, time_s: float) -> float:
    """Of a success. Other flights have none."""
    return distance_m(scene, task) / time_s
