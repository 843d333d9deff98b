"""What a `Renderer` keeps on a GPU, and the launches that draw there."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.launch import empty, placed
from icarus_mj.rendering import pixels
from icarus_mj.rendering.atlas import Atlas
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.rendering.develop import margin
from icarus_mj.rendering.mounting import camera_record
from icarus_mj.rendering.scratch import PIXELS, SIDE
from icarus_mj.rendering.wardrobe import Wardrobe
from icarus_mj.scalars import Array
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tables import Mirror, PoolMirror, Table
from randomization.streams import Keys


class CudaRenderer:
    """`draws` and `keys` are the host's arrays of each world's camera, and of the keys of its noise."""

    def __init__(
        self, worlds: Worlds, wardrobe: Wardrobe, draws: NDArray[np.void], keys: Keys, photo: bool, meter: bool
    ) -> None:
        self._worlds, self._wardrobe, self._photo, self._meter = worlds, wardrobe, photo, meter
        self._host, self._device = (draws, keys), worlds.device
        self._own = PoolMirror([wardrobe.own], wardrobe.own.spans, self._device)
        singles = np.dtype([(name, "f4", draws.dtype[name].shape) for name in draws.dtype.names or ()])
        self._looks, self._lighting, self._lights, self._draws, self._keys = (
            Table.of(array, self._device)
            for array in (wardrobe.looks, wardrobe.lighting, wardrobe.lights, draws.astype(singles), keys)
        )

    def upload(self, ids: NDArray[np.int64]) -> None:
        """Follows the dressing of these worlds."""
        wardrobe, (draws, keys) = self._wardrobe, self._host
        lighting = wardrobe.lighting.take(ids)
        self._looks.put(ids, wardrobe.looks.take(ids, 0))
        self._lighting.put(ids, lighting)
        self._lights.put(ids, wardrobe.lights[ids, : lighting["count"].max(initial=1)])
        self._draws.put(ids, draws.take(ids).astype(self._draws.dtype))
        self._keys.put(ids, keys[ids])

    def draw(
        self, camera: CameraConfig, ids: Array, motion: Array, frame: Array, delay_s: Array, segmentation: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        """As `Renderer.draw`. It only queues work, and never waits for the GPU."""
        device, shape = self._device, (len(ids), camera.height, camera.width)
        rgb, depth = empty((*shape, 3), np.uint8, device), empty(shape, np.float32, device)
        geoms = empty(shape if segmentation else (0, 0, 0), np.int32, device)
        lens = Table.of(camera_record(camera), device)
        shots = self._shots(lens, placed(ids, np.int64, device), motion, frame, delay_s)
        atlas = self._wardrobe.library.atlas
        texels = _mirror(atlas, str(device)).of(atlas.texels, atlas.size)
        scene = self._worlds.device_tables, (self._looks, *self._own.tables(), self._lighting, self._lights, texels)
        threads = len(ids) * -(-camera.height // SIDE) * -(-camera.width // SIDE) * PIXELS
        if self._photo:
            light = empty((len(ids), camera.height * camera.width + 2 * margin(camera.width)), np.int32, device)
            pixels.draw_photo(device, threads, *scene, shots, (light, depth, geoms))
            self._develop(shots, lens, light, rgb.flatten(1), depth.flatten(1))
        else:
            pixels.draw_fast(device, threads, *scene, shots, (rgb, depth, geoms))
        return rgb, depth, geoms

    def _shots(self, lens: Table, ids: Tensor, motion: Array, frame: Array, delay_s: Array) -> Table:
        device = self._device
        shots = Table.zeros(len(ids), pixels.SHOT, device)
        views, time_s = shots["body"], placed(self._worlds.time_s, np.float64, device)[ids]
        views.raw.view(torch.float32)[:, :13] = placed(motion, np.float32, device)
        views["world"][:], views["time_s"][:] = ids, (time_s - placed(delay_s, np.float64, device)).clamp(min=0)
        frames = placed(frame, np.int64, device).expand(len(ids)).contiguous()
        pixels.set_up(device, len(ids), shots, lens, self._draws, self._keys, frames)
        return shots

    def _develop(self, shots: Table, lens: Table, light: Tensor, rgb: Tensor, depth: Tensor) -> None:
        device, (views, count) = self._device, depth.shape
        blur, rig = depth.new_zeros(views, -(-count // PIXELS), PIXELS), (shots, lens, self._draws, light, depth)
        pixels.expose(device, views, shots, self._draws, self._meter, light, count)
        pixels.measure_blur(device, views * count, *rig, blur.flatten(1))
        pixels.develop(device, views * count, *rig, blur.amax(2), rgb)


@cache
def _mirror(atlas: Atlas, device: str) -> Mirror:
    """Renderers that share a library share its texels."""
    return Mirror(device)
