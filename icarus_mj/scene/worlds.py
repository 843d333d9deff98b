"""Many scenes side by side, as the flat arrays that kernels and tasks read."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from icarus_mj.jit import lean
from icarus_mj.launch import Device, on_cuda
from icarus_mj.scalars import Array, Int
from icarus_mj.scene.geoms import GEOM
from icarus_mj.scene.meshes import PATCH
from icarus_mj.scene.scene import BOUNDS_MARGIN_M, MAX_DOORWAYS, Scene, Shapes
from icarus_mj.scene.tree import NODE

PARTS, NODES, PATCHES, KEYS = range(4)  # the order of `Shapes`


class Pool:
    """An array of any length for each world, end to end in `rows`. Worlds that hold one array share its rows."""

    def __init__(self, dtype: DTypeLike, spans: np.ndarray) -> None:
        self.rows, self.spans = np.zeros(0, dtype), spans  # (W, 2): where each world's rows start and stop
        self._held: dict[int, np.ndarray] = {}
        self._placed: dict[int, tuple[int, np.ndarray]] = {}  # by id, which keeping the array keeps unique
        self.end, self.repacks = 0, 0  # between repacks, rows are only added at the end

    def put(self, world: int, array: np.ndarray) -> None:
        self._held[world] = array
        if id(array) not in self._placed:
            if self.end + len(array) > len(self.rows):
                self._repack()
                return
            rows = self.rows[self.end : self.end + len(array)]
            rows.view(np.uint8)[:] = np.ascontiguousarray(array).view(np.uint8)  # records would copy field by field
            self._placed[id(array)], self.end = (self.end, array), self.end + len(array)
        start = self._placed[id(array)][0]
        self.spans[world] = start, start + len(array)

    def _repack(self) -> None:
        needed = sum({id(array): len(array) for array in self._held.values()}.values())
        if 3 * needed > 2 * len(self.rows):
            self.rows = np.empty((2 * needed, *self.rows.shape[1:]), self.rows.dtype)
        self._placed, self.end, self.repacks = {}, 0, self.repacks + 1
        for world, array in self._held.items():
            self.put(world, array)


class Worlds:
    """All its arrays are on the host. `device` is where its clearances are measured and its views drawn."""

    def __init__(self, num_worlds: int, device: Device = "cpu") -> None:
        self.device = device
        self.scenes: dict[int, Scene] = {}
        self.time_s = np.zeros(num_worlds)  # into each episode, which places the geoms that move
        self.start = np.zeros((num_worlds, 3))
        self.start_yaw = np.zeros(num_worlds)
        self.goal = np.zeros((num_worlds, 3))
        self.goal_radius = np.zeros(num_worlds)
        self.goal_normal = np.zeros((num_worlds, 3))  # zero where the goal is a ball
        self.time_limit = np.zeros(num_worlds)
        self.extent = np.zeros((num_worlds, 2, 3))
        self.bounds = np.zeros((num_worlds, 2, 3))
        self.doorways = np.zeros((num_worlds, MAX_DOORWAYS, 7))
        self._spans = np.zeros((num_worlds, 4, 2), np.int64)
        self._pools = [
            Pool(dtype, self._spans[:, k]) for k, dtype in enumerate((GEOM, NODE, PATCH, np.dtype(("f4", 3))))
        ]
        self._mirror = None
        if on_cuda(device):
            from icarus_mj.tables import PoolMirror  # it loads torch

            self._mirror = PoolMirror(self._pools, self._spans, device)

    def __len__(self) -> int:
        return len(self.time_s)

    @classmethod
    def of(cls, scenes: Sequence[Scene], device: Device = "cpu") -> Worlds:
        worlds = cls(len(scenes), device)
        worlds.put(range(len(scenes)), scenes)
        return worlds

    @property
    def tables(self) -> tuple[np.ndarray, ...]:
        """For kernels, which read them with `rows_of`. They hold until the next `put`."""
        return (*(pool.rows for pool in self._pools), self._spans)

    @property
    def device_tables(self) -> tuple[Array, ...]:
        """`tables` for launchers on `device`. Reading it uploads what has been put since the last time."""
        return self._mirror.tables() if self._mirror else self.tables

    def put(self, ids: Iterable[int], scenes: Iterable[Scene]) -> None:
        for i, scene in zip(map(int, ids), scenes, strict=True):
            self.scenes[i], self.time_s[i] = scene, 0.0
            self.put_shapes(i, scene.shapes)
            self.start[i], self.start_yaw[i] = scene.start, scene.start_yaw
            self.goal[i] = scene.start if scene.goal is None else scene.goal
            self.goal_radius[i], self.time_limit[i] = scene.goal_radius, scene.time_limit
            self.goal_normal[i] = 0.0 if scene.goal_normal is None else scene.goal_normal
            self.extent[i] = scene.extent
            self.bounds[i] = scene.extent + _MARGINS if scene.bounds is None else scene.bounds
            self.doorways[i] = 0.0
            self.doorways[i, : len(scene.doorways)] = scene.doorways

    def put_shapes(self, world: int, shapes: Shapes) -> None:
        """Changes only what kernels see of a world."""
        for pool, array in zip(self._pools, shapes, strict=True):
            pool.put(world, array)

    def pick_starts(self, ids: np.ndarray, unit: np.ndarray) -> None:
        """Where a scene has several starts, picks one by a number from 0 to 1, and shifts the goal with it."""
        for i, share in zip(ids.tolist(), unit.tolist(), strict=True):
            if (starts := self.scenes[i].starts) is not None:
                shift = starts[int(share * len(starts))] - self.start[i]
                self.start[i] += shift
                self.goal[i] += shift


_MARGINS = np.array([[-BOUNDS_MARGIN_M], [BOUNDS_MARGIN_M]])


@lean
def rows_of(tables: Array, world: Int) -> tuple[Array, Array, Array, Array]:
    """One world's parts, nodes, patches and keys."""
    spans = tables[4][world]
    return (
        tables[0][spans[PARTS, 0] : spans[PARTS, 1]],
        tables[1][spans[NODES, 0] : spans[NODES, 1]],
        tables[2][spans[PATCHES, 0] : spans[PATCHES, 1]],
        tables[3][spans[KEYS, 0] : spans[KEYS, 1]],
    )
