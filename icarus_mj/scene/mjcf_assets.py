"""Writing a scene's materials, meshes and height fields as MJCF assets."""

import math

import numpy as np
from numpy.typing import NDArray

from icarus_mj.scene.geoms import BARE, BOX, CAPSULE, CYLINDER, MESH, PLANE
from icarus_mj.scene.meshes import Mesh, projected
from icarus_mj.scene.mjcf_document import Document, add
from icarus_mj.scene.mjcf_materials import VARIANT
from icarus_mj.scene.mjcf_shapes import flat_normals
from icarus_mj.scene.scene import Material, Scene

MAX_MATERIALS = 1000  # that MuJoCo's classic renderer takes
LAMP_EMISSION = 6.0  # it is read back as 1, which Filament would draw grey
REPEAT_STEPS = 3  # to a doubling: geoms of nearly one size share a variant


class Assets:
    """Declares each asset once, when a geom first needs it."""

    def __init__(self, document: Document, scene: Scene) -> None:
        self._document, self._scene = document, scene
        self._layers = [self._add_layers(material) for material in scene.materials]
        self._variants: dict[tuple[int, tuple[float, float]], str] = {}
        self._shapes: dict[tuple[int, bytes], str] = {}
        if scene.materials:  # unless it is told, Filament takes colours for linear ones
            add(document.custom, "text", name="filament.material.base_color_type", data="srgb")
        for index in range(len(scene.materials)):
            self._add_material(f"material_{index}", index)

    def material(self, geom: np.void) -> str | None:
        """The name of the geom's material, or of a variant of it that MuJoCo draws as this project does the material.

        MuJoCo scales a texture by a geom's x and y alone, and Filament takes cube textures on classic materials only.
        """
        index = int(geom["material"])
        if index == BARE:
            return None
        material, name = self._scene.materials[index], f"material_{index}"
        if material.cube:
            repeat: tuple[float, float] | None = material.repeat
        elif geom["kind"] == MESH and self._scene.meshes[geom["index"]].grid is None:
            repeat = (1.0, 1.0) if material.textured else None  # the mesh's own coordinates count repeats
        else:
            crowded = len(self._layers) * 2 + len(self._variants) >= MAX_MATERIALS
            repeat = _repeats(geom, material) if material.textured and not crowded else None
        if repeat is None:
            return name
        if (index, repeat) not in self._variants:
            self._variants[index, repeat] = f"{name}{VARIANT}{len(self._variants)}"
            self._add_material(self._variants[index, repeat], index, repeat)
        return self._variants[index, repeat]

    def shape(self, geom: np.void) -> tuple[str, str, NDArray[np.floating]]:
        """Of a MESH geom: "mesh" or "hfield", the asset's name, and where that asset's origin lies in the world."""
        mesh, pos = self._scene.meshes[geom["index"]], geom["pos"]
        material = None if geom["material"] == BARE else self._scene.materials[geom["material"]]
        if mesh.grid is not None:  # MuJoCo puts the lowest point at 0
            pos = pos + geom["rot"][:, 2] * mesh.vertices[: math.prod(mesh.grid), 2].min()
        uv, laid = mesh.uv, b""
        if mesh.grid is None and uv is None and material is not None and material.textured:
            corners = (mesh.vertices @ geom["rot"].T + pos)[mesh.faces]
            uv, laid = (0.5 * projected(corners) * material.repeat).astype(np.float32), geom.tobytes()
        key, kind = (int(geom["index"]), laid), "mesh" if mesh.grid is None else "hfield"
        if key not in self._shapes:
            self._shapes[key] = name = f"{kind}_{len(self._shapes)}"
            if mesh.grid is None:
                self._add_mesh(name, mesh, uv)
            else:
                self._add_height_field(name, mesh.vertices, mesh.grid)
        return kind, self._shapes[key], pos

    def _add_layers(self, material: Material) -> dict[str, str]:
        layers = {} if material.texture is None else {"rgb": self._document.texture(material.texture)}
        if material.detail is not None:
            tilt, finish = np.split(material.detail, 2, axis=3)
            square = (((tilt - np.float32(128)) / 127) ** 2).sum(3, keepdims=True)
            out = np.rint(128 + 127 * np.sqrt(1 - square.clip(max=1))).astype(np.uint8)
            layers["normal"] = self._document.texture(np.concatenate([tilt, out], 3), "linear")
            layers["orm"] = self._document.texture(np.concatenate([np.full_like(out, 255), finish], 3), "linear")
        return layers

    def _add_material(self, name: str, index: int, repeat: tuple[float, float] | None = None) -> None:
        """With `repeat`, a variant."""
        material, layers = self._scene.materials[index], self._layers[index]
        finish = {"specular": 0.0, "roughness": material.roughness, "metallic": material.metallic}
        if repeat and material.cube:
            finish, layers = {"specular": 1 - material.roughness}, {"rgb": layers["rgb"]} if "rgb" in layers else {}
        element = add(
            self._document.asset,
            "material",
            name=name,
            rgba=np.array([*material.color, 1.0], np.float32),
            emission=material.emission if material.emission < 1 else LAMP_EMISSION,
            texrepeat=np.array(repeat or material.repeat, np.float32),
            texuniform=material.uniform and (material.cube or not repeat),
            **finish,
        )
        for role, texture in layers.items():
            add(element, "layer", role=role, texture=texture)

    def _add_mesh(self, name: str, mesh: Mesh, uv: NDArray[np.float32] | None) -> None:
        content = np.concatenate([a.ravel() for a in (mesh.vertices, mesh.faces, mesh.normals, uv) if a is not None])
        file = self._document.file(".obj", content, lambda: wavefront(mesh, uv))
        add(self._document.asset, "mesh", name=name, file=file, inertia="shell")  # it need not enclose a volume

    def _add_height_field(self, name: str, vertices: NDArray[np.float32], grid: tuple[int, int]) -> None:
        heights = vertices[: math.prod(grid), 2].reshape(grid)
        file = self._document.file(".bin", heights, lambda: np.array(grid, "<i4").tobytes() + heights.tobytes())
        size = [*vertices[:, :2].max(0), max(np.ptp(heights), 1e-6), max(heights.min() - vertices[:, 2].min(), 1e-6)]
        add(self._document.asset, "hfield", name=name, file=file, size=size)


