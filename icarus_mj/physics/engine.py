"""MuJoCo's batches, stepped from Numba's threads.

`mujoco.batch` wraps a C API and brings a thread pool. That pool fights OpenMP's, whose idle workers spin
after each render or network call: with both, two threads step slower than one. So the worlds are split
into shards, each a batch with one thread, and a `prange` loop steps them through the same C API.
"""

import ctypes
import weakref
from itertools import pairwise
from pathlib import Path
from typing import Any

import llvmlite.binding
import mujoco
import numba
import numpy as np
from numba import prange, types
from numba.extending import intrinsic

from icarus_mj.jit import kernel, parallel_kernel, scalar
from icarus_mj.launch import on_host
from icarus_mj.physics.kernels import Array, begin_step, drive, end_step, read_back
from icarus_mj.vehicle.algebra import Record, Row
from icarus_mj.vehicle.plant import body_inertia

_LIBRARY = str(next(Path(mujoco.__file__).parent.glob("*mujoco.*")))
# Kernels call MuJoCo by symbol, not by address, so that they can be cached on disk.
llvmlite.binding.load_library_permanently(_LIBRARY)
_step = types.ExternalFunction("mjb_step", types.intc(types.intp, types.intp, *[types.intc] * 3))
_set_const = types.ExternalFunction("mjb_setConst", types.intc(types.intp, types.intp, types.intc))
CLOCK = ctypes.c_void_p.in_dll(ctypes.CDLL(_LIBRARY), "mjcb_time")

MIN_SHARD = 32  # worlds; fewer are not worth waking a thread for
_STATES = {"qpos": "QPOS", "qvel": "QVEL", "act": "ACT", "ctrl": "CTRL", "xfrc": "XFRC_APPLIED"}
_FIELDS = ("body_mass", "body_inertia")
# The worlds [start, stop), and addresses: of the batch, and of each array's entry for its first world.
SHARD = np.dtype([(name, np.intp) for name in ("start", "stop", "batch", "nstate", *_STATES, *_FIELDS)])


class _Config(ctypes.Structure):
    _fields_ = (("nthread", ctypes.c_int), ("persistent", ctypes.c_bool))


def _call(name: str, result: Any, *arguments: Any) -> Any:
    function = ctypes.CDLL(_LIBRARY)[name]
    function.restype = result
    return function(*arguments)


class Engine:
    """Owns the batches of a model with one free body. They keep nothing that a step does not set."""

    def __init__(self, model: mujoco.MjModel, num_worlds: int) -> None:
        self._arguments = model, num_worlds
        count = max(1, min(numba.get_num_threads(), num_worlds // MIN_SHARD))
        edges = np.linspace(0, num_worlds, count + 1).astype(int)
        self.shards = np.array([self._make_shard(model, *span) for span in pairwise(edges.tolist())], SHARD)
        self.indices = np.arange(num_worlds, dtype=np.intc)  # MuJoCo takes a world's index by address

    def __reduce__(self) -> tuple[type, tuple[mujoco.MjModel, int]]:
        return Engine, self._arguments  # a copy needs batches of its own

    def step(self, *arguments: Any) -> None:
        """One control step. Takes the last nine arguments of `_step_shard`."""
        step = _step_shards if len(self.shards) > 1 else _step_shard
        # MuJoCo's Python package installs a profiler's clock, and reading it would take a third of each step.
        clock, CLOCK.value = CLOCK.value, None
        try:
            errors = step(self.shards, self.indices, *on_host(arguments))
        finally:
            CLOCK.value = CLOCK.value or clock
        if errors:
            raise RuntimeError("MuJoCo raised an error while stepping")

    def _make_shard(self, model: mujoco.MjModel, start: int, stop: int) -> tuple[int, ...]:
        pointer, error = ctypes.c_void_p, ctypes.create_string_buffer(256)
        config = ctypes.byref(_Config(nthread=1, persistent=False))
        address = _call("mjb_makeBatch", pointer, pointer(model._address), stop - start, config, error, 256)
        if not address:
            raise MemoryError(f"MuJoCo could not make a batch: {error.value.decode()}")
        batch = pointer(address)
        weakref.finalize(self, _call, "mjb_deleteBatch", None, batch)
        components = (int(getattr(mujoco.mjtState, f"mjSTATE_{name}")) for name in _STATES.values())
        states = [_call("mjb_stateComponent", pointer, batch, component, None) for component in components]
        fields = [_call("mjb_expand", pointer, batch, name.encode(), None, None) for name in _FIELDS]
        return start, stop, address, _call("mjb_nstate", ctypes.c_int, batch), *states, *fields


@intrinsic
def _doubles(_: Any, address: Any, offset: Any) -> Any:
    """A pointer to the float64 at `offset` from `address`."""
    signature = types.CPointer(types.float64)(types.intp, types.intp)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        base = builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))
        return builder.gep(base, [arguments[1]])

    return signature, generate


