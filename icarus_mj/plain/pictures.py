"""Drawing dressed worlds with one of MuJoCo's renderers."""

import dataclasses
import os
from collections.abc import Hashable
from typing import Any
from weakref import WeakValueDictionary

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from icarus_mj.plain.contacts import Movers
from icarus_mj.plain.export import coarser, exported
from icarus_mj.plain.eye import Eye, Lens
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.rendering.renderer import Frames, Renderer
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.geoms import BARE
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.skybox import GAMMA
from icarus_mj.scene.worlds import Worlds
from randomization.config import Draw, LooksConfig
from randomization.imaging import ImagingConfig
from randomization.streams import Keys

MAX_BYTES = 6 << 30  # of the stages that are kept. Any more are made anew for each frame.
COPIES = 6  # of a model's bytes that a stage was seen to take, with Mesa's textures and buffers
SMALL = 128  # pixels a side. Up to here spheres are coarser, and software rendering is fastest without threads.
CROWDED = 200  # geoms
GREY = 0.22  # the light that a frame's mean is brought to: about as bright as the built-in camera shows it
METERED = 0.06, 0.8  # the darkest and the brightest mean that is brought all the way
_LIGHT = np.linspace(0.0, 1.0, 256)[:, None] ** GAMMA
LENS_ERRORS, MOUNT_ERRORS, EXPOSURE = (
    ("focal", "center"),
    ("mount_angle", "mount_offset"),
    ("exposure", "white_balance"),
)


class _Set:
    """One dressed world, ready to be drawn at one size."""

    def __init__(self, stage: Any) -> None:
        self._stage, self._movers = stage, Movers(stage.model)
        self.bytes = COPIES * stage.model.nbuffer + stage.data.nbuffer
        mujoco.mj_fwdKinematics(stage.model, stage.data)

    def draw(self, eye: Eye, time_s: float) -> NDArray[np.uint8]:
        model, data = self._stage.model, self._stage.data
        if model.nmocap:
            data.mocap_pos = self._movers.at(np.array([time_s]))[0]
            mujoco.mj_kinematics(model, data)
        return self._stage.draw(eye)


class PlainRenderer:
    """As `Renderer`, with the colours of a `kind` of stage. Depth and segmentation, for critics, are the built-in."""

    def __init__(self, kind: Any, worlds: Worlds, cfg: Any, split: str) -> None:
        """`cfg` has the `camera`, `quality`, `looks`, `imaging` and `seed` of an `EnvConfig`."""
        if max(cfg.camera.width, cfg.camera.height) <= SMALL:
            os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa reads it as it starts
        kind.require()
        unused = ("distortion", *LENS_ERRORS) if Lens(cfg.camera).bent else ("distortion",)
        exact = {name: Draw([float(name == "focal")]) for name in unused}
        imaging: ImagingConfig = dataclasses.replace(cfg.imaging, **exact)
        self.worlds, self._kind, self._split, self._photo = worlds, kind, split, cfg.quality == "photo"
        self._looks: LooksConfig = cfg.looks
        self._seed, self._meter = cfg.seed, imaging.auto_exposure
        self._builtin = Renderer(worlds, "fast", cfg.looks, imaging, split, cfg.seed)
        self._used = [name for name in LENS_ERRORS + MOUNT_ERRORS + EXPOSURE * self._photo if name not in unused]
        self._keys = np.zeros(len(worlds), np.uint64)
        self._held: list[dict[Hashable, _Set]] = [{} for _ in range(len(worlds))]
        self._sets: WeakValueDictionary[Hashable, _Set] = WeakValueDictionary()

    @property
    def draws(self) -> dict[str, NDArray[np.float64]]:
        """Those quantities of each world's camera that show in these pictures, by config key."""
        draws = self._builtin.draws
        return {f"imaging.{name}": draws[f"imaging.{name}"] for name in self._used}

    def dress(self, ids: NDArray[np.int64], keys: Keys) -> None:
        self._builtin.dress(ids, keys)
        self._keys[ids] = keys
        for world in ids.tolist():
            self._held[world] = {}

    def draw(
        self,
        camera: CameraConfig,
        ids: NDArray[np.int64],
        motion: NDArray[np.float64],
        frame: ArrayLike = 0,
        delay_s: NDArray[np.float64] | float = 0.0,
        segmentation: bool = True,
    ) -> Frames:
        frames, lens = self._builtin.draw(camera, ids, motion, frame, delay_s, segmentation), Lens(camera)
        errors, times_s = self._builtin.cameras.values[ids], np.maximum(self.worlds.time_s[ids] - delay_s, 0.0)
        for row, (world, eye) in enumerate(zip(ids.tolist(), lens.eyes(motion, errors), strict=True)):
            image = lens.image(self._set(world, lens.width, lens.height).draw(eye, times_s[row]))
            frames.rgb[row] = self._exposed(image, errors[row], lens) if self._photo else image
        return frames

    def _exposed(self, image: NDArray[np.uint8], draw: np.void, lens: Lens) -> NDArray[np.uint8]:
        """Neither renderer meters light, so the finished picture gets a gain, with a shoulder that keeps white."""
        (red, blue), green = draw["white_balance"], image[..., 1][lens.lands] if lens.bent else image[..., 1]
        gain = 2.0 ** (draw["exposure"] + np.array([red, 0.0, blue]))
        if self._meter:
            typical = np.clip(green.mean() / 255, *METERED) ** GAMMA
            gain *= GREY / (1 - GREY) * (1 - typical) / typical
        curves = 255 * (gain * _LIGHT / (1 + (gain - 1) * _LIGHT)) ** (1 / GAMMA) + 0.5
        return curves.astype(np.uint8)[image, np.arange(3)]

    def _set(self, world: int, width: int, height: int) -> _Set:
        scene, key = self.worlds.scenes[world], self._keys[world]
        if (held := self._held[world].get((scene, width, height))) is not None:
            return held
        varies = scene.lighting is None or (scene.geoms["material"] == BARE).any()
        name = scene, width, height, key if varies else None
        if (found := self._sets.get(name)) is None:
            found = self._made(scene, key, width, height)
            if sum(each.bytes for each in self._sets.values()) + found.bytes > MAX_BYTES:
                return found
        self._sets[name] = self._held[world][scene, width, height] = found
        return found

    def _made(self, scene: Scene, key: np.uint64, width: int, height: int) -> _Set:
        # Twice the picture's side: at 90°, a texel of a 2 m texture then spans a pixel from half a metre away.
        side = max(2 << (max(width, height) - 1).bit_length(), SMALL)
        worn = dressed(scene, self._looks, self._split, key, self._seed)
        spec = exported(coarser(worn, len(scene.materials), side, self._kind.DETAILS))
        spec.memory = 1 << 20  # nothing collides here
        if max(width, height) <= SMALL:
            spec.visual.quality.numslices, spec.visual.quality.numstacks = 12, 6
            spec.visual.quality.numquads = 4 if len(scene.geoms) < CROWDED else 2  # OpenGL lights only corners
        return _Set(self._kind(spec, width, height, self._photo))
