"""Frames for people: the onboard view, enlarged, whether or not the policy is given images."""

import math

import numpy as np
from numpy.typing import NDArray

from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Source
from icarus_mj.rendering.renderer import Renderer
from icarus_mj.scene.worlds import Worlds

MIN_HEIGHT = 256


class Screen:
    """Keeps worlds of its own, so that it can still show an episode that the environment has left."""

    def __init__(self, cfg: EnvConfig, split: str) -> None:
        self._camera = cfg.camera.finer(math.ceil(MIN_HEIGHT / cfg.camera.height))
        self._worlds, self._dt_s = Worlds(cfg.num_envs), 1 / cfg.control_hz
        self._renderer = Renderer(self._worlds, cfg.quality, cfg.looks, cfg.imaging, split, cfg.seed)
        self._source: Source | None = None
        self._shown = np.full(cfg.num_envs, -1)

    def draw(
        self, source: Source, episode: NDArray[np.int64], pose: NDArray[np.float64], steps: NDArray[np.int64]
    ) -> NDArray[np.uint8]:
        """(N, H, W, 3), from each world's `pose` (N, 7), `steps` into its episode of that number."""
        if len(new := np.flatnonzero((episode != self._shown) | (source is not self._source))):
            episodes = source.episodes(new, episode[new])
            self._worlds.put(new, episodes.scenes)
            self._renderer.dress(new, episodes.keys)
            self._source, self._shown = source, episode.copy()
        self._worlds.time_s[:] = steps * self._dt_s
        at_rest = np.pad(pose, [(0, 0), (0, 6)])
        return self._renderer.draw(self._camera, np.arange(len(pose)), at_rest, steps, segmentation=False).rgb
