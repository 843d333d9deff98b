"""One world: a table of geoms, with a start and a goal."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from icarus_mj.scene.geoms import PLANE

MAX_LIGHTS = 16
MAX_DOORWAYS = 4
BOUNDS_MARGIN_M = 5.0

LIGHT = np.dtype(
    [
        ("pos", "f4", (3,)),
        ("dir", "f4", (3,)),  # the way the light travels, unit length
        ("color", "f4", (3,)),
        ("attenuation", "f4", (3,)),  # constant, linear, quadratic
        ("cos_cutoff", "f4"),  # −1 for a bulb that shines all round
        ("exponent", "f4"),  # how fast a spot fades from its axis
        ("directional", "?"),
    ],
    align=True,
)

Color = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Material:
    """As MuJoCo's, in the terms that the renderer draws."""

    color: Color
    emission: float = 0.0
    texture: NDArray[np.uint8] | None = None  # (faces, H, W, 3): one face, or a cube's six
    repeat: tuple[float, float] = (1.0, 1.0)
    uniform: bool = True


@dataclass(frozen=True, eq=False)
class Lighting:
    lights: NDArray[np.void]  # (L,) LIGHT
    ambient: Color
    headlight: Color = (0.0, 0.0, 0.0)  # shines along the camera's axis
    sky: Color = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    geoms: NDArray[np.void]  # (G,) GEOM; a loaded map keeps MuJoCo's geom ids
    start: NDArray[np.float64]  # (3,) m
    goal: NDArray[np.float64] | None  # (3,) m
    time_limit: float  # s
    goal_radius: float = 0.5  # m
    start_yaw: float = 0.0  # rad
    materials: tuple[Material, ...] = ()
    lighting: Lighting | None = None  # None: each episode draws its own
    # (D, 7): centre, normal and half width of openings that the air may blow through
    doorways: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 7)))
    route: NDArray[np.float64] | None = None  # (K, 3) waypoints of a clear route, if the generator found one

    @cached_property
    def extent(self) -> NDArray[np.float64]:
        """(2, 3) corners of the box around the start, the goal and every geom but planes."""
        geoms = self.geoms[self.geoms["kind"] != PLANE]
        reach = np.einsum("gij,gj->gi", np.abs(geoms["rot"]), geoms["half"])
        ends = [self.start, self.start if self.goal is None else self.goal]
        points = np.concatenate([geoms["pos"] - reach, geoms["pos"] + reach, ends])
        return np.array([points.min(0), points.max(0)])
