"""What generators build with: random draws, and geoms placed in a frame that can be moved about.

A `site` is a SITE record and the table of geoms that is being filled. Lengths are floats and looks come from
`role`, since Numba would compile a helper again for each Python integer that it is called with.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from icarus_mj.jit import stage
from icarus_mj.scalars import Array, Vec
from icarus_mj.scene.config import MAX_MOVERS
from icarus_mj.scene.geoms import BARE, BOX, CYLINDER, ELLIPSOID, PLANE, SPHERE
from icarus_mj.scene.scene import MAX_DOORWAYS, MAX_LIGHTS
from randomization.roles import VARIANTS, look
from randomization.streams import uniform_at

Site = tuple[Array, Array]
MAX_LEGS, MAX_LAMPS = 16, MAX_LIGHTS - 1  # the sun is a light too
RUN_OFF_M = 3.0  # from the start and the goal to the bounds behind them
QUARTER = math.pi / 2
SITE = np.dtype(
    [
        ("world", "u8"),  # the key for what all attempts at a world share, lest the easier choices win
        ("key", "u8"),  # of this attempt
        ("drawn", "i8"),
        ("count", "i8"),  # of geoms, which may be more than the table holds
        ("frame", "f8", (4,)),  # x, y, z and yaw
        ("ends", "f8", (2, 3)),  # start and goal
        ("start_yaw", "f8"),
        ("bounds", "f8", (2, 3)),  # zero for a world that its walls enclose
        ("lamps", "f8", (MAX_LAMPS, 3)),
        ("lamp_count", "i8"),  # −1 to have them hung as in a bare map
        ("doorways", "f8", (MAX_DOORWAYS, 7)),
        ("doorway_count", "i8"),
        # Where the route is sought: see `find_route`.
        ("spine", "f8", (MAX_LEGS + 1, 4)),
        ("legs", "i8"),
        ("lane", "f8", (3,)),  # half width, bottom and top
        ("steps", "f8", (3,)),  # of the search's grid: along, across and up
        ("obstacles", "i8"),  # the geoms after so many lie outside the lane
    ],
    align=True,
)
_BOX, _CYLINDER, _ELLIPSOID, _PLANE, _SPHERE = np.array([BOX, CYLINDER, ELLIPSOID, PLANE, SPHERE])


def setting(least: float, most: float) -> Any:
    """A field of a level, whose value its YAML file gives. A list is a pair: the least and the most."""
    return field(metadata={"min": least, "max": most})


@dataclass
class Settings:
    def check(self) -> None:
        for name, pair in vars(self).items():
            if isinstance(pair, list) and not (len(pair) == 2 and all(map(np.isscalar, pair)) and pair[0] <= pair[1]):
                raise ValueError(f"{name} must be [least, most], not {pair}")

    def record(self) -> np.ndarray:
        """(1,) as kernels read it."""
        values = {key: np.array(value) for key, value in self.numbers().items()}
        fields = [(key, value.dtype, value.shape) for key, value in values.items()]
        return np.array([tuple(values.values())], np.dtype(fields, align=True))

    def numbers(self) -> dict[str, Any]:
        return vars(self)


@dataclass
class Level(Settings):
    length_m: float = setting(10, 200)  # from start to goal
    time_limit_s: float = setting(1, 3600)
    route_clearance_m: float = setting(0.05, 5)  # from the route's centre line to any surface
    blocked: bool = setting(False, True)  # whether the straight line from start to goal must meet something
    movers: int = setting(0, MAX_MOVERS)
    mover_radius_m: list[float] = setting(0.05, 5)
    mover_speed_m_s: list[float] = setting(0.01, 30)


def role(name: str) -> Any:
    """The look of a role's first variant."""
    return np.int64(look(name))


@stage
def draw(site: Site, low: float, high: float) -> float:
    site[0].drawn += 1
    return low + (high - low) * uniform_at(site[0].key, site[0].drawn)


@stage
def between(site: Site, pair: Array) -> float:
    return draw(site, pair[0], pair[1])


@stage
def spread(site: Site, reach: float) -> float:
    return draw(site, -reach, reach)


@stage
def chance(site: Site, share: float) -> bool:
    return draw(site, 0.0, 1.0) < share


@stage
def any_variant(site: Site, first: int) -> int:
    return first + int(draw(site, 0.0, float(VARIANTS)))


