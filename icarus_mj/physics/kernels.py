"""The fleet's loops over worlds.

`dynamics`, `wind` and `sensors` are (N,) records of each episode's draws. `tuning` and `plant` hold one
record each. `commands` (N, H, 4) and `poses` (N, P, 7) are rings of the past, for latency.
"""

import math
from typing import Any

import numpy as np
from numba import prange

from icarus_mj.jit import kernel, parallel_kernel, scalar
from icarus_mj.physics.engine import mujoco_step, set_body, state_of
from icarus_mj.physics.world import (
    DOORWAYS,
    accept_state,
    blow,
    delayed_command,
    place_camera,
    put,
    remember,
    sense,
    wind_at_point,
)
from icarus_mj.vehicle.actions import VELOCITY
from icarus_mj.vehicle.algebra import TINY, Quad, Record, Row, heading, norm, quad, scale, scale4, sub, sum4, vec, yawed
from icarus_mj.vehicle.autopilot import autopilot, fresh_memory
from icarus_mj.vehicle.plant import actuator_controls, body_inertia, lag_shares, outside_wrench, spin_rotors
from icarus_mj.vehicle.sensors import estimated_motion
from randomization.streams import mix, uniform_at

Array = Any


@kernel
def start_episodes(
    hover: Array,
    ids: Array,
    keys: Array,
    starts: Array,
    doorways: Array,
    worlds: Array,
    commands: Array,
    poses: Array,
    path: Array,
    dynamics: Array,
    wind: Array,
    sensors: Array,
    tuning: Array,
    plant: Array,
    loop: int,
) -> None:
    """`starts` (n, 7) is position, yaw and velocity. The records of `ids` have been zeroed."""
    tuned, fixed = tuning[0], plant[0]
    for n, i in enumerate(ids):
        w, start = worlds[i], starts[n]
        w.key, w.quat[0] = keys[n], 1.0
        quat = math.cos(start[3] / 2), 0.0, 0.0, math.sin(start[3] / 2)
        accept_state(w, vec(start), quat, vec(start, 4), (0.0, 0.0, 0.0))
        put(w.thrust, scale4(fixed.hover_thrust_n, dynamics[i].mass / fixed.mass_kg))
        for j in range(doorways.shape[1]):
            way = 1.0 if uniform_at(mix(w.key, DOORWAYS), j) < 0.5 else -1.0
            normal = vec(doorways[n, j], 3)
            put(w.doorways[j], vec(doorways[n, j]) + scale(normal, way / (norm(normal) + TINY)))
            w.doorways[j, 6] = doorways[n, j, 6]
        blow(w, wind[i], 0.0)
        sense(w, sensors[i], 0.0)
        remember(w, fresh_memory(tuned, quad(w.estimate, 3), vec(w.estimate, 7), vec(w.estimate, 10)))

        # Until the first action arrives, the vehicle carries on as it is.
        for h in range(commands.shape[1]):
            put(commands[i, h], hover)
            if loop == VELOCITY:
                cos, sin = heading(w.quat)
                put(commands[i, h], yawed(w.vel_w, cos, -sin))
        put(poses[i, 0], vec(w.pos) + quad(w.quat))
        place_camera(w, poses[i], 0.0)
        for k in range(path.shape[1]):
            put(path[i, k], vec(w.pos))


@kernel
def winds_at(worlds: Array, wind: Array, points: Array) -> Array:
    result = np.empty_like(points)
    for i in range(len(worlds)):
        put(result[i], wind_at_point(worlds[i], wind[i], vec(points[i])))
    return result


@parallel_kernel
def step_shards(
    shards: Array,
    indices: Array,
    action: Array,
    worlds: Array,
    commands: Array,
    poses: Array,
    path: Array,
    dynamics: Array,
    wind: Array,
    sensors: Array,
    tuning: Array,
    plant: Array,
    loop: int,
) -> int:
    """`step_shard` for each shard, on a thread of its own."""
    errors = 0
    for s in prange(len(shards)):
        errors += step_shard(
            shards[s : s + 1],
            indices,
            action,
            worlds,
            commands,
            poses,
            path,
            dynamics,
            wind,
            sensors,
            tuning,
            plant,
            loop,
        )
    return errors


