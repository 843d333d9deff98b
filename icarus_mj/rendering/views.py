"""`icarus_mj.render`: views of one scene."""

from functools import lru_cache
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from icarus_mj.config import check_config
from icarus_mj.errors import InputError
from icarus_mj.rendering.camera import CameraConfig
from icarus_mj.rendering.renderer import QUALITIES, Frames, Renderer
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.worlds import Worlds
from randomization.looks import LooksConfig
from randomization.streams import episode_keys


def render(
    scene: Scene,
    pos: ArrayLike,
    quat: ArrayLike,
    width: int = CameraConfig.width,
    height: int = CameraConfig.height,
    fovy: float = CameraConfig.fovy,
    quality: str = QUALITIES[0],
    seed: int = 0,
) -> Frames:
    """Views from x-forward, z-up cameras at `pos` (N, 3), turned by `quat` (N, 4, wxyz).

    `seed` picks the looks of bare geoms, and the light of a scene that has none.
    """
    camera = CameraConfig(width, height, fovy)
    check_config(camera)
    if not all(isinstance(number, Integral) for number in (width, height, seed)):
        raise InputError(f"width, height and seed must be whole numbers, not {width}, {height} and {seed}")
    if quality not in QUALITIES:
        raise InputError(f"quality must be one of {', '.join(QUALITIES)}, not {quality!r}")
    pos, quat = np.asarray(pos, np.float64), np.asarray(quat, np.float64)
    if pos.ndim != 2 or pos.shape[1] != 3 or quat.shape != (len(pos), 4):
        raise InputError(f"pos must be (N, 3) and quat (N, 4), not {pos.shape} and {quat.shape}")
    if not (np.isfinite(pos).all() and np.isfinite(quat).all() and quat.any(axis=1).all()):
        raise InputError("pos and quat must be finite, and no quat may be zero")
    renderer = _renderer(scene, seed)
    renderer.worlds.geoms[0] = scene.geoms  # the caller may have moved some since the last call
    return renderer.draw(camera, np.zeros(len(pos), np.int64), pos, quat)


@lru_cache(maxsize=8)
def _renderer(scene: Scene, seed: int) -> Renderer:
    renderer = Renderer(Worlds.of([scene]), LooksConfig(), "train")
    renderer.dress(np.array([0]), episode_keys(seed, "render", [0], 0))
    return renderer
