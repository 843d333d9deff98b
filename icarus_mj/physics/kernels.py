"""The loops over worlds that run between MuJoCo's steps."""

import math
from typing import Any

import numpy as np

from icarus_mj.jit import kernel, scalar
from icarus_mj.vehicle.aerodynamics import drag
from icarus_mj.vehicle.algebra import (
    GRAVITY,
    Record,
    Row,
    add,
    blend4,
    clip,
    heading,
    norm,
    quad,
    scale,
    sub,
    sum4,
    to_body,
    to_world,
    turned,
    vec,
    yawed,
)
from icarus_mj.vehicle.control import (
    heading_loop,
    observe_force,
    observe_torque,
    rate_loop,
    tilt_loop,
    velocity_loop,
)
from icarus_mj.vehicle.mixer import mix as mix_rotors
from randomization.streams import mix, normal_at, uniform_at
from randomization.wind import GUST, GUST_TIME_S, VERTICAL_GUST

_SHAPES = {
    "pos": 3,
    "quat": 4,
    "vel_w": 3,
    "rate_b": 3,
    "estimate": 13,
    "imu": 6,
    "wind_w": 3,
    "mean_w": 3,
    "gust": 3,
    "error": 15,
    "accel_w": 3,
    "seen_vel_w": 3,
    "seen_rate_b": 3,
    "seen_heading": 2,
    "force_w": 3,
    "torque_b": 3,
    "thrust": 4,
    "heading_error": (),
    "speed": (),
}
WORLD = np.dtype(
    [("key", np.uint64), ("steps", np.int64), ("diverged", np.int64)]
    + [(k, np.float64, s) for k, s in _SHAPES.items()]
)


@scalar
def put(row: Row, values: Row, start: int = 0) -> None:
    for i in range(len(values)):
        row[start + i] = values[i]


@scalar
def _take_state(w: Record, sim: Record, dt_s: float) -> None:
    sane = norm(vec(sim.qvel)) < 200.0 and norm(vec(sim.qvel, 3)) < 500.0 and norm(vec(sim.qpos)) < 1e6
    if w.diverged or not sane:
        w.diverged = 1
        put(sim.qpos, vec(w.pos))
        put(sim.qpos, quad(w.quat), 3)
        sim.qvel[:] = 0.0
    put(w.accel_w, scale(sub(vec(sim.qvel), w.vel_w), 1.0 / dt_s))
    put(w.pos, vec(sim.qpos))
    put(w.quat, quad(sim.qpos, 3))
    put(w.vel_w, vec(sim.qvel))
    put(w.rate_b, vec(sim.qvel, 3))


