"""Map folders of agile_flight, the DodgeDrone challenge: spheres to get past, some of them moving."""

import glob
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from icarus_mj.errors import InputError
from icarus_mj.scene.geoms import BARE, GEOM, PLANE, SPHERE
from icarus_mj.scene.mjcf_in import MAX_GEOMS
from icarus_mj.scene.scene import NO_KEYS, Scene
from icarus_mj.scene.text import Node, number
from icarus_mj.sheets import read_rows
from randomization.roles import look

STATIC, MOVING, PATHS, RULES = "static_obstacles.csv", "dynamic_obstacles.yaml", "csvtrajs", "evaluation_config.yaml"
REMOVED = [1000.0] * 3  # the position of an obstacle that was taken out
KEY_S = 0.02  # agile_flight plays a path's rows at this pace, whatever their times say
# The maps name no start, and some boxes leave room to fly over every obstacle. So these are this project's rules.
START_X_M, START_GRID_M, START_INSET_M, START_ROOM_M = -2.0, 0.25, 1.0, 0.6
WIDEST = np.array([[-np.inf, -10.0, 0.0], [np.inf, 10.0, 10.0]])


class Rules(NamedTuple):
    """The defaults are DodgeDrone's."""

    target: float = 60.0  # the x to pass, m
    timeout: float = 30.0  # s
    bounding_box: tuple[float, ...] = (-5.0, 65.0, -10.0, 10.0, 0.0, 10.0)  # least and most of x, y and z


class Ball(NamedTuple):
    radius: float
    path: NDArray[np.float64]  # (K, 3); one row if it is at rest


def load_agile_flight(folder: Path) -> Scene:
    """The spheres in the order of their files, static ones first, and then a ground that is only seen."""
    balls, rules, moving = _static(_within(folder, STATIC)), _rules(folder), _within(folder, MOVING)
    if moving.exists() or _within(folder, PATHS).exists():
        balls += _moving(moving, len(balls))
    elif not balls:  # as a failed export leaves it; every flight would succeed
        raise InputError(f"{folder / STATIC}: it lists no obstacle, and there is no {MOVING}")
    geoms, keys = np.zeros(len(balls) + 1, GEOM), [NO_KEYS]
    geoms["rot"], geoms["material"], geoms["visible"] = np.eye(3), BARE, True
    for g, (geom, (radius, path)) in enumerate(zip(geoms[:-1], balls, strict=True)):
        geom["kind"], geom["solid"], geom["look"] = SPHERE, True, look("ball", g)
        geom["pos"], geom["half"] = path[0], radius
        if len(path) > 1:
            geom["first_key"], geom["keys"], geom["key_s"] = sum(map(len, keys)), len(path), KEY_S
            keys.append((path - path[0]).astype(np.float32))
    geoms["kind"][-1], geoms["half"][-1], geoms["look"][-1] = PLANE, (np.inf, np.inf, 0.0), look("field")

    bounds = np.reshape(rules.bounding_box, (3, 2)).T.clip(*WIDEST)
    starts = _starts(balls, bounds, rules.target)
    if not len(starts):
        raise InputError(f"{folder}: at x = {START_X_M:g} m, no start lies inside the box and clear of obstacles")
    return Scene(
        str(folder),
        geoms,
        start=starts[0],
        starts=starts,
        goal=np.array([rules.target, *starts[0, 1:]]),
        goal_normal=np.array([1.0, 0.0, 0.0]),
        time_limit=rules.timeout,
        keys=np.concatenate(keys),
        lamps=np.zeros((0, 3)),
        bounds=bounds,
    )


def _starts(balls: list[Ball], bounds: NDArray[np.float64], target: float) -> NDArray[np.float64]:
    """From the middle outwards: places that no obstacle ever comes near, with nothing at rest on the goal ahead."""
    low, high = bounds[0, 1:] + START_INSET_M, bounds[1, 1:] - START_INSET_M
    y, z = np.meshgrid(*(np.arange(a, b + 1e-9, START_GRID_M) for a, b in zip(low, high, strict=True)))
    across = np.column_stack([y.ravel(), z.ravel()])
    free, grid = np.ones(len(across), bool), KDTree(across)
    for radius, path in balls:
        for x in (START_X_M, target) if len(path) == 1 else (START_X_M,):
            squares = (radius + START_ROOM_M) ** 2 - (path[:, 0] - x) ** 2  # of its reach within that plane
            for near in grid.query_ball_point(path[squares > 0, 1:], np.sqrt(squares[squares > 0])):
                free[near] = False
    across = across[free]
    return np.insert(across[np.linalg.norm(across - (low + high) / 2, axis=1).argsort(kind="stable")], 0, START_X_M, 1)


