"""One world's record, and what happens to it around each of MuJoCo's steps."""

import math
from typing import Any

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.physics.air import MAX_DRAUGHTS, cell_speed, draught, open_wind, wind_direction
from icarus_mj.physics.config import GROUPS
from icarus_mj.scalars import Vec, dot, mixed, plus, scaled
from icarus_mj.vehicle.algebra import Quad, Record, Row, blend4, dot4, quad, unit4, vec
from icarus_mj.vehicle.autopilot import Memory
from icarus_mj.vehicle.sensors import ERRORS, POS, accelerometer, estimated_motion, next_drift, noise_deviation, ou_step
from randomization.grammar import record_of
from randomization.streams import mix, normal_at

# Beyond these the simulation has diverged. MuJoCo's own check, which writes a log file, is never reached.
MAX_DISTANCE_M, MAX_SPEED_M_S, MAX_RATE_RAD_S = 1e6, 200.0, 500.0
# An episode's streams, beside those of its draws.
NOISE, GUSTS, CELLS, DOORWAYS = range(4)


def _floats(**shapes: int | tuple[int, ...]) -> list[tuple[str, type, int | tuple[int, ...]]]:
    return [(name, np.float64, shape) for name, shape in shapes.items()]


_FIELDS = np.dtype(
    [
        *_floats(pos=3, quat=4, vel_w=3, rate_b=3, estimate=13, imu=6, wind_w=3, mass_ratio=()),
        ("key", np.uint64),
        ("steps", np.int64),
        ("diverged", np.int64),
        ("benchmark", np.int64),  # whether the wind is the benchmark's, and so not drawn again
        *_floats(camera_pos=3, camera_quat=4, accel_w=3),
        *_floats(thrust=4, rise=4, fall=4, battery_used=()),
        ("memory", _floats(force_w=3, torque_b=3, thrust=4, vel_w=3, rate_b=3, yaw=3)),
        *_floats(drift=ERRORS, error=ERRORS, wind_direction=3, gust=3, doorways=(MAX_DRAUGHTS, 7)),
        *((name, record_of(group)) for name, group in GROUPS.items()),
    ],
    align=True,
)
_LAYOUT: Any = _FIELDS.fields  # each field's type and offset


def columns(first: str, last: str | None = None) -> slice:
    """Where a field, or a run of fields, lies when a world is seen as a row of 8-byte numbers."""
    kind, offset = _LAYOUT[last or first]
    return slice(_LAYOUT[first][1] // 8, (offset + kind.itemsize) // 8)


DRAWS = columns("dynamics", "sensors")
FIRST_WIND, AFTER_WIND = columns("wind").start - DRAWS.start, columns("wind").stop - DRAWS.start
# `draws` is the three groups' memory once more, as one number for each of their rules.
WORLD = np.dtype(_LAYOUT | {"draws": ((np.float64, DRAWS.stop - DRAWS.start), 8 * DRAWS.start)}, align=True)


@scalar
def put(row: Row, values: Row, start: int = 0) -> None:
    for i in range(len(values)):
        row[start + i] = values[i]


@scalar
def remember(w: Record, memory: Memory) -> None:
    put(w.memory.force_w, memory.force_w)
    put(w.memory.torque_b, memory.torque_b)
    put(w.memory.thrust, memory.thrust)
    put(w.memory.vel_w, memory.vel_w)
    put(w.memory.rate_b, memory.rate_b)
    put(w.memory.yaw, memory.yaw)


@scalar
def accept_state(w: Record, pos: Vec, quat: Quad, vel_w: Vec, rate_b: Vec) -> None:
    """Takes a new state if it is sane. If not, the world rests at its last pose until it is reset."""
    bounded = dot(pos, pos) < MAX_DISTANCE_M**2 and dot(vel_w, vel_w) < MAX_SPEED_M_S**2
    if w.diverged or not (bounded and dot(rate_b, rate_b) < MAX_RATE_RAD_S**2 and abs(quat[0]) < 2.0):
        w.diverged = 1
        put(w.vel_w, (0.0, 0.0, 0.0))
        put(w.rate_b, (0.0, 0.0, 0.0))
    else:
        put(w.pos, pos)
        put(w.quat, quat)
        put(w.vel_w, vel_w)
        put(w.rate_b, rate_b)


@scalar
def wind_at_point(w: Record, point: Row) -> Vec:
    wind = w.wind
    total = open_wind(wind, w.wind_direction, w.gust)
    if wind.cell_speed > 0.0:
        total = plus(total, scaled(w.wind_direction, cell_speed(wind, mix(w.key, CELLS), point)))
    for j in range(MAX_DRAUGHTS):
        if w.doorways[j, 6] > 0.0:
            total = plus(total, draught(wind, w.doorways[j], point))
    return total


@scalar
def blow(w: Record, dt_s: float) -> None:
    """Moves the gusts on by a control step. At step 0 they start from their steady distribution."""
    keep, kick = ou_step(dt_s, w.wind.gust_time) if w.steps else (0.0, 1.0)
    key = mix(mix(w.key, GUSTS), w.steps)
    for j in range(3):
        w.gust[j] = keep * w.gust[j] + kick * normal_at(key, j)
    put(w.wind_direction, wind_direction(w.wind))
    put(w.wind_w, wind_at_point(w, w.pos))


@scalar
def sense(w: Record, dt_s: float) -> None:
    """Moves the errors on by a control step, and takes the estimate and the IMU's reading."""
    sensors = w.sensors
    keep, kick = ou_step(dt_s, sensors.bias_time) if w.steps else (0.0, 1.0)
    walk = math.sqrt(dt_s) if w.steps else 0.0
    key = mix(mix(w.key, NOISE), w.steps)
    for j in range(ERRORS):
        w.drift[j] = next_drift(sensors, j, w.drift[j], normal_at(key, 2 * j), walk, keep, kick)
        w.error[j] = w.drift[j] + noise_deviation(sensors, j) * normal_at(key, 2 * j + 1)
    quat, vel_w, rate_b = estimated_motion(w.error, quad(w.quat), vec(w.vel_w), vec(w.rate_b))
    put(w.estimate, plus(w.pos, vec(w.error, POS)) + quat + vel_w + rate_b)
    put(w.imu, accelerometer(w.error, quad(w.quat), vec(w.accel_w)) + rate_b)


@scalar
def delayed_command(commands: Row, tick: float, substeps: int) -> Quad:
    """The mean command over the physics step from `tick`, out of a ring (H, 4) of control steps."""
    whole = int(math.floor(tick))  # noqa: RUF046  (on CUDA it is a float)
    early, late = (commands[whole // substeps % len(commands)], commands[(whole + 1) // substeps % len(commands)])
    return blend4(early, 1.0 - (tick - whole), late, tick - whole)


@scalar
def place_camera(w: Record, poses: Row, tick: float) -> None:
    """At the body's pose at `tick`, out of a ring (P, 7) of physics steps."""
    tick = max(tick, 0.0)
    whole = int(math.floor(tick))  # noqa: RUF046  (on CUDA it is a float)
    early, late, share = poses[whole % len(poses)], poses[(whole + (tick > whole)) % len(poses)], tick - whole
    put(w.camera_pos, mixed(early, late, share))
    same_side = math.copysign(1.0, dot4(quad(early, 3), quad(late, 3)))
    put(w.camera_quat, unit4(blend4(quad(early, 3), 1.0 - share, quad(late, 3), share * same_side)))
