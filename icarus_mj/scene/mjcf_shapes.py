"""The meshes and height fields of a compiled model."""

import dataclasses

import mujoco
import numpy as np
from numpy.typing import NDArray

from icarus_mj.scene.meshes import Mesh, height_field, projected
from icarus_mj.scene.scene import Material

CREASE_COS = 0.8  # MuJoCo shades a corner flat if its normal is farther than this from its face's
HFIELD = int(mujoco.mjtGeom.mjGEOM_HFIELD)


def count_triangles(model: mujoco.MjModel, g: int) -> int:
    asset = model.geom_dataid[g]
    if model.geom_type[g] == HFIELD:
        return 2 * int(model.hfield_nrow[asset]) * int(model.hfield_ncol[asset])
    return int(model.mesh_facenum[asset])


def read_mesh(model: mujoco.MjModel, g: int, material: Material | None) -> Mesh:
    """Geom `g`'s triangles, in the frame that MuJoCo has centred on them, with its material's texture laid on."""
    asset, size = model.geom_dataid[g], model.geom_size[g]
    if model.geom_type[g] == HFIELD:
        field = model.hfield(asset)
        mesh = height_field(field.data, field.size)
    else:
        mesh = _mesh(model, asset)
    if material is None or not material.textured:
        return dataclasses.replace(mesh, uv=None)
    corners, worn = mesh.vertices[mesh.faces], model.geom_matid[g]
    repeat, uniform = model.mat_texrepeat[worn], model.mat_texuniform[worn]  # a variant's, if it wears one
    if material.cube:
        uv = 0.5 + 0.5 * projected(corners, size)
    elif mesh.uv is not None:
        uv = mesh.uv * repeat * np.where(uniform & (size[:2] > 1e-6), size[:2], 1.0)
    elif mesh.grid is not None:
        uv = 0.5 + 0.5 * repeat * corners[..., :2] * [1, -1] / (1.0 if uniform else size[:2])
    else:
        uv = 0.5 + 0.5 * repeat * projected(corners, np.ones(3) if uniform else size)
    return dataclasses.replace(mesh, uv=uv.astype(np.float32))


def flat_normals(mesh: Mesh) -> NDArray[np.float32]:
    """(F, 3, 3): each face's unit normal, at each of its corners."""
    a, b, c = mesh.vertices[mesh.faces.T]
    normals = np.cross(b - a, c - a)[:, None].repeat(3, 1)
    return normals / np.linalg.norm(normals, axis=2, keepdims=True).clip(1e-30)


def _mesh(model: mujoco.MjModel, asset: int) -> Mesh:
    own = slice(model.mesh_faceadr[asset], model.mesh_faceadr[asset] + model.mesh_facenum[asset])
    vertices = model.mesh_vert[model.mesh_vertadr[asset] :][: model.mesh_vertnum[asset]].copy()
    faces, first_uv = model.mesh_face[own].copy(), model.mesh_texcoordadr[asset]
    normals = model.mesh_normal[model.mesh_normaladr[asset] + model.mesh_facenormal[own]]
    flat = flat_normals(Mesh(vertices, faces))
    normals = np.where((normals * flat).sum(2, keepdims=True) < CREASE_COS, flat, normals)
    uv = model.mesh_texcoord[first_uv + model.mesh_facetexcoord[own]] if first_uv >= 0 else None
    return Mesh(vertices, faces, normals, uv)
