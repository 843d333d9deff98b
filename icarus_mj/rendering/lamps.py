"""The light of an episode in a scene that brings none of its own."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from icarus_mj.jit import kernel
from icarus_mj.rendering.atlas import pack
from icarus_mj.rendering.rays import hit
from icarus_mj.rendering.records import LIGHTING
from icarus_mj.scalars import INF, ONE, ZERO, Array, columns, into, lesser, minus, vec
from icarus_mj.scene.geoms import BOX, PLANE, TRIANGLE
from icarus_mj.scene.scene import LIGHT, MAX_LIGHTS, Scene
from randomization.looks import SUNS, Light

SPACING_M, DROP_M = 5.0, 0.08  # of the lamps that are hung under a bare map's ceiling
BULB_M, REACH = 0.2, 2.3  # a lamp's radius; and how far it carries, in its heights above the floor
SUN_RAD, SUN_PLACE_M = 0.008, 1000.0
ROOM_AMBIENT, ROOM_BOUNCE = 0.085, (0.17, 0.16, 0.145)
Records = tuple[NDArray[np.void], NDArray[np.void]]  # (N,) LIGHTING and (N, L) LIGHT

_HUNG: WeakKeyDictionary[Scene, NDArray[np.float64]] = WeakKeyDictionary()


def lamp_places(scene: Scene) -> NDArray[np.float64]:
    """(L, 3): the scene's own, or else a grid under whatever roofs it."""
    if scene.lamps is not None:
        return scene.lamps
    if scene not in _HUNG:
        _HUNG[scene] = _hang(scene) if scene.lighting is None else np.zeros((0, 3))
    return _HUNG[scene]


def photo_lights(light: Light, probes: NDArray[np.void], places: Sequence[np.ndarray], floors: np.ndarray) -> Records:
    """A sky with its sun, and then the lamps. Under lamps, the sky is only what windows show."""
    probe, counts = probes[light.sky], np.array([len(lamps) for lamps in places])
    indoors, cos, sin = counts[:, None] > 0, np.cos(light.turn), np.sin(light.turn)
    daylight, ambient = np.where(indoors, light.daylight[:, None], 1.0), light.ambient[:, None]
    turn = np.zeros((len(probe), 3, 3))
    turn[:, 0, 0], turn[:, 0, 1], turn[:, 1, 0], turn[:, 1, 1], turn[:, 2, 2] = cos, sin, -sin, cos, 1.0

    lighting = np.zeros(len(probe), LIGHTING)
    lighting["count"], lighting["fog"], lighting["bounce"] = counts + 1, light.fog, ambient * ROOM_BOUNCE
    lighting["ambient"] = ambient * np.where(indoors, ROOM_AMBIENT * light.lamp_color, probe["ambient"])
    lighting["gradient"] = (ambient * ~indoors)[..., None] * (probe["gradient"] @ turn)
    lighting["probe"], lighting["probe_side"] = probe["offset"], probe["side"]
    lighting["probe_gain"], lighting["probe_turn"] = daylight * probe["gain"][:, None], np.column_stack([cos, sin])
    lighting["fog_color"] = np.where(indoors, 0.2 * light.lamp_color, 0.8 * probe["horizon"])

    lights = np.zeros((len(probe), counts.max() + 1), LIGHT)
    sun, lamps, to_sun = lights[:, 0], lights[:, 1:], (probe["sun_dir"][:, None] @ turn)[:, 0]
    sun["pos"], sun["dir"], sun["color"] = (
        SUN_PLACE_M * to_sun,
        -to_sun,
        daylight * light.sun[:, None] * probe["sun_color"],
    )
    sun["radius"], sun["directional"], sun["attenuation"], lights["shadow"] = SUN_RAD, True, (1, 0, 0), True
    pos = np.zeros((*lamps.shape, 3))
    pos[np.arange(lamps.shape[1]) < counts[:, None]] = np.concatenate(places)
    height = (pos[..., 2] - floors[:, None]).clip(2.5, 12.0)
    lamps["pos"], lamps["dir"], lamps["color"] = (
        pos,
        (0, 0, -1),
        3.0 * light.lamps[..., None] * light.lamp_color[:, None],
    )
    lamps["attenuation"][..., 0], lamps["attenuation"][..., 2] = 0.6, 4.0 / height**2
    lamps["exponent"], lamps["radius"], lamps["reach"] = 1.0, BULB_M, REACH * height
    return lighting, lights


def flat_lights(light: Light) -> Records:
    """For quality "fast", which has no shadows and so needs no lamps: two directional lights."""
    lighting, lights = np.zeros(len(light.sky), LIGHTING), np.zeros((len(light.sky), SUNS), LIGHT)
    lighting["count"], lighting["ambient"] = SUNS, 0.55 * light.ambient[:, None]
    lighting["sky"] = pack(light.lamp_color * [0.55, 0.7, 0.85])
    lights["dir"], lights["directional"] = light.flat_dir, True
    lights["color"] = (light.sun[:, None] * [0.6, 0.3])[..., None] * light.lamp_color[:, None]
    return lighting, lights


def _hang(scene: Scene) -> NDArray[np.float64]:
    low, high = scene.extent[:, :2]
    spacing = SPACING_M
    while (counts := np.maximum(np.rint((high - low) / spacing), 1).astype(int)).prod() >= MAX_LIGHTS:
        spacing *= 1.2
    grid = low + (high - low) * (np.indices(counts).reshape(2, -1).T + 0.5) / counts
    places = np.column_stack([grid, np.full(len(grid), scene.start[2])])
    rise = _rise_to_ceiling(scene.shapes.parts, places)
    ends = np.array([scene.start, scene.start if scene.goal is None else scene.goal])
    if np.isfinite(rise).mean() < 0.5 and not np.isfinite(_rise_to_ceiling(scene.shapes.parts, ends)).all():
        return places[:0]
    places[:, 2] += rise - DROP_M
    return places[np.isfinite(rise)]


@kernel
def _rise_to_ceiling(parts: Array, places: Array) -> Array:
    """How far above each place the lowest flat thing is. Balls and pipes are no ceiling."""
    rise = np.full(len(places), INF)
    for g in range(len(parts)):
        part, axes = parts[g], columns(parts[g].rot)
        if part.visible and part.kind in (BOX, PLANE, TRIANGLE) and not part.keys:
            for k in range(len(places)):
                origin = into(axes, minus(vec(places[k]), vec(part.pos)))
                rise[k] = lesser(hit(part.kind, vec(part.half), origin, into(axes, (ZERO, ZERO, ONE))), rise[k])
    return rise
