"""MJX, stepped between the same stages as the batch back end, on the CPU or a GPU.

Kernels and JAX meet in one tensor, with a row for each world. DLPack shares it without a copy, and on a GPU makes
each library's stream wait for the other's.
"""

import os
import pickle
from collections.abc import Callable
from functools import lru_cache
from typing import Any

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes three quarters of the GPU from torch

import jax
import jax.numpy as jnp
import mujoco
import torch
from mujoco import mjx

from icarus_mj.errors import InputError
from icarus_mj.launch import per_item
from icarus_mj.physics.kernels import Array, begin_step, drive, end_step, read_back
from icarus_mj.physics.world import put
from icarus_mj.vehicle.plant import body_inertia

# Where each part of a row begins. A step rewrites those before CTRL.
QPOS, QVEL, ACT, CTRL, WRENCH, MASS, INERTIA, WIDTH = 0, 7, 13, 17, 21, 27, 28, 31


class MjxEngine:
    """Has the interface of `Engine`, and like it keeps nothing that a step does not set."""

    def __init__(self, model: mujoco.MjModel, num_worlds: int, device: torch.device) -> None:
        self._arguments, self._device = (model, num_worlds, device), device
        self._rows = torch.zeros(num_worlds, WIDTH, dtype=torch.float64, device=device)
        if device.type == "cuda" and "LOCAL_RANK" in os.environ:  # or each rank would open every GPU
            jax.config.update("jax_cuda_visible_devices", str(device.index))
        with jax.enable_x64(True):
            try:
                place = jax.dlpack.from_dlpack(self._rows).device
            except RuntimeError as error:
                raise InputError(f"JAX cannot use {device}: {error}") from None
            self._step = _stepper(pickle.dumps(model), place)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return MjxEngine, self._arguments

    def step(self, action: torch.Tensor, worlds: Any, commands: Any, poses: Any, path: Any, *constants: Any) -> None:
        rows, arguments = self._rows, (action, worlds, commands, poses, path, *constants)
        between(self._device, len(rows), 0, rows, *arguments)
        with jax.enable_x64(True):  # for these calls alone: the user's own JAX code keeps its precision
            for done in range(1, path.shape[1]):
                rows[:, :CTRL] = torch.from_dlpack(self._step(jax.dlpack.from_dlpack(rows)))
                between(self._device, len(rows), done, rows, *arguments)


@lru_cache(maxsize=8)  # compiling takes seconds, and every validation makes a new fleet
def _stepper(pickled_model: bytes, place: Any) -> Callable[[jax.Array], jax.Array]:
    plain = pickle.loads(pickled_model)
    plain.opt.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE  # plain arithmetic in place of a call to LAPACK or cuSOLVER
    model, data = mjx.put_model(plain, place, impl="jax"), mjx.make_data(plain, place, impl="jax")
    share = -jnp.expm1(-model.opt.timestep / model.actuator_dynprm[:, 0])

    def step(row: jax.Array) -> jax.Array:
        # MJX ignores `actearly`. So the actuators' filter is advanced here, and then held.
        act = row[ACT:CTRL] + share * (row[CTRL:WRENCH] - row[ACT:CTRL])
        # What MuJoCo derives from mass is read by constraints and sensors alone, and the model has neither.
        own = model.replace(
            body_mass=model.body_mass.at[1].set(row[MASS]), body_inertia=model.body_inertia.at[1].set(row[INERTIA:])
        )
        wrench = data.xfrc_applied.at[1].set(row[WRENCH:MASS])
        after = mjx.step(own, data.replace(qpos=row[:QVEL], qvel=row[QVEL:ACT], act=act, ctrl=act, xfrc_applied=wrench))
        return jnp.concatenate([after.qpos, after.qvel, after.act])

    return jax.jit(jax.vmap(step))


@per_item()
def between(
    i: int,
    done: int,
    rows: Array,
    action: Array,
    worlds: Array,
    commands: Array,
    poses: Array,
    path: Array,
    rules: Array,
    tuning: Array,
    plant: Array,
    loop: int,
) -> None:
    """All that happens to world `i` after `done` of a control step's physics steps, and before the next."""
    w, row, fixed, substeps = worlds[i], rows[i], plant[0], path.shape[1] - 1
    state = row[QPOS:], row[QVEL:], row[ACT:], row[CTRL:], row[WRENCH:]
    if done:
        read_back(w, fixed, done - 1, poses[i], path[i], state)
    else:
        begin_step(w, fixed, rules, action[i], commands[i], path[i])
        row[MASS] = w.dynamics.mass
        put(row, body_inertia(fixed, w.dynamics), INERTIA)
    if done < substeps:
        drive(w, tuning[0], fixed, loop, commands[i], done, substeps, state)
    else:
        end_step(w, fixed, substeps, poses[i])
