"""One world: a table of geoms, with a start, and a goal or gates."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icarus_mj.scene.geoms import GEOM, MESH, PLANE
from icarus_mj.scene.meshes import PATCH, Mesh, triangles
from icarus_mj.scene.tree import ENDLESS, build_tree, join_trees

MAX_LIGHTS = 64
MAX_DOORWAYS = 4
BOUNDS_MARGIN_M = 5.0
MAX_COORDINATE_M = 10_000.0  # single precision resolves a millimetre this far out

LIGHT = np.dtype(
    [
        ("pos", "f4", (3,)),
        ("dir", "f4", (3,)),  # the way the light travels, unit length
        ("color", "f4", (3,)),  # of a white matt surface that faces it, before attenuation
        ("attenuation", "f4", (3,)),  # constant, linear, quadratic
        ("cos_cutoff", "f4"),  # −1 for a bulb that shines all round
        ("exponent", "f4"),  # how fast a spot fades from its axis
        ("radius", "f4"),  # of the bulb, which softens shadows: m, or rad if it is directional
        ("reach", "f4"),  # m at which it has faded out; 0 for no limit
        ("directional", "?"),
        ("shadow", "?"),
    ],
    align=True,
)
GATE = np.dtype(
    [
        ("pos", "f8", (3,)),  # the centre of the opening
        ("axes", "f8", (3, 3)),  # rows: the way through, the opening's left, and its up
        ("half", "f8", (2,)),  # half the opening's width and height
        ("round", "?"),  # the opening is an ellipse
    ],
    align=True,
)
MAX_GATES = 256
NO_PATCHES, NO_KEYS, NO_GATES = np.zeros(0, PATCH), np.zeros((0, 3), np.float32), np.zeros(0, GATE)

Color = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Material:
    """As MuJoCo's, in the terms that the renderer draws."""

    color: Color
    emission: float = 0.0
    texture: NDArray[np.uint8] | None = None  # (faces, H, W, 3): one face, or a cube's six
    repeat: tuple[float, float] = (1.0, 1.0)
    uniform: bool = True
    roughness: float = 0.7  # these two multiply `detail`'s
    metallic: float = 0.0
    detail: NDArray[np.uint8] | None = None  # (faces, H, W, 4): a normal's x and y, roughness, metalness

    @property
    def textured(self) -> bool:
        return self.texture is not None or self.detail is not None

    @property
    def cube(self) -> bool:
        return any(faces is not None and len(faces) > 1 for faces in (self.texture, self.detail))


@dataclass(frozen=True, eq=False)
class Lighting:
    lights: NDArray[np.void]  # (L,) LIGHT
    ambient: Color
    headlight: Color = (0.0, 0.0, 0.0)  # shines along the camera's axis
    sky: Color = (0.0, 0.0, 0.0)
    probe: NDArray[np.float32] | None = None  # (H, 2H, 3), as `Sky.radiance`: the sky that `photo` shows
    probe_lights: bool = False  # whether it also lights the scene


class Shapes(NamedTuple):
    """A scene as kernels read it."""

    parts: NDArray[np.void]  # GEOM: the geoms, and after them the triangles of their meshes
    nodes: NDArray[np.void]  # NODE
    patches: NDArray[np.void]  # PATCH
    keys: NDArray[np.float32]

    def joined(self, other: Shapes) -> Shapes:
        """With the parts of another scene, which is at rest, after its own."""
        parts = np.concatenate([self.parts, other.parts], dtype=GEOM)
        parts["index"][len(self.parts) :] += len(self.patches)
        patches = np.concatenate([self.patches, other.patches], dtype=PATCH) if len(other.patches) else self.patches
        return Shapes(parts, join_trees(self.nodes, other.nodes, len(self.parts)), patches, self.keys)


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    geoms: NDArray[np.void]  # (G,) GEOM; a loaded map keeps MuJoCo's geom ids
    start: NDArray[np.float64]  # (3,) m
    goal: NDArray[np.float64] | None  # (3,) m
    time_limit: float  # s
    goal_radius: float = 0.5  # m
    # (3,) unit. With it, the goal is the whole plane through `goal`, to be crossed this way inside `bounds`.
    goal_normal: NDArray[np.float64] | None = None
    # (G,) GATE in the order of passing, in place of a goal. A gate that is passed again has another row.
    gates: NDArray[np.void] = field(default_factory=lambda: NO_GATES)
    start_yaw: float = 0.0  # rad
    starts: NDArray[np.float64] | None = None  # (S, 3) of which each episode draws one; the goal shifts with it
    materials: tuple[Material, ...] = ()
    meshes: tuple[Mesh, ...] = ()
    keys: NDArray[np.float32] = field(default_factory=lambda: NO_KEYS)  # (K, 3) offsets of the geoms that move
    lighting: Lighting | None = None  # None: each episode draws its own
    # (L, 3) where such an episode hangs its lamps. A scene with none is lit by the sky; None is to look for a ceiling.
    lamps: NDArray[np.float64] | None = None
    # (D, 7): centre, normal and half width of openings that the air may blow through
    doorways: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 7)))
    route: NDArray[np.float64] | None = None  # (K, 3) waypoints of a clear route, if the generator found one
    bounds: NDArray[np.float64] | None = None  # (2, 3) corners of the box that a vehicle may not leave

    @cached_property
    def shapes(self) -> Shapes:
        parts, patches = self.geoms, NO_PATCHES
        if self.meshes:
            owners = np.flatnonzero((parts["kind"] == MESH) & (parts["solid"] | parts["visible"]))
            cut = [triangles(parts[g], int(g), self.meshes[parts[g]["index"]]) for g in owners]
            patches = np.concatenate([NO_PATCHES, *(patches for _, patches in cut)], dtype=PATCH)
            parts = np.concatenate([parts, *(rows for rows, _ in cut)], dtype=parts.dtype)
            parts["index"][len(self.geoms) :] = np.arange(len(patches))
        return Shapes(parts, build_tree(parts, self.keys), patches, self.keys)

    @cached_property
    def extent(self) -> NDArray[np.float64]:
        """(2, 3) corners of the box around the starts, goals, gates and every geom but planes, within `bounds`."""
        nodes = self.shapes.nodes
        ends = np.vstack([self.start, self.start if self.goal is None else self.goal, self.gates["pos"]])
        if not (self.geoms["kind"] == PLANE).any():
            nodes = nodes[:1]
        low, high = (nodes[side].swapaxes(1, 2).reshape(-1, 3) for side in ("low", "high"))
        finite = np.abs(low[:, 0]) < ENDLESS / 2
        shifts = np.zeros((1, 3)) if self.starts is None else self.starts - self.start
        points = np.concatenate([low[finite], high[finite], ends + shifts.min(0), ends + shifts.max(0)])
        box = np.array([points.min(0), points.max(0)])
        return box if self.bounds is None else box.clip(*self.bounds)
