"""The warm start: learning what a teacher would do where the policy flies (DAgger)."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj import ranks
from icarus_mj.env import Step
from icarus_mj.env_config import EnvConfig
from icarus_mj.policy.actor import Output
from icarus_mj.rendering.renderer import Renderer
from randomization.streams import Keys, episode_keys, fork, uniform
from train import shards


class Teacher:
    """Keeps vehicles flying without images, and draws only the views that it teaches, each in looks of its own."""

    def __init__(self, run: EnvConfig, plain_share: float = 0.0, **changes: Any) -> None:
        self.vehicles = max(run.num_envs // ranks.count() // 2, 1)  # on this rank
        changes |= {"num_envs": self.vehicles * ranks.count(), "images": False, "renderer": "builtin"}
        self._run, self.env = run, shards.sharded_env(run, "imitation", **changes)
        self.env.reset()
        self._plain_share, qualities = plain_share, dict.fromkeys([run.quality, *["fast"] * (plain_share > 0)])
        self._renderers = [
            Renderer(self.env.worlds, q, run.looks, run.imaging, self.env.source.split, run.seed) for q in qualities
        ]
        self._shares: list[tuple[Renderer, NDArray[np.int64]]] = []  # which worlds each has dressed

    def collect(self, update: int, views: int) -> tuple[dict[str, Tensor], list[Step]]:
        """At least so many labelled views, with "seen" and "state"; and the steps that were flown for them."""
        raise NotImplementedError

    def loss(self, output: Output, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """And its parts, to log."""
        raise NotImplementedError

    def state_dict(self) -> dict[str, Any]:
        return {"shards": shards.gathered_state(self.env)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if len(state["shards"]) == ranks.count():
            shards.restore(self.env, state["shards"])
        else:  # there are now more or fewer vehicles
            self.env.episode[:] = 1 + max(int(shard["episode"].max()) for shard in state["shards"])
            self.env.reset()

    def _keys(self, number: int) -> Keys:
        return episode_keys(self._run.seed, "lesson", shards.own_worlds(self.vehicles * ranks.count()), number)

    def _dress(self, keys: Keys) -> None:
        plain = uniform(fork(keys, "plain")) < self._plain_share * (len(self._renderers) - 1)
        shares = zip(self._renderers, (np.flatnonzero(~plain), np.flatnonzero(plain)), strict=False)
        self._shares = [(renderer, ids) for renderer, ids in shares if len(ids)]
        for renderer, ids in self._shares:
            renderer.dress(ids, keys[ids])

    def _view(self, motion: Any, frame: int = 0, ago_s: float = 0.0) -> tuple[Tensor, Tensor]:
        """The image and the depth in each dressed world, for its camera's motion. Each `frame` has its own noise."""
        camera, order = self._run.camera, np.concatenate([ids for _, ids in self._shares]).argsort()
        drawn = [each.draw(camera, ids, motion[ids], frame, ago_s, segmentation=False) for each, ids in self._shares]
        rgb, depth = (torch.cat([torch.as_tensor(frames[part]) for frames in drawn]) for part in (0, 1))
        rows = torch.as_tensor(order, device=rgb.device)
        return rgb.index_select(0, rows), depth.index_select(0, rows)
