"""Plausible states of flight, anywhere in a world's free space."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.worlds import Worlds
from randomization.streams import Keys, fork, normal, uniform

Array = NDArray[np.float64]

MAX_ATTEMPTS = 12  # to find a free place; the rest stay at the start
AIMED, APPROACH_M, MISS_M = 0.8, 3.0, 0.3  # the share of places before a geom, how far before, and how far off
ROOM_M = 0.25  # places with less clearance than this are rarer, as they are in flight
# Standard deviations, in radians unless they say otherwise.
COURSE, CLIMB, HEADING, TILT = 0.33, 0.17, 0.17, 0.2
RATE_RAD_S, COMMAND_M_S = 1.0, 0.7


class States(NamedTuple):
    pos: Array
    quat: Array
    vel_w: Array
    rate_b: Array
    command: Array  # (N, 4) the last velocity command


def scatter(worlds: Worlds, keys: Keys, radius: float, cruise_m_s: float) -> States:
    """A state in each world, moving roughly towards the goal, and heedless of what is in the way."""
    pos = _free_places(worlds, fork(keys, "place"), radius)
    noise, unit = normal(fork(keys, "noise"), 12).T, uniform(fork(keys, "speed"), 1)[:, 0]
    x, y, z = (worlds.goal - pos).T
    bearing, veer = np.arctan2(y, x), COURSE * noise[0]
    climb = 0.5 * np.arctan2(z, np.hypot(x, y)) + CLIMB * noise[1]
    speed = 1.1 * cruise_m_s * unit**0.25  # mostly fast
    yaw = bearing + 0.5 * veer + HEADING * noise[2]

    def velocity(course: Array) -> Array:
        return speed[:, None] * np.column_stack([np.cos(climb) * np.cos(course), np.cos(climb) * np.sin(course), np.sin(climb)])

    attitude = Rotation.from_euler("ZYX", np.column_stack([yaw, TILT * (0.5 + noise[3]), TILT * noise[4]]))
    command = np.column_stack([velocity(bearing + veer - yaw), np.zeros(len(pos))]) + COMMAND_M_S * noise[8:].T
    return States(pos, attitude.as_quat(scalar_first=True), velocity(bearing + veer), RATE_RAD_S * noise[5:8].T, command)


def _free_places(worlds: Worlds, keys: Keys, radius: float) -> Array:
    """Most lie on the approach to a geom. Each geom is as likely as any other, so small ones get their turn."""
    pos, left = worlds.start.copy(), np.arange(len(keys))
    onward = (worlds.goal - worlds.start) / np.linalg.norm(worlds.goal - worlds.start, axis=1, keepdims=True)
    for attempt in range(MAX_ATTEMPTS):
        unit, noise = uniform(fork(keys[left], attempt), 7), normal(fork(fork(keys[left], attempt), "miss"), 3)
        (low, high), within = worlds.extent[left].swapaxes(0, 1), unit[:, :3]
        geoms = worlds.geoms[left, (unit[:, 3] * worlds.count[left]).astype(np.int64)]
        target = geoms["pos"] + np.einsum("nij,nj->ni", geoms["rot"], geoms["half"] * (2 * within - 1))
        approach = target + MISS_M * noise - APPROACH_M * unit[:, 4:5] * onward[left]
        places = np.where(unit[:, 5:6] < AIMED, approach, low + (high - low) * within)
        taken = swept_distance(worlds, left, places[:, None]) - radius > ROOM_M * unit[:, 6]
        taken &= ((places > low) & (places < high)).all(1) & (((worlds.goal[left] - places) * onward[left]).sum(1) > 0)
        pos[left[taken]], left = places[taken], left[~taken]
        if not len(left):
            break
    return pos
