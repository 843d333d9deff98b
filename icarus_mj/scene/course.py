"""A scene from another tool's list of gates: solid frames, poles and a floor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.errors import InputError
from icarus_mj.jit import kernel
from icarus_mj.scalars import Array
from icarus_mj.scene.gates import FRAME, STEEL, add_square_frame, add_stand
from icarus_mj.scene.geoms import GEOM
from icarus_mj.scene.kit import SITE, plane, rod, role
from icarus_mj.scene.mjcf_in import time_to_fly
from icarus_mj.scene.scene import GATE, MAX_GATES, Scene

Vector = NDArray[np.float64]
FLOOR = role("floor")
LEAST_START_M = 0.3  # above the floor: a vehicle that stood on it would begin with a touch
AGAINST = -0.1  # the cosine below which a leg runs against a gate
MOST_PARTS = 8  # of one gate


class Gate(NamedTuple):
    pos: Vector
    axes: NDArray[np.float64]  # (3, 3) rows: the way through, the opening's left, and its up
    half: tuple[float, float]
    frame_m: float  # 0 for a round waypoint, which nothing marks
    depth_m: float = 0.1
    on_post: bool = False

    def reversed(self) -> Gate:
        return self._replace(axes=self.axes * [[-1], [-1], [1]])


def legs(start: ArrayLike, places: ArrayLike, end: ArrayLike) -> NDArray[np.float64]:
    """(G, 2, 3) the unit directions in which each of the places (G, 3) is reached and left; zero for no distance."""
    steps = np.diff(np.vstack([start, places, end]), axis=0)
    steps /= np.linalg.norm(steps, axis=1, keepdims=True).clip(1e-9)
    return np.stack([steps[:-1], steps[1:]], 1)


def in_flying_order(start: ArrayLike, gates: Sequence[Gate], end: ArrayLike) -> list[Gate]:
    """For formats in which a gate has no front: turns round those that face against both of their legs."""
    ways = legs(start, [gate.pos for gate in gates], end)
    return [g.reversed() if (way @ g.axes[0] < AGAINST).all() else g for g, way in zip(gates, ways, strict=True)]


def build_course(
    name: str,
    start: Vector,
    yaw: float,
    passes: Sequence[Gate],
    others: Sequence[Gate] = (),
    poles: Sequence[tuple[Vector, float]] = (),
    bounds: NDArray[np.float64] | None = None,
) -> Scene:
    """`others` stand there without being passed. A pole is its top and its radius."""
    if len(passes) > MAX_GATES:
        raise InputError(f"{name}: it has {len(passes)} gates to pass; the limit is {MAX_GATES}")
    gates = np.array([(gate.pos, gate.axes, gate.half, not gate.frame_m) for gate in passes], GATE)
    start = np.array([start[0], start[1], max(start[2], LEAST_START_M)])
    ground, frames = np.zeros(1 + len(poles), GEOM), dict[tuple[float, ...], NDArray[np.void]]()
    _lay_ground(np.zeros(1, SITE), ground, np.array([[*top, radius] for top, radius in poles]).reshape(-1, 4))
    for gate in (*passes, *others):
        if gate.frame_m:  # one frame, however often and whichever way it is passed
            place = np.concatenate([gate.pos, gate.half, np.outer(gate.axes[0], gate.axes[0]).ravel()])
            frames.setdefault(tuple(place.round(3).tolist()), _frame(gate))
    geoms, limit = np.concatenate([ground, *frames.values()], dtype=GEOM), time_to_fly(np.vstack([start, gates["pos"]]))
    return Scene(name, geoms, start, None, limit, gates=gates, start_yaw=yaw, lamps=np.zeros((0, 3)), bounds=bounds)


def _frame(gate: Gate) -> NDArray[np.void]:
    sites, geoms = np.zeros(1, SITE), np.zeros(MOST_PARTS, GEOM)
    post_m = gate.pos[2] if gate.on_post and gate.axes[2, 2] > 0.999 else 0.0
    _add_frame(sites, geoms, *map(float, (*gate.half, gate.frame_m, gate.depth_m, post_m)))
    geoms = geoms[: sites["count"][0]]
    geoms["pos"], geoms["rot"] = gate.pos + geoms["pos"] @ gate.axes, gate.axes.T @ geoms["rot"]
    return geoms


@kernel
def _add_frame(
    sites: Array, geoms: Array, half_y: float, half_z: float, width: float, depth: float, post: float
) -> None:
    add_square_frame((sites[0], geoms), FRAME, half_y, half_z, width, depth)
    add_stand((sites[0], geoms), STEEL, post, half_z + width, 0.0)


@kernel
def _lay_ground(sites: Array, geoms: Array, poles: Array) -> None:
    plane((sites[0], geoms), FLOOR, np.inf)
    for pole in poles:
        rod((sites[0], geoms), STEEL, (pole[0], pole[1], 0.0), (pole[0], pole[1], pole[2]), pole[3])
