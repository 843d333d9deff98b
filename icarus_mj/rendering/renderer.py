"""Drawing views of dressed worlds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from icarus_mj.errors import InputError
from icarus_mj.launch import on_cuda
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.rendering.develop import develop_views, margin
from icarus_mj.rendering.mounting import VIEW, camera_record
from icarus_mj.rendering.scratch import scratch
from icarus_mj.rendering.tiles import draw_fast, draw_photo
from icarus_mj.rendering.wardrobe import Wardrobe
from icarus_mj.scalars import Array
from icarus_mj.scene.worlds import Worlds
from randomization.config import LooksConfig
from randomization.grammar import Sampler, make_rules
from randomization.imaging import ImagingConfig
from randomization.streams import Keys, fork


class Frames(NamedTuple):
    """NumPy arrays, or tensors if they were drawn on CUDA."""

    rgb: Array  # (N, H, W, 3) uint8
    depth: Array  # (N, H, W) float32: metres along the optical axis, inf where nothing is hit
    segmentation: Array  # (N, H, W) int32: the geom's index, −1 where nothing is hit


class Renderer:
    """Draws `worlds`, on their device. After putting a scene there, `dress` it. `split` and `seed` are `Wardrobe`'s."""

    def __init__(
        self, worlds: Worlds, quality: str, looks: LooksConfig, imaging: ImagingConfig, split: str, seed: int = 0
    ) -> None:
        try:
            self._rules = make_rules(imaging, {}, 1.0)
        except ValueError as error:
            raise InputError(f"imaging.{error}") from None
        self.worlds, self._photo, self._meter = worlds, quality == "photo", imaging.auto_exposure
        self._wardrobe = Wardrobe(worlds, looks, split, self._photo, seed)
        self.cameras, self._keys = Sampler(ImagingConfig, len(worlds)), np.zeros(len(worlds), np.uint64)
        self._cuda = None
        if on_cuda(worlds.device):
            from icarus_mj.rendering.cuda import CudaRenderer  # it loads torch

            self._cuda = CudaRenderer(worlds, self._wardrobe, self.cameras.values, self._keys, self._photo, self._meter)

    @property
    def draws(self) -> dict[str, NDArray[np.float64]]:
        """Each world's camera, by config key."""
        values = self.cameras.values
        return {f"imaging.{name}": values[name] for name in values.dtype.names or ()}

    def dress(self, ids: NDArray[np.int64], keys: Keys) -> None:
        """Gives worlds the looks and the camera that belong to their episodes' keys."""
        self._wardrobe.dress(ids, keys)
        self.cameras.reset(self._rules, ids, keys)
        self._keys[ids] = fork(keys, "grain")
        if self._cuda:
            self._cuda.upload(ids)

    def draw(
        self,
        camera: CameraConfig,
        ids: Array,
        motion: Array,
        frame: Array = 0,
        delay_s: Array = 0.0,
        segmentation: bool = True,
    ) -> Frames:
        """A view of world `ids[n]`, `delay_s` before its time, from each body that carries the camera.

        `motion` (N, 13) is as `Fleet.estimate`: position, attitude, velocity and body rates. `frame` numbers a
        world's images, each of which has its own noise. Without `segmentation`, that array is empty. On CUDA, each
        argument may be an array or a tensor.
        """
        if self._cuda:
            return Frames(*self._cuda.draw(camera, ids, motion, frame, delay_s, segmentation))
        views, (height, width) = np.empty(len(ids), VIEW), (camera.height, camera.width)
        views.view(np.float32).reshape(len(ids), VIEW.itemsize // 4)[:, :13] = motion
        views["world"], views["time_s"] = ids, np.maximum(self.worlds.time_s[ids] - delay_s, 0.0)
        views["seed"] = fork(self._keys[ids], frame)
        shape, flat = (len(ids), height, width), (len(ids), height * width)
        frames = Frames(
            np.empty((*shape, 3), np.uint8),
            np.empty(shape, np.float32),
            np.empty(shape if segmentation else (0, 0, 0), np.int32),
        )
        rig, work = (views, camera_record(camera), self.cameras.values), scratch()
        if self._photo:
            light = np.empty((len(ids), height * width + 2 * margin(width)), np.int32)
            draw_photo(self.worlds.tables, self._wardrobe.tables, rig, work, (light, *frames[1:]))
            rgb = frames.rgb.reshape(len(ids), 3 * flat[1])
            develop_views(*rig, self._meter, work[0], light, rgb, frames.depth.reshape(flat))
        else:
            draw_fast(self.worlds.tables, self._wardrobe.tables, rig, work, tuple(frames))
        return frames
