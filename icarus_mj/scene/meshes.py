"""Triangle meshes, and the rows of the geom table that they become."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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
    uv: NDArray[np.float32] | None = None  # (F, 3, 2), v running down the image; None projects the texture


def triangles(geom: np.void, owner: int, mesh: Mesh) -> tuple[NDArray[np.void], NDArray[np.void]]:
    """A MESH geom's triangles and their patches. Each takes its longest edge as its base."""
    rot = geom["rot"].astype(np.float64)
    corners = (mesh.vertices @ rot.T + geom["pos"])[mesh.faces]
    lengths = np.linalg.norm(np.roll(corners, -1, 1) - corners, axis=2)
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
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

    patches = np.zeros(len(kept), PATCH)
    patches["owner"], patches["metric"] = owner, mesh.uv is None or geom["material"] == BARE
    if mesh.uv is None or geom["material"] == BARE:  # as a box's would be: along the axis that it faces most
        facing = np.abs(frame[:, :, 2]).argmax(1)
        axes = np.array([[1, 2], [0, 2], [0, 1]])[facing]
        patches["uv"] = affine(np.take_along_axis(corners, axes[:, None], 2) * [1, -1])
    else:
        patches["uv"] = affine(mesh.uv[turn])
    if mesh.normals is None:
        patches["normal"][:, 2, 2] = 1.0
    else:
        patches["normal"] = affine(mesh.normals[turn] @ rot.T @ frame)
    return parts, patches
