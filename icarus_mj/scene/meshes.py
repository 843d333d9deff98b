"""Triangle meshes, and the rows of the geom table that they become."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.scene.geoms import BARE, GEOM, TRIANGLE

# What shading needs of a triangle. `uv` and `normal` (in its own frame) are matrices that take its own (x, y, 1).
PATCH = np.dtype(
    [("uv", "f4", (2, 3)), ("normal", "f4", (3, 3)), ("owner", "i4"), ("metric", "?")],  # `uv` is in metres
    align=True,
)
MIN_HEIGHT_M = 1e-6  # thinner triangles are lines, which neighbours cover


@dataclass(frozen=True, eq=False)
class Mesh:
    """In its geom's frame."""

    vertices: NDArray[np.float32]  # (V, 3)
    faces: NDArray[np.int32]  # (F, 3)
    normals: NDArray[np.float32] | None = None  # (F, 3, 3) at each corner; None is flat shading
    uv: NDArray[np.float32] | None = None  # (F, 3, 2), in repeats, v running down; None projects the texture
    grid: tuple[int, int] | None = None  # the rows and columns of a `height_field`


def height_field(elevation: ArrayLike, size: ArrayLike) -> Mesh:
    """As MuJoCo's: `elevation` (along y, along x) runs from 0 to 1; `size` is half x, half y, height, base depth.

    The first vertices are the grid's, and the rest lie round its base.
    """
    (half_x, half_y, height, base), levels = np.asarray(size), np.asarray(elevation)
    rows, columns = levels.shape
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    top, index = np.dstack([x, y, height * levels]).reshape(-1, 3), np.arange(levels.size).reshape(rows, columns)
    cells = index[:-1, :-1].reshape(-1, 1, 1) + np.array([[0, 1, columns + 1], [0, columns + 1, columns]])
    rim = np.concatenate([index[0, :-1], index[:-1, -1], index[-1, :0:-1], index[:0:-1, 0]])  # anticlockwise
    foot = levels.size + np.arange(len(rim))
    vertices = np.vstack([top, top[rim] * [1, 1, 0] - [0, 0, base]])
    next_rim, next_foot = np.roll(rim, -1), np.roll(foot, -1)
    sides = np.hstack([[rim, foot, next_foot], [rim, next_foot, next_rim]]).T
    # Two triangles close the bottom: a fan's long, thin ones would slow every ray that passes over them.
    a, b, c, d = foot[np.cumsum([0, columns - 1, rows - 1, columns - 1])]
    faces = np.vstack([cells.reshape(-1, 3), sides, [[a, c, b], [a, d, c]]]).astype(np.int32)

    normals = _face_normals(vertices[faces])[:, None].repeat(3, 1)
    along_y, along_x = np.gradient(height * levels, y[:, 0], x[0])
    smooth = np.dstack([-along_x, -along_y, np.ones_like(x)]).reshape(-1, 3)
    normals[: 2 * len(cells)] = smooth[cells.reshape(-1, 3)]
    normals /= np.linalg.norm(normals, axis=2, keepdims=True).clip(1e-30)
    return Mesh(vertices.astype(np.float32), faces, normals.astype(np.float32), grid=(rows, columns))


def projected(corners: NDArray[np.floating], unit: ArrayLike = 1.0) -> NDArray[np.floating]:
    """Texture coordinates (F, 3, 2), in lengths of `unit`, as on a box: along the axis that a triangle faces most."""
    axes = np.array([[1, 2], [0, 2], [0, 1]])[np.abs(_face_normals(corners)).argmax(1)]
    return np.take_along_axis(corners / np.maximum(unit, MIN_HEIGHT_M), axes[:, None], 2) * [1, -1]


def _face_normals(corners: NDArray[np.floating]) -> NDArray[np.floating]:
    """Twice as long as their triangles' areas."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def triangles(geom: np.void, owner: int, mesh: Mesh) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """A MESH geom's triangles and their patches. Each takes its longest edge as its base."""
    rot = geom["rot"].astype(np.float64)
    corners = (mesh.vertices @ rot.T + geom["pos"])[mesh.faces]
    lengths = np.linalg.norm(np.roll(corners, -1, 1) - corners, axis=2)
    areas = np.linalg.norm(_face_normals(corners), axis=1)
    kept = np.flatnonzero(areas > MIN_HEIGHT_M * lengths.max(1))
    turn = kept[:, None], (lengths[kept].argmax(1)[:, None] + np.arange(3)) % 3
    corners, base = corners[turn], lengths[kept].max(1)
    x, rise = (corners[:, 1] - corners[:, 0]) / base[:, None], corners[:, 2] - corners[:, 0]
    apex, height = (rise * x).sum(1), areas[kept] / base
    y = (rise - apex[:, None] * x) / height[:, None]
    frame = np.stack([x, y, np.cross(x, y)], 2)

    parts = np.empty(len(kept), GEOM)
    parts[:] = geom
    parts["kind"], parts["rot"] = TRIANGLE, frame
    parts["pos"] = corners[:, 0] + (base[:, None] * x + height[:, None] * y) / 2
    parts["half"] = np.column_stack([base / 2, height / 2, apex - base / 2])

    def affine(values: NDArray[np.floating]) -> NDArray[np.floating]:
        across = (values[:, 1] - values[:, 0]) / base[:, None]
        up = (values[:, 2] - values[:, 0] - apex[:, None] * across) / height[:, None]
        return np.stack([across, up, values[:, 0] + (base[:, None] * across + height[:, None] * up) / 2], 2)

    patches, uv = np.zeros(len(kept), PATCH), None if geom["material"] == BARE else mesh.uv
    patches["owner"], patches["metric"] = owner, uv is None
    patches["uv"] = affine(projected(corners) if uv is None else uv[turn])
    if mesh.normals is None:
        patches["normal"][:, 2, 2] = 1.0
    else:
        patches["normal"] = affine(mesh.normals[turn] @ rot.T @ frame)
    return parts, patches
