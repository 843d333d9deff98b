"""`icarus_mj.render`: views of one scene."""

import copy
import dataclasses
from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from icarus_mj.config import Keyed, check_config, load_config
from icarus_mj.errors import InputError
from icarus_mj.launch import STAND_IN, Device, on_cuda
from icarus_mj.memory import PIXEL, require_memory
from icarus_mj.rendering.config import QUALITIES, CameraConfig
from icarus_mj.rendering.renderer import Frames, Renderer
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.worlds import Worlds
from randomization.config import LooksConfig
from randomization.imaging import ImagingConfig
from randomization.streams import episode_keys


@dataclasses.dataclass
class _Settings:
    camera: CameraConfig = dataclasses.field(default_factory=CameraConfig)
    looks: LooksConfig = dataclasses.field(default_factory=LooksConfig)
    imaging: ImagingConfig = dataclasses.field(default_factory=ImagingConfig)


class _Stage:
    """A scene, dressed and ready to draw."""

    def __init__(self, scene: Scene, quality: str, seed: int, cfg: _Settings, device: Device) -> None:
        self._scene, self._geoms = scene, scene.geoms.tobytes()
        worlds = Worlds.of([self._as_it_stands()], device)
        self.renderer = Renderer(worlds, quality, cfg.looks, cfg.imaging, "train", seed)
        self.renderer.dress(np.array([0]), episode_keys(seed, "render", [0], 0))

    def follow(self) -> None:
        """The caller may have moved geoms since the last call."""
        if self._scene.geoms.tobytes() != self._geoms:
            self._geoms = self._scene.geoms.tobytes()
            self.renderer.worlds.put([0], [self._as_it_stands()])

    def _as_it_stands(self) -> Scene:
        return dataclasses.replace(self._scene, geoms=self._scene.geoms.copy())


def render(
    scene: Scene,
    pos: ArrayLike,
    quat: ArrayLike,
    width: int = CameraConfig.width,
    height: int = CameraConfig.height,
    fovy: float = CameraConfig.fovy,
    quality: str = "fast",
    seed: int = 0,
    vel: ArrayLike = 0.0,
    rate: ArrayLike = 0.0,
    time_s: ArrayLike = 0.0,
    device: Device = "cpu",
    **settings: Mapping[str, Any],
) -> Frames:
    """Views from x-forward, z-up cameras at `pos` (N, 3), turned by `quat` (N, 4, wxyz).

    `seed` picks the looks of bare geoms, the light of a scene that has none, and the sensor. `vel` (world frame) and
    `rate` (camera frame) blur and skew a photo, and `time_s` places what moves; each is for all views or for each.
    `camera`, `looks` and `imaging` take those groups of config keys. The images are NumPy arrays, whichever `device`
    draws them.
    """
    if not all(isinstance(number, Integral) for number in (width, height, seed)):
        raise InputError(f"width, height and seed must be whole numbers, not {width}, {height} and {seed}")
    if not 0 <= seed < 2**63:
        raise InputError(f"seed must be from 0 to 2**63 − 1, not {seed}")
    if quality not in QUALITIES:
        raise InputError(f"quality must be one of {', '.join(QUALITIES)}, not {quality!r}")
    pos, quat = np.asarray(pos, np.float64), np.asarray(quat, np.float64)
    if pos.ndim != 2 or pos.shape[1] != 3 or quat.shape != (len(pos), 4):
        raise InputError(f"pos must be (N, 3) and quat (N, 4), not {pos.shape} and {quat.shape}")
    rows = np.empty((len(pos), 14))
    try:
        rows[:, :3], rows[:, 3:7], rows[:, 7:10], rows[:, 10:13], rows[:, 13] = pos, quat, vel, rate, time_s
    except ValueError:
        raise InputError("vel and rate must be (3,) or (N, 3), and time_s a number or (N,)") from None
    if not (np.isfinite(rows).all() and quat.any(axis=1).all() and (rows[:, 13] >= 0).all()):
        raise InputError("pos, quat, vel, rate and time_s must be finite, no quat may be zero, and no time negative")
    key = Keyed(repr(settings), settings)
    stage, camera = _stage(scene, quality, seed, key, _resolved(device)), _camera(key, width, height, float(fovy))
    require_memory({"the views (their number, width and height)": len(pos) * camera.width * camera.height * PIXEL})
    stage.follow()
    ids = np.zeros(len(pos), np.int64)
    frames = stage.renderer.draw(camera, ids, rows[:, :13], np.arange(len(pos)), -rows[:, 13])
    return Frames(*(image.cpu().numpy() for image in frames)) if on_cuda(stage.renderer.worlds.device) else frames


def _resolved(device: Device) -> str:
    if str(device) in ("cpu", STAND_IN):
        return str(device)
    from icarus_mj.devices import resolve  # it loads torch

    return str(resolve(str(device)))


@lru_cache(maxsize=8)
def _stage(scene: Scene, quality: str, seed: int, key: Keyed[Any], device: Device) -> _Stage:
    return _Stage(scene, quality, seed, _settings(key), device)


@lru_cache(maxsize=8)
def _camera(key: Keyed[Any], width: int, height: int, fovy: float) -> CameraConfig:
    lens: dict[str, Any] = {"width": width, "height": height, "fovy": fovy, **key.value.get("camera", {})}
    check_config(camera := dataclasses.replace(_settings(key).camera, **copy.deepcopy(lens)))
    return camera


@lru_cache(maxsize=8)
def _settings(key: Keyed[Any]) -> _Settings:
    """The lens is exact unless `imaging` says otherwise."""
    exact = {name: {"values": [0.0]} for name in ("center", "distortion", "mount_angle", "mount_offset")}
    return load_config(_Settings, {"imaging": {"focal": {"values": [1.0]}, **exact}}, key.value)
