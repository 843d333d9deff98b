"""What is measured of one flight."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from icarus_mj.flights import Flight
from icarus_mj.scene.scene import Scene
from icarus_mj.tasks.endings import Outcome
from icarus_mj.tasks.speed import distance_m, legs, speed_m_s
from icarus_mj.vehicle.aerodynamics import AIR_DENSITY

RECORDED = ("pose", "thrust")
COMMON = (
    *("time_s", "path_m", "min_clearance_m", "distance_m", "speed_m_s", "path_efficiency", "jerk_m_s3", "energy_j"),
    *("progress", "end_x", "end_y", "end_z"),
)
RACING = ("gates", "gates_passed", "lap_s", "gate_speed_m_s", "crossing_deg", "failed_turn_deg")
JERK_STEP_S = 0.1  # a whole number of steps at 20 Hz and at 50 Hz, so that the two compare
SAME_GATE_M, STEEP_LEG_M = 0.01, 0.3
Array = NDArray[np.float64]


def measure(flight: Flight, scene: Scene, task: str, propeller_radius_m: float) -> dict[str, Any]:
    """COMMON; and on a track RACING, with a list of "laps". What does not apply to the flight is left out."""
    times_s, points = flight.track["pose"][:, 0], flight.track["pose"][:, 1:4]
    success = flight.outcome == Outcome.success
    power_w = (flight.track["thrust"][1:].clip(min=0) ** 1.5).sum(1) / math.sqrt(2 * AIR_DENSITY * math.pi)
    found: dict[str, Any] = {
        "time_s": flight.time_s,
        "path_m": flight.path_m,
        "distance_m": distance_m(scene, task),
        "min_clearance_m": flight.min_clearance_m,
        "energy_j": power_w @ np.diff(times_s) / propeller_radius_m,  # by momentum theory
        **dict(zip(("end_x", "end_y", "end_z"), points[-1], strict=True)),
    }
    samples_s = JERK_STEP_S * np.arange(int(flight.time_s / JERK_STEP_S + 1e-6) + 1)
    if len(samples_s) > 3:
        jerk = np.diff([np.interp(samples_s, times_s, axis) for axis in points.T], 3) / JERK_STEP_S**3
        found["jerk_m_s3"] = math.sqrt(np.square(jerk).sum(0).mean())
    if task == "race":
        found |= _race(flight, scene)
        shortest_m = found["distance_m"]
    else:
        way, gone = scene.goal - scene.start, points[-1] - points[0]  # type: ignore[operator]
        found["progress"] = 1.0 if success else np.clip(gone @ way / (way @ way), 0, 1)
        shortest_m = np.linalg.norm(gone)  # it stops at the goal's edge
    if success:
        found |= {"speed_m_s": speed_m_s(scene, task, flight.time_s), "path_efficiency": shortest_m / flight.path_m}
    return found


def _race(flight: Flight, scene: Scene) -> dict[str, Any]:
    passes = flight.counted_passes
    passed, gates, lines = len(passes), len(scene.gates), lap_lines(scene)
    found: dict[str, Any] = {"gates": gates, "gates_passed": passed, "progress": passed / gates}
    found["laps"] = np.diff(passes[lines[lines < passed], 0]).tolist()
    if passed:
        found["gate_speed_m_s"], found["crossing_deg"] = passes[:, 1:].mean(0)
    if flight.outcome == Outcome.success:
        found["lap_s"] = np.mean(found["laps"]) if found["laps"] else passes[-1, 0]
    else:
        found["failed_turn_deg"] = turns_deg(scene)[min(passed, gates - 1)]
    return found


def lap_lines(scene: Scene) -> NDArray[np.int64]:
    """Which of a track's passes go through its first gate, the same way."""
    gates = scene.gates
    there = np.linalg.norm(gates["pos"] - gates["pos"][:1], axis=1) < SAME_GATE_M
    return np.flatnonzero(there & ((gates["axes"][:, 0] * gates["axes"][:1, 0]).sum(1) > 0))


def turns_deg(scene: Scene) -> Array:
    """For each gate, how far the leg to it turns from the leg before, seen from above.

    Before the first leg is the start's heading. A leg that goes straight up or down takes its gate's.
    """
    ways = legs(scene, "race")[:, :2]
    ways = np.where(np.linalg.norm(ways, axis=1, keepdims=True) < STEEP_LEG_M, scene.gates["axes"][:, 0, :2], ways)
    turns = np.diff(np.arctan2(ways[:, 1], ways[:, 0]), prepend=scene.start_yaw)
    return np.abs((np.degrees(turns) + 180) % 360 - 180)
