"""An episode's start, and the stages of a control step, for one world `w`. Both back ends are loops around them.

`tuned` and `fixed` are the records of `tune` and `plant_record`. A world's `commands` (H, 4) and `poses` (P, 7) are
rings of the past, for latency. Its `state` is the simulator's qpos, qvel, act, ctrl and applied wrench.
"""

import math
from typing import Any

import numpy as np

from icarus_mj.jit import kernel, lean
from icarus_mj.physics.world import (
    AFTER_WIND,
    DOORWAYS,
    FIRST_WIND,
    accept_state,
    blow,
    delayed_command,
    place_camera,
    put,
    remember,
    sense,
    wind_at_point,
)
from icarus_mj.scalars import minus, norm, scaled
from icarus_mj.vehicle.algebra import TINY, Record, Row, heading, quad, scale4, vec, yawed
from icarus_mj.vehicle.autopilot import autopilot, fresh_memory
from icarus_mj.vehicle.config import VELOCITY
from icarus_mj.vehicle.plant import actuator_controls, lag_shares, outside_wrench, spin_rotors
from icarus_mj.vehicle.sensors import estimated_motion
from randomization.grammar import redraw
from randomization.streams import mix, uniform_at

Array = Any
MAX_ACTION = 1e30  # NaN is not below it. Fast maths would fold a test for NaN or infinity away.


@kernel
def start_episodes(
    hover: Array,
    starts: Array,
    doorways: Array,
    worlds: Array,
    commands: Array,
    poses: Array,
    path: Array,
    tuning: Array,
    plant: Array,
    loop: int,
) -> None:
    """`starts` (n, 7) is position, yaw and velocity. `worlds` (n,) hold their keys and draws, and otherwise zeros."""
    tuned, fixed = tuning[0], plant[0]
    for i in range(len(worlds)):
        w, start = worlds[i], starts[i]
        w.quat[0], w.mass_ratio = 1.0, w.dynamics.mass / fixed.mass_kg
        quat = math.cos(start[3] / 2), 0.0, 0.0, math.sin(start[3] / 2)
        accept_state(w, vec(start), quat, vec(start, 4), (0.0, 0.0, 0.0))
        put(w.thrust, scale4(fixed.hover_thrust_n, w.mass_ratio))
        for j in range(doorways.shape[1]):
            way = 1.0 if uniform_at(mix(w.key, DOORWAYS), j) < 0.5 else -1.0
            normal = vec(doorways[i, j], 3)
            put(w.doorways[j], vec(doorways[i, j]) + scaled(normal, way / (norm(normal) + TINY)))
            w.doorways[j, 6] = doorways[i, j, 6]
        blow(w, 0.0)
        sense(w, 0.0)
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
def winds_at(worlds: Array, points: Array) -> Array:
    result = np.empty_like(points)
    for i in range(len(worlds)):
        put(result[i], wind_at_point(worlds[i], vec(points[i])))
    return result


@lean
def begin_step(w: Record, fixed: Record, rules: Array, action: Row, commands: Array, path: Array) -> None:
    """Draws what is due, and takes an `action` that is within its limits or NaN."""
    for k in range(len(rules)):
        if not (w.benchmark and FIRST_WIND <= k < AFTER_WIND):
            w.draws[k] = redraw(rules[k], w.draws[k], w.key, w.steps)
    w.mass_ratio = w.dynamics.mass / fixed.mass_kg
    put(w.rise, lag_shares(fixed.dt_s, w.dynamics.motor_lag))
    put(w.fall, lag_shares(fixed.dt_s / fixed.slowing_lag_ratio, w.dynamics.motor_lag))
    for j in range(len(action)):
        if abs(action[j]) < MAX_ACTION:
            commands[w.steps % len(commands), j] = action[j]
        else:
            w.diverged = 1
    put(path[0], vec(w.pos))


@lean
def drive(
    w: Record, tuned: Record, fixed: Record, loop: int, commands: Array, k: int, substeps: int, state: Row
) -> None:
    """Runs the controller and the motors, and hands the simulator the state and forces of physics step `k`."""
    drawn = w.dynamics
    command = delayed_command(commands, w.steps * substeps + k - drawn.action_latency / fixed.dt_s, substeps)
    quat, vel_w, rate_b, thrust = quad(w.quat), vec(w.vel_w), vec(w.rate_b), quad(w.thrust)
    seen_quat, seen_vel_w, seen_rate_b = estimated_motion(w.error, quat, vel_w, rate_b)
    throttle, memory = autopilot(tuned, loop, w.memory, command, seen_quat, seen_vel_w, seen_rate_b)
    remember(w, memory)
    after, w.battery_used = spin_rotors(fixed, drawn, throttle, thrust, w.battery_used, w.rise, w.fall)
    force_w, torque_w = outside_wrench(fixed, drawn, after, w.pos[2], quat, minus(vel_w, w.wind_w))
    qpos, qvel, act, ctrl, wrench = state
    put(qpos, vec(w.pos) + quat)
    put(qvel, vel_w + rate_b)
    put(act, thrust)
    put(ctrl, actuator_controls(fixed, thrust, after))
    put(wrench, force_w + torque_w)


@lean
def read_back(w: Record, fixed: Record, k: int, poses: Array, path: Array, state: Row) -> None:
    """Takes the simulator's state after physics step `k`."""
    qpos, qvel, act, _, _ = state
    before_w = vec(w.vel_w)
    accept_state(w, vec(qpos), quad(qpos, 3), vec(qvel), vec(qvel, 3))
    if not w.diverged:
        put(w.thrust, quad(act))
        put(w.accel_w, scaled(minus(w.vel_w, before_w), 1.0 / fixed.dt_s))
        put(w.wind_w, wind_at_point(w, w.pos))
    put(path[k + 1], vec(w.pos))
    put(poses[(w.steps * (len(path) - 1) + k + 1) % len(poses)], vec(w.pos) + quad(w.quat))


@lean
def end_step(w: Record, fixed: Record, substeps: int, poses: Array) -> None:
    w.steps += 1
    blow(w, substeps * fixed.dt_s)
    sense(w, substeps * fixed.dt_s)
    place_camera(w, poses, w.steps * substeps - w.sensors.camera_latency / fixed.dt_s)