def wavefront(mesh: Mesh, uv: NDArray[np.float32] | None) -> bytes:
    """An OBJ file, in which v runs up."""
    lines, corners = [_lines("v %.9g %.9g %.9g", mesh.vertices)], [mesh.faces]
    flipped = None if uv is None else uv * [1, -1] + [0, 1]
    normals = flat_normals(mesh) if mesh.normals is None else mesh.normals
    for line, values in (("vt %.9g %.9g", flipped), ("vn %.6g %.6g %.6g", normals)):
        if values is not None:
            rows, used = np.unique(values.reshape(-1, values.shape[2]), axis=0, return_inverse=True)
            lines.append(_lines(line, rows))
            corners.append(used.reshape(-1, 3).astype(np.int32))
    lines.append(_lines("f" + 3 * (" %d//%d" if uv is None else " %d/%d/%d"), np.dstack(corners) + 1))
    return "".join(lines).encode()


def _lines(pattern: str, rows: np.ndarray) -> str:
    return f"{pattern}\n" * len(rows) % tuple(rows.ravel().tolist())


def _repeats(geom: np.void, material: Material) -> tuple[float, float] | None:
    """Across and down a geom's largest face, at the material's scale. None if MuJoCo gets that right by itself."""
    kind, (x, y, z) = geom["kind"], geom["half"].tolist()
    if not material.uniform or kind in (PLANE, MESH) or (kind in (BOX, CYLINDER) and z < min(x, y) / 2):
        return None
    if kind == BOX:
        half = max(x, y), z
    else:  # Filament wraps it round, and from pole to pole
        radius = (x + y) / 2
        half = math.pi * radius, z if kind in (CYLINDER, CAPSULE) else math.pi * math.hypot(radius, z) / math.sqrt(8)
    counts = np.maximum(np.abs(material.repeat) * half, 1e-3)
    across, down = (2 ** (np.rint(REPEAT_STEPS * np.log2(counts)) / REPEAT_STEPS)).tolist()
    return across, down
