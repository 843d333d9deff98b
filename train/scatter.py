"""Moving vehicles in flight to other places of their worlds, most of them on course for an obstacle."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.worlds import Worlds
from randomization.streams import Keys, fork, normal, uniform

Array = NDArray[np.float64]

MAX_ATTEMPTS = 12  # to find a free place; the rest go to the start
AIMED = 0.85  # the share of places that lie before a geom
APPROACH_M, MISS_M = (0.8, 3.5), 0.25  # how far before it, and the deviation to each side
ROOM_M = 0.35  # places with less clearance than this are rarer, as they are in flight


def scatter(worlds: Worlds, keys: Keys, radius: float, motion: Array) -> Array:
    """Motions (N, 13) as `Fleet.estimate` has them, put elsewhere and turned to keep their angle to the goal."""
    pos = _free_places(worlds, fork(keys, "place"), radius)
    before, after = (np.arctan2(*(worlds.goal - place).T[[1, 0]]) for place in (motion[:, :3], pos))
    turn = Rotation.from_rotvec(np.outer(after - before, [0.0, 0.0, 1.0]))
    quat = (turn * Rotation.from_quat(motion[:, 3:7], scalar_first=True)).as_quat(scalar_first=True)
    return np.hstack([pos, quat, turn.apply(motion[:, 7:10]), motion[:, 10:]])


def _free_places(worlds: Worlds, keys: Keys, radius: float) -> Array:
    """Most lie on the approach to a geom. Each geom is as likely as any other, so small ones get their turn."""
    pos, left = worlds.start.copy(), np.arange(len(keys))
    onward = (worlds.goal - worlds.start) / np.linalg.norm(worlds.goal - worlds.start, axis=1, keepdims=True)
    for attempt in range(MAX_ATTEMPTS):
        unit, noise = (uniform(fork(keys[left], attempt), 7), normal(fork(fork(keys[left], attempt), "miss"), 3))
        (low, high), within = worlds.extent[left].swapaxes(0, 1), unit[:, :3]
        geoms = worlds.any_part(left, unit[:, 3])
        target = geoms["pos"] + np.einsum("nij,nj->ni", geoms["rot"], geoms["half"] * (2 * within - 1))
        approach = target + MISS_M * noise - np.interp(unit[:, 4:5], (0, 1), APPROACH_M) * onward[left]
        places = np.where(unit[:, 5:6] < AIMED, approach, low + (high - low) * within)
        taken = swept_distance(worlds, left, places[:, None]) - radius > ROOM_M * unit[:, 6]
        taken &= ((places > low) & (places < high)).all(1) & (((worlds.goal[left] - places) * onward[left]).sum(1) > 0)
        pos[left[taken]], left = places[taken], left[~taken]
        if not len(left):
            break
    return pos
