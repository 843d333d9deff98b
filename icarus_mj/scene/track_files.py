"""The race track files of agile_flight, TOGT-Planner and lsy_drone_racing."""

import math
import re
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from icarus_mj.errors import InputError, require_file
from icarus_mj.scene.course import Gate, Vector, build_course, in_flying_order, legs
from icarus_mj.scene.mjcf_gates import MIN_HALF_M
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.text import Node, number, read_text

TRACK_SUFFIXES, MAX_BYTES = (".yaml", ".yml", ".toml"), 1 << 20
# Rows: the way through, left and up, in the frame in which each format poses a gate.
AGILE_AXES = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
TOGT_AXES = np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]])
AGILE_HALF_M, AGILE_FRAME_M = 0.75, 0.4  # agile_flight states no size, so these are this project's
LEAST_FRAME_M = 0.05  # around a TOGT gate that has no margin
LSY_HALF_M, LSY_FRAME_M, LSY_POLE_M = 0.2, 0.16, 0.015  # from the comments in its level files
LSY_DEPTH_M = 0.02
_SIGNS = re.compile(r"^[\ufeff\ufffd]*(gates|orders) *:|^[^#\n]*\[env\.track\b", re.MULTILINE)


def is_track(file: Path) -> bool:
    """Tells tracks from the other settings files that a folder may hold."""
    if file.suffix.lower() not in TRACK_SUFFIXES or not file.is_file():
        return False
    with file.open(encoding="utf-8", errors="replace") as text:
        return bool(_SIGNS.search(text.read(MAX_BYTES).replace("\0", "")))  # UTF-16 is refused, not skipped


def load_track(file: Path) -> Scene:
    require_file(file, MAX_BYTES, "a track file")
    if file.suffix.lower() == ".toml":
        return _lsy(file)
    root = Node.read(file)
    if "orders" in root.names:
        return _togt(root)
    if "gates" in root.names:
        return _agile_flight(root)
    raise InputError(f"{file}: not a track, since it has neither TOGT's `orders` nor agile_flight's `gates`")


def _agile_flight(root: Node) -> Scene:
    listed, start, gates = root["gates"], np.array(root["start_pos"].numbers(3)), []
    count = listed["N"].numbers(1)[0] if "N" in listed.names else len(listed.names)
    if count < 1 or count % 1:
        raise InputError(f"{listed.where}: gates must hold Gate1 to GateN, for a whole N of at least 1")
    for entry in (listed[f"Gate{k + 1}"] for k in range(int(count))):
        axes = _quaternion(entry["rotation"]).apply(AGILE_AXES)
        gates.append(Gate(np.array(entry["position"].numbers(3)), axes, (AGILE_HALF_M,) * 2, AGILE_FRAME_M))
    end = root["goal_pos"].numbers(3) if "goal_pos" in root.names else gates[-1].pos
    ways = legs(start, [gate.pos for gate in gates], end)
    if sum((way @ gate.axes[0]).sum() for gate, way in zip(gates, ways, strict=True)) < 0:  # it is flown along +y
        gates = [gate.reversed() for gate in gates]
    gates = in_flying_order(start, gates, end)
    if len(gates) > 1 and math.dist(end, gates[0].pos) < AGILE_HALF_M:  # a lap, which ends where it began
        gates.append(gates[0])
    x, y, _ = gates[0].pos - start
    return build_course(str(root.file), start, math.atan2(y, x), gates)


def _togt(root: Node) -> Scene:
    first, entries = root["initState"], [root[name.word] for name in root["orders"].items]
    if not entries:
        raise InputError(f"{root['orders'].where}: orders names no gate")
    start, places = np.array(first["pos"].numbers(3)), np.array([entry["position"].numbers(3) for entry in entries])
    end = root["endState"]["pos"].numbers(3) if "endState" in root.names else places[-1]
    gates = list(map(_togt_gate, entries, places, legs(start, places, end), strict=True))
    x, y, _ = _quaternion(first["rot"]).apply([1, 0, 0]) if "rot" in first.names else places[0] - start
    return build_course(str(root.file), start, math.atan2(y, x), in_flying_order(start, gates, end))


