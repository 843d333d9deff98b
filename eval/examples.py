"""Large maps for the benchmarks: one of textured triangles, as users bring them, and one of many geoms."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from icarus_mj.scene.geoms import BARE, BOX, CYLINDER, GEOM, MESH, PLANE, SPHERE
from icarus_mj.scene.meshes import Mesh
from icarus_mj.scene.mjcf_out import save_map
from icarus_mj.scene.scene import LIGHT, Lighting, Material, Scene
from randomization.materials.bank import material_bank
from randomization.roles import look

Grid = NDArray[np.float64]  # (rows, columns, 3) vertices
ENDS_M, GOAL_M = (-8.0, 62.0), 50.0  # along x
ROWS, WALL_COLUMNS, BED_COLUMNS = 351, 46, 21
BOULDERS, ARCHES = 24, 2
WALL_M = 11.0
ZENITH, HORIZON = np.array([0.15, 0.3, 0.75]), np.array([0.7, 0.8, 0.9])


def write_canyon(folder: Path, seed: int = 0) -> Path:
    """Writes `canyon.xml`: 100,000 triangles of overhanging walls, arches and boulders, under one sun.

    The straight line from start to goal lies within the walls, so cameras can be placed along it.
    """
    rng, x = np.random.default_rng(seed), np.linspace(*ENDS_M, ROWS)
    rock, soil = (next(t for t in material_bank("test") if t.kind == kind) for kind in ("rock", "soil"))
    materials = tuple(
        Material(color, texture=t.albedo[None], uniform=False, roughness=1.0, detail=t.detail[None])
        for t, color in ((rock, (1.0, 0.8, 0.64)), (soil, (1.0, 0.95, 0.85)))
    )
    grids = [_bed(rng, x), _wall(rng, x, 1), _wall(rng, x, -1)[::-1], _arch(rng), _boulder(rng)]
    meshes = tuple(_mesh(grid, repeat_m) for grid, repeat_m in zip(grids, (2.5, 4.0, 4.0, 3.0, 2.0), strict=True))

    geoms = np.zeros(3 + ARCHES + BOULDERS, GEOM)
    geoms["kind"], geoms["rot"], geoms["solid"], geoms["visible"] = MESH, np.eye(3), True, True
    geoms["index"], geoms["material"][0] = np.repeat(range(5), [1, 1, 1, ARCHES, BOULDERS]), 1
    arches, boulders = np.split(geoms[3:], [ARCHES])
    arches["pos"][:, 0] = np.linspace(0, GOAL_M, ARCHES + 2)[1:-1]
    boulders["pos"] = rng.uniform([3, -3.5, -0.2], [ENDS_M[1], 3.5, 0.3], (BOULDERS, 3))
    boulders["rot"] = Rotation.random(BOULDERS, rng).as_matrix()

    sun = np.zeros(1, LIGHT)
    sun["dir"], sun["color"], sun["radius"] = np.array([2, -3, -6]) / 7, (0.9, 0.85, 0.75), 0.01
    sun["pos"], sun["directional"], sun["shadow"] = -30 * sun["dir"], True, True
    sky = np.linspace(ZENITH, 2 * HORIZON - ZENITH, 32, dtype=np.float32)[:, None].repeat(64, 1).clip(max=HORIZON)
    # With a headlight the file has classic lights alone, which every renderer of MJCF takes.
    lighting = Lighting(sun, ambient=(0.3, 0.31, 0.35), headlight=(0.1, 0.1, 0.1), probe=sky)
    start, goal, path = np.array([0.0, 0.0, 2.0]), np.array([GOAL_M, 0.0, 2.0]), folder / "canyon.xml"
    save_map(Scene("canyon", geoms, start, goal, 30.0, materials=materials, meshes=meshes, lighting=lighting), path)
    return path


def yard(count: int) -> Scene:
    """Pillars, crates and balls under the sky, one to every 9 m² of a square, with a 20 m flight at its middle."""
    rng, geoms = np.random.default_rng(0), np.zeros(count + 1, GEOM)
    geoms["rot"], geoms["material"], geoms["solid"], geoms["visible"] = np.eye(3), BARE, True, True
    ground, things = geoms[:1], geoms[1:]
    ground["kind"], ground["half"], ground["look"] = PLANE, (np.inf, np.inf, 0), look("field")
    shapes = ((CYLINDER, "pillar", (0.15, 0.15, 2.0)), (BOX, "crate", (0.5, 0.4, 0.6)), (SPHERE, "ball", (0.4,) * 3))
    for k, (kind, role, half) in enumerate(shapes):
        things["kind"][k::3], things["look"][k::3], things["half"][k::3] = kind, look(role), half
    things["pos"] = np.column_stack([1.5 * count**0.5 * rng.uniform(-1, 1, (count, 2)), things["half"][:, 2]])
    return Scene("yard", geoms, np.array([-10.0, 0, 1.5]), np.array([10.0, 0, 1.5]), 15.0, lamps=np.zeros((0, 3)))


def _relief(rng: np.random.Generator, shape: tuple[int, ...], *cells: float | tuple[float, float]) -> Grid:
    """Periodic noise of about unit height, with features of each size, every one half as strong as the last."""
    layers = [gaussian_filter(rng.normal(size=shape), size, mode="wrap") for size in cells]
    return np.sum([layer / layer.std() / 2 ** (k + 1) for k, layer in enumerate(layers)], 0)


def _bed(rng: np.random.Generator, x: NDArray[np.float64]) -> Grid:
    along, across = np.meshgrid(x, np.linspace(-8, 8, BED_COLUMNS), indexing="ij")
    return np.dstack([along, across, 0.25 * _relief(rng, along.shape, (10, 2), (3, 1)) + 0.012 * across**2])


def _wall(rng: np.random.Generator, x: NDArray[np.float64], side: int) -> Grid:
    """It winds, has ledges along its strata, and closes in at both ends."""
    along, up = np.meshgrid(x, np.linspace(-0.5, WALL_M, WALL_COLUMNS), indexing="ij")
    rough = _relief(rng, along.shape, (14, 7), (4, 5), (10, 0.7), 1.0)
    out = (4.6 + 0.1 * up + side * 1.2 * np.sin(along / 6) + 1.3 * rough).clip(1.5)
    closing = np.sqrt((np.minimum(along - ENDS_M[0], ENDS_M[1] - along) / 5).clip(0, 1))
    return np.dstack([along, side * out * closing, up * (1 + 0.15 * _relief(rng, (len(x), 1), 12, 3))])


def _arch(rng: np.random.Generator) -> Grid:
    span, turn = np.meshgrid(np.linspace(0, np.pi, 65), np.linspace(0, 2 * np.pi, 25), indexing="ij")
    thick = 0.8 + 0.7 * np.cos(span) ** 2 + 0.3 * _relief(rng, (65, 24), 3, 1)[:, np.arange(25) % 24]
    out = thick * np.cos(turn)
    return np.dstack([1.3 * thick * np.sin(turn), (6.5 + out) * np.cos(span), (6.0 + out) * np.sin(span) - 0.5])


def _boulder(rng: np.random.Generator) -> Grid:
    """A ball with chips taken off."""
    polar, turn = np.meshgrid(np.linspace(0.01, np.pi - 0.01, 16), np.linspace(0, 2 * np.pi, 25), indexing="ij")
    rays = np.dstack([np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), np.cos(polar)])
    cuts = Rotation.random(18, rng).apply([1, 0, 0]) / rng.uniform(0.6, 0.9, (18, 1))
    return rays / (rays @ cuts.T).max(2, keepdims=True).clip(1.0) * [1.0, 0.8, 0.65]


def _mesh(grid: Grid, repeat_m: float) -> Mesh:
    """Smooth, and facing the way of a row's step crossed with a column's."""
    rows, columns, _ = grid.shape
    cells = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    faces = (cells + np.array([[0, columns, columns + 1], [0, columns + 1, 1]])).reshape(-1, 3)
    normals = np.cross(*np.gradient(grid, axis=(0, 1)))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True).clip(1e-12)
    steps = [np.linalg.norm(np.diff(grid, axis=axis), axis=2).mean() for axis in (0, 1)]
    uv = np.indices((rows, columns)).reshape(2, -1).T * steps * [1, -1] / repeat_m
    vertices, *others = (a.reshape(rows * columns, -1).astype(np.float32) for a in (grid, normals, uv))
    return Mesh(vertices, faces.astype(np.int32), *(each[faces] for each in others))