@scalar
def _sense(w: Record, noise: Any, keep: float) -> None:
    key = mix(mix(w.key, 1), w.steps)
    for j in range(15):
        w.error[j] = noise[j // 3] * normal_at(key, j)
    for j in range(3):
        w.gust[j] = keep * w.gust[j] + math.sqrt(1 - keep * keep) * normal_at(key, 15 + j)
        w.wind_w[j] = w.mean_w[j] + w.gust[j] * w.speed * GUST * (VERTICAL_GUST if j == 2 else 1.0)
    put(w.estimate, add(w.pos, vec(w.error)))
    put(w.estimate, turned(w.quat, vec(w.error, 3)), 3)
    put(w.estimate, add(w.vel_w, vec(w.error, 6)), 7)
    put(w.estimate, add(w.rate_b, vec(w.error, 9)), 10)
    put(w.imu, add(to_body(w.quat, add(w.accel_w, (0.0, 0.0, GRAVITY))), vec(w.error, 12)))
    put(w.imu, vec(w.estimate, 10), 3)


@kernel
def start(
    worlds: Any,
    sims: Any,
    path: Any,
    tuning: Any,
    noise: Any,
    ids: Any,
    keys: Any,
    pos: Any,
    yaw: Any,
    vel: Any,
    speed: Any,
    mass: Any,
) -> None:
    tuned = tuning[0]
    for n in range(len(ids)):
        w, sim = worlds[ids[n]], sims[ids[n]]
        w.key, w.speed = keys[n], speed[n]
        angle = 2 * math.pi * uniform_at(w.key, 0)
        put(w.mean_w, (w.speed * math.cos(angle), w.speed * math.sin(angle), 0.0))
        put(sim.qpos, vec(pos[n]))
        put(sim.qpos, (math.cos(yaw[n] / 2), 0.0, 0.0, math.sin(yaw[n] / 2)), 3)
        put(sim.qvel, vec(vel[n]))
        put(w.vel_w, vec(vel[n]))
        _take_state(w, sim, tuned.dt_s)
        for j in range(4):
            w.thrust[j] = tuned.share[j] * GRAVITY
            sim.act[j] = w.thrust[j] * mass[n] / tuned.mass_kg
        _sense(w, noise, 0.0)
        put(w.seen_vel_w, vec(w.estimate, 7))
        put(w.seen_heading, heading(quad(w.estimate, 3)))
        for k in range(path.shape[1]):
            put(path[ids[n], k], vec(w.pos))


@kernel
def drive(worlds: Any, sims: Any, path: Any, tuning: Any, air: Any, action: Any, substep: int) -> None:
    tuned = tuning[0]
    for i in range(len(worlds)):
        w, sim, command = worlds[i], sims[i], quad(action[i])
        if not math.isfinite(sum4(command)):
            w.diverged = 1
            command = (0.0, 0.0, 0.0, 0.0)
        _take_state(w, sim, tuned.dt_s)
        put(path[i, substep], vec(w.pos))
        quat, vel_w, rate_b = (
            turned(w.quat, vec(w.error, 3)),
            add(w.vel_w, vec(w.error, 6)),
            add(w.rate_b, vec(w.error, 9)),
        )
        cos, sin = heading(quat)
        thrust = quad(w.thrust)
        put(w.force_w, observe_force(tuned, vec(w.force_w), sub(vel_w, w.seen_vel_w), quat, thrust))
        put(w.torque_b, observe_torque(tuned, vec(w.torque_b), sub(rate_b, w.seen_rate_b), thrust))
        w.heading_error, yaw_rate = heading_loop(
            tuned, w.heading_error, command[3], w.seen_heading[0] * sin - w.seen_heading[1] * cos
        )
        put(w.seen_vel_w, vel_w)
        put(w.seen_rate_b, rate_b)
        put(w.seen_heading, (cos, sin))
        up_w, accel = velocity_loop(tuned, yawed(command, cos, sin), vel_w, vec(w.force_w), quat)
        angular_b = rate_loop(tuned, tilt_loop(tuned, up_w, yaw_rate, quat), rate_b, vec(w.torque_b))
        wanted = blend4(thrust, 1.0 - tuned.overdrive, mix_rotors(tuned, accel, angular_b), tuned.overdrive)
        for j in range(4):
            sim.ctrl[j] = clip(wanted[j], 0.0, tuned.max_thrust_n)
            w.thrust[j] += tuned.motor_share * (sim.ctrl[j] - w.thrust[j])
        rotor_speed = math.sqrt(sum4(sim.act) / (tuned.mass_kg * GRAVITY))
        force_b = drag(to_body(w.quat, sub(w.vel_w, w.wind_w)), vec(air), rotor_speed, vec(air, 3))
        put(sim.wrench, to_world(w.quat, force_b))


@kernel
def finish(worlds: Any, sims: Any, path: Any, tuning: Any, noise: Any) -> None:
    dt_s = tuning[0].dt_s
    keep = math.exp(-dt_s * (path.shape[1] - 1) / GUST_TIME_S)
    for i in range(len(worlds)):
        w = worlds[i]
        _take_state(w, sims[i], dt_s)
        put(path[i, -1], vec(w.pos))
        w.steps += 1
        _sense(w, noise, keep)