@stage
def open_lane(site: Site, length: float, side: float, top: float, steps: Vec, heights: tuple[float, float]) -> None:
    """Bounds a straight world, and draws its start and goal in the middle half of its width."""
    state = site[0]
    state.legs, state.lane[0], state.lane[2] = 1, side, top
    state.steps[0], state.steps[1], state.steps[2] = steps
    for k in range(2):
        sign, end, corner = 2 * k - 1, state.ends[k], state.bounds[k]
        state.spine[k, 0], state.spine[k, 3] = k * length, 1.0
        end[0], end[1], end[2] = k * length, spread(site, side / 2), draw(site, heights[0], heights[1])
        corner[0], corner[1], corner[2] = k * length + sign * RUN_OFF_M, sign * side, top if k else -0.2


@stage
def near_an_end(site: Site, x: float, y: float, reach: float) -> bool:
    start, goal = site[0].ends[0], site[0].ends[1]
    return min(math.hypot(x - start[0], y - start[1]), math.hypot(x - goal[0], y - goal[1])) < reach


@stage
def stand(site: Site, pos: Vec, yaw: float) -> None:
    """Moves the frame in which geoms and lamps are placed."""
    frame = site[0].frame
    frame[0], frame[1], frame[2], frame[3] = pos[0], pos[1], pos[2], yaw


@stage
def in_world(site: Site, pos: Vec) -> Vec:
    frame = site[0].frame
    cos, sin = math.cos(frame[3]), math.sin(frame[3])
    return frame[0] + cos * pos[0] - sin * pos[1], frame[1] + sin * pos[0] + cos * pos[1], frame[2] + pos[2]


@stage
def box(site: Site, look: int, pos: Vec, half: Vec, yaw: float) -> None:
    _add(site, _BOX, look, pos, half, yaw, 0.0)


@stage
def panel(site: Site, look: int, pos: Vec, half: Vec, yaw: float) -> None:
    """An upright box of half length, height and thickness. MuJoCo projects a texture along its own z, the last."""
    _add(site, _BOX, look, pos, half, yaw, QUARTER)


@stage
def bar(site: Site, look: int, pos: Vec, half: Vec, roll: float) -> None:
    """A box that is turned about the frame's x."""
    _add(site, _BOX, look, pos, half, 0.0, roll)


@stage
def plane(site: Site, look: int, reach: float) -> None:
    """Level, and seen as far as `reach` from the frame's origin."""
    _add(site, _PLANE, look, (0.0, 0.0, 0.0), (reach, reach, 0.0), 0.0, 0.0)


@stage
def blob(site: Site, look: int, pos: Vec, half: Vec, yaw: float, roll: float) -> None:
    _add(site, _ELLIPSOID, look, pos, half, yaw, roll)


@stage
def ball(site: Site, look: int, pos: Vec, radius: float) -> None:
    _add(site, _SPHERE, look, pos, (radius, radius, radius), 0.0, 0.0)


@stage
def rod(site: Site, look: int, a: Vec, b: Vec, radius: float) -> None:
    x, y, z = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    middle, half = (a[0] + x / 2, a[1] + y / 2, a[2] + z / 2), (radius, radius, math.sqrt(x * x + y * y + z * z) / 2)
    _add(site, _CYLINDER, look, middle, half, math.atan2(x, -y), math.atan2(math.hypot(x, y), z))


@stage
def only_seen(site: Site) -> None:
    """Makes the last geom dressing, which nothing collides with."""
    site[1][min(site[0].count, len(site[1])) - 1].solid = False


@stage
def only_felt(site: Site) -> None:
    site[1][min(site[0].count, len(site[1])) - 1].visible = False


@stage
def light(site: Site, pos: Vec) -> None:
    state = site[0]
    if state.lamp_count < MAX_LAMPS:
        lamp = state.lamps[state.lamp_count]
        lamp[0], lamp[1], lamp[2] = in_world(site, pos)
        state.lamp_count += 1


@stage
def _add(site: Site, kind: int, look: int, pos: Vec, half: Vec, yaw: float, roll: float) -> None:
    state, geoms = site
    geom = geoms[min(state.count, len(geoms) - 1)]
    state.count += 1
    geom.kind, geom.look, geom.material, geom.solid, geom.visible = kind, look, BARE, True, True
    yaw += state.frame[3]
    cy, sy, cr, sr = math.cos(yaw), math.sin(yaw), math.cos(roll), math.sin(roll)
    rot, pos = ((cy, -sy * cr, sy * sr), (sy, cy * cr, -cy * sr), (0.0, sr, cr)), in_world(site, pos)
    for i in range(3):
        geom.pos[i], geom.half[i] = pos[i], half[i]
        for j in range(3):
            geom.rot[i, j] = rot[i][j]