def _within(folder: Path, name: str) -> Path:
    """Where that is, in whatever case it is spelled, or else where it belongs."""
    exact = folder / name
    return exact if exact.exists() else min(folder.glob(glob.escape(name), case_sensitive=False), default=exact)


def _require_room(count: float, where: object) -> None:
    if count > MAX_GEOMS:
        raise InputError(f"{where}: it has {count:,.0f} obstacles; the limit is {MAX_GEOMS:,}")


def _static(file: Path) -> list[Ball]:
    balls, rows = [], _rows(file, "prefab, x, y, z, qw, qx, qy, qz, sx, sy, sz")
    _require_room(len(rows), file)
    for where, cells in rows:
        values = [number(cell, where) for cell in cells[1:]]
        if values[:3] != REMOVED:
            balls.append(Ball(_radius(values[7:], where), np.array([values[:3]])))
    return balls


def _moving(file: Path, others: int) -> list[Ball]:
    root, balls = Node.read(file), []
    (count,) = root["N"].numbers(1)
    if count < 0 or count % 1:
        raise InputError(f"{root['N'].where}: N must be a whole number of objects, not {count:g}")
    _require_room(count + others, root["N"].where)
    for n in range(1, int(count) + 1):
        entry = root[f"Object{n}"]
        track = _within(_within(file.parent, PATHS), f"{entry['csvtraj'].node.value}.csv")
        if not track.is_file():
            raise InputError(f"{entry['csvtraj'].where}: no such file as {track}")
        rows = _rows(track, "t, x, y, z, qw, qx, qy, qz", header=True)
        if not rows:
            raise InputError(f"{track}: it has no row after its header")
        path = [[number(cell, where) for cell in cells][1:4] for where, cells in rows]
        if path[0] != REMOVED:
            balls.append(Ball(_radius(entry["scale"].numbers(3), entry["scale"].where), np.array(path)))
    return balls


def _rules(folder: Path) -> Rules:
    """From the nearest of the map's folder, its level's, and the one that holds the levels."""
    places = (folder.resolve(), *folder.resolve().parents[:2])
    file = next(filter(Path.exists, (_within(place, RULES) for place in places)), None)
    if file is None:
        return Rules()
    root = Node.read(file)
    (target,), (timeout,), box = root["target"].numbers(1), root["timeout"].numbers(1), root["bounding_box"].numbers(6)
    if timeout <= 0:
        raise InputError(f"{root['timeout'].where}: timeout must be a positive number of seconds")
    if not box[0] < START_X_M < target <= box[1]:
        raise InputError(f"{root['target'].where}: bounding_box must hold x = {START_X_M:g} and a target beyond it")
    return Rules(target, timeout, tuple(box))


def _radius(scale: list[float], where: str) -> float:
    if not 0 < max(scale) <= 1.001 * min(scale):
        raise InputError(f"{where}: obstacles are spheres, so the three scales must be equal and positive")
    return scale[0] / 2


def _rows(file: Path, columns: str, header: bool = False) -> list[tuple[str, list[str]]]:
    """Each row that is not blank, after its place for messages."""
    names = columns.split(", ")
    rows = [(f"{file}, line {line}", cells) for line, cells in read_rows(file)]
    if header and rows:
        where, cells = rows.pop(0)
        titles = [cell.strip("# ").lower() for cell in cells]
        if cells[0].strip()[:1].isdigit():  # agile_flight would skip that row
            raise InputError(f"{where}: it must be a header")
        if any(title in names and titles.index(title) != names.index(title) for title in titles):
            raise InputError(f"{where}: the columns must be in the order {columns}")
    for where, cells in rows:
        if len(cells) < len(names) or "".join(cells[len(names) :]).strip():
            raise InputError(f"{where}: it has {len(cells)} columns, not the {len(names)} of {columns}")
    return [(where, cells[: len(names)]) for where, cells in rows]