@kernel
def step_shard(
    shards: Array,
    indices: Array,
    action: Array,
    worlds: Array,
    commands: Array,
    poses: Array,
    path: Array,
    dynamics: Array,
    wind: Array,
    sensors: Array,
    tuning: Array,
    plant: Array,
    loop: int,
) -> int:
    """One control step of the first shard's worlds. Returns how often MuJoCo raised an error."""
    shard = shards[0]
    tuned, fixed = tuning[0], plant[0]
    substeps, errors = path.shape[1] - 1, 0
    for i in range(shard.start, shard.stop):
        w, drawn = worlds[i], dynamics[i]
        set_body(shard, indices, i, drawn.mass, body_inertia(fixed, drawn))
        put(w.rise, lag_shares(fixed.dt_s, drawn.motor_lag))
        put(w.fall, lag_shares(fixed.dt_s / fixed.slowing_lag_ratio, drawn.motor_lag))
        if abs(sum4(action[i])) < math.inf:  # fast maths folds `isfinite` of a sum to true
            put(commands[i, w.steps % commands.shape[1]], quad(action[i]))
        else:
            w.diverged = 1
        put(path[i, 0], vec(w.pos))

    for k in range(substeps):
        for i in range(shard.start, shard.stop):
            tick = worlds[i].steps * substeps + k - dynamics[i].action_latency / fixed.dt_s
            command = delayed_command(commands[i], tick, substeps)
            _drive(worlds[i], tuned, fixed, dynamics[i], loop, command, state_of(shard, i))
        errors += mujoco_step(shard)
        for i in range(shard.start, shard.stop):
            w = worlds[i]
            _read_back(w, wind[i], fixed.dt_s, state_of(shard, i))
            put(path[i, k + 1], vec(w.pos))
            put(poses[i, (w.steps * substeps + k + 1) % poses.shape[1]], vec(w.pos) + quad(w.quat))

    for i in range(shard.start, shard.stop):
        w = worlds[i]
        w.steps += 1
        blow(w, wind[i], substeps * fixed.dt_s)
        sense(w, sensors[i], substeps * fixed.dt_s)
        place_camera(w, poses[i], w.steps * substeps - sensors[i].camera_latency / fixed.dt_s)
    return errors


@scalar
def _drive(w: Record, tuned: Record, fixed: Record, drawn: Record, loop: int, command: Quad, state: Row) -> None:
    """Runs the controller and the motors, and hands MuJoCo the state and forces of the coming step."""
    quat, vel_w, rate_b, thrust = quad(w.quat), vec(w.vel_w), vec(w.rate_b), quad(w.thrust)
    seen_quat, seen_vel_w, seen_rate_b = estimated_motion(w.error, quat, vel_w, rate_b)
    throttle, memory = autopilot(tuned, loop, w.memory, command, seen_quat, seen_vel_w, seen_rate_b)
    remember(w, memory)
    after, w.battery_used = spin_rotors(fixed, drawn, throttle, thrust, w.battery_used, w.rise, w.fall)
    force_w, torque_w = outside_wrench(fixed, drawn, after, w.pos[2], quat, sub(vel_w, w.wind_w))
    qpos, qvel, act, ctrl, wrench = state
    put(qpos, vec(w.pos) + quat)
    put(qvel, vel_w + rate_b)
    put(act, thrust)
    put(ctrl, actuator_controls(fixed, thrust, after))
    put(wrench, force_w + torque_w)


@scalar
def _read_back(w: Record, wind: Record, dt_s: float, state: Row) -> None:
    qpos, qvel, act, _, _ = state
    before_w = vec(w.vel_w)
    accept_state(w, vec(qpos), quad(qpos, 3), vec(qvel), vec(qvel, 3))
    if not w.diverged:
        put(w.thrust, quad(act))
        put(w.accel_w, scale(sub(w.vel_w, before_w), 1.0 / dt_s))
        put(w.wind_w, wind_at_point(w, wind, w.pos))