def _togt_gate(entry: Node, pos: Vector, way: Vector) -> Gate:
    def size(key: str, margin: str) -> tuple[float, float]:
        (whole,), (less,) = entry[key].numbers(1), entry[margin].numbers(1) if margin in entry.names else (0.0,)
        if less < 0 or whole - less < 2 * MIN_HALF_M:
            raise InputError(f"{entry[key].where}: {key} less {margin} must be from {2 * MIN_HALF_M} m to {key}")
        return whole - less, less

    kind = entry["type"].word
    if kind == "SingleBall":  # the disc across the way through it, so that whatever passes has met the ball
        x, y, z = way.sum(0) if np.linalg.norm(way.sum(0)) > 0.1 else way[0]
        turn = Rotation.from_euler("xyz", [0, -math.atan2(z, math.hypot(x, y)), math.atan2(y, x)])
        rest, margin = size("radius", "margin")  # of which half comes off the radius
        return Gate(pos, turn.as_matrix().T, (rest + margin / 2,) * 2, 0.0)
    if kind != "RectanglePrisma":
        raise InputError(f"{entry['type'].where}: gates are RectanglePrisma or SingleBall, not {kind[:40]!r}")
    if "length" in entry.names and entry["length"].numbers(1) != [0]:
        raise InputError(f"{entry['length'].where}: length must be 0, since tunnels are not supported")
    (width, beside), (height, above) = size("width", "marginW"), size("height", "marginH")
    axes = Rotation.from_euler("xyz", entry["rpy"].numbers(3), degrees=True).apply(TOGT_AXES)
    return Gate(pos, axes, (width / 2, height / 2), max(min(beside, above) / 2, LEAST_FRAME_M))


def _quaternion(node: Node) -> Rotation:
    if math.hypot(*(wxyz := node.numbers(4))) < 1e-6:
        raise InputError(f"{node.where}: a quaternion must not be zero")
    return Rotation.from_quat(wxyz, scalar_first=True)


def _lsy(file: Path) -> Scene:
    try:
        track = _at(_at(tomllib.loads(read_text(file)), "env"), "track")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file}: it is not TOML: {error}") from None

    def triple(table: Any, key: str, where: str, default: ArrayLike | None = None) -> Vector:
        values, where = default if _at(table, key) is None else table[key], f"{file}: env.track.{where}.{key}"
        if not (isinstance(values, list) and len(values) == 3):
            raise InputError(f"{where} must be a list of 3 numbers")
        return np.array([number(value, where) for value in values])

    def poses(key: str, least: int) -> list[tuple[Vector, Rotation]]:
        if not isinstance(rows := _at(track, key) or [], list) or len(rows) < least:
            raise InputError(f"{file}: it needs a [[env.track.{key}]] for each of its {key}")
        return [
            (
                triple(row, "pos", f"{key}[{k}]"),
                Rotation.from_euler("xyz", triple(row, "rpy", f"{key}[{k}]", [0, 0, 0])),
            )
            for k, row in enumerate(rows)
        ]

    gates = [
        Gate(pos, turn.as_matrix().T, (LSY_HALF_M,) * 2, LSY_FRAME_M, LSY_DEPTH_M, on_post=True)
        for pos, turn in poses("gates", 1)
    ]
    if track.get("randomize"):
        raise InputError(
            f"{file}: with env.track.randomize it holds no one track; set it to false, and place the gates"
        )
    order = track.get("gate_order", list(range(1, len(gates) + 1)))
    if not (isinstance(order, list) and order and all(type(k) is int and 1 <= abs(k) <= len(gates) for k in order)):
        raise InputError(f"{file}: env.track.gate_order must list gates by their numbers, from 1 to {len(gates)}")
    (start, turn), poles, bounds = poses("drones", 1)[0], [(top, LSY_POLE_M) for top, _ in poses("obstacles", 0)], None
    if any(top[2] <= 0 for top, _ in poles):
        raise InputError(f"{file}: the pos of each of env.track.obstacles is its top, which must be above the floor")
    if (limits := track.get("safety_limits")) is not None:
        bounds = np.array([triple(limits, f"pos_limit_{side}", "safety_limits") for side in ("low", "high")])
        if (bounds[0] >= bounds[1]).any():
            raise InputError(f"{file}: env.track.safety_limits.pos_limit_low must be below pos_limit_high")
    x, y, _ = turn.apply([1, 0, 0])
    passes = [gates[k - 1] if k > 0 else gates[-k - 1].reversed() for k in order]
    return build_course(str(file), start, math.atan2(y, x), passes, gates, poles, bounds)


def _at(table: Any, key: str) -> Any:
    return table.get(key) if isinstance(table, dict) else None