@scalar
def state_of(shard: Record, world: int) -> tuple[Row, Row, Row, Row, Row]:
    """Pointers to a world's qpos, qvel, act, ctrl, and the force and torque applied to its body."""
    row = (world - shard.start) * shard.nstate
    return (
        _doubles(shard.qpos, row),
        _doubles(shard.qvel, row),
        _doubles(shard.act, row),
        _doubles(shard.ctrl, row),
        _doubles(shard.xfrc, row + 6),
    )


@scalar
def set_body(shard: Record, indices: Any, world: int, mass: float, inertia: Row) -> None:
    """Gives a world's body its mass and inertia, and if they are new, all that MuJoCo derives from them."""
    index = world - shard.start
    # Each world has two bodies, of which the first is the static one.
    masses, moments = _doubles(shard.body_mass, 2 * index + 1), _doubles(shard.body_inertia, 6 * index + 3)
    if masses[0] != mass or (moments[0], moments[1], moments[2]) != inertia:
        masses[0] = mass
        moments[0], moments[1], moments[2] = inertia
        _set_const(shard.batch, np.intp(indices.ctypes.data) + index * indices.itemsize, 1)


@parallel_kernel
def _step_shards(
    shards: Array,
    indices: Array,
    action: Array,
    worlds: Array,
    commands: Array,
    poses: Array,
    path: Array,
    rules: Array,
    tuning: Array,
    plant: Array,
    loop: int,
) -> int:
    """`_step_shard` for each shard, on a thread of its own."""
    errors = 0
    for s in prange(len(shards)):
        own = shards[s : s + 1]
        errors += _step_shard(own, indices, action, worlds, commands, poses, path, rules, tuning, plant, loop)
    return errors


@kernel
def _step_shard(
    shards: Array,
    indices: Array,
    action: Array,
    worlds: Array,
    commands: Array,
    poses: Array,
    path: Array,
    rules: Array,
    tuning: Array,
    plant: Array,
    loop: int,
) -> int:
    """One control step of the first shard's worlds. Returns how often MuJoCo raised an error."""
    shard, tuned, fixed = shards[0], tuning[0], plant[0]
    substeps, errors = path.shape[1] - 1, 0
    for i in range(shard.start, shard.stop):
        w = worlds[i]
        begin_step(w, fixed, rules, action[i], commands[i], path[i])
        set_body(shard, indices, i, w.dynamics.mass, body_inertia(fixed, w.dynamics))
    for k in range(substeps):
        for i in range(shard.start, shard.stop):
            drive(worlds[i], tuned, fixed, loop, commands[i], k, substeps, state_of(shard, i))
        errors += _step(shard.batch, 0, 0, 1, 0)  # one `mj_step` in each world
        for i in range(shard.start, shard.stop):
            read_back(worlds[i], fixed, k, poses[i], path[i], state_of(shard, i))
    for i in range(shard.start, shard.stop):
        end_step(worlds[i], fixed, substeps, poses[i])
    return errors
