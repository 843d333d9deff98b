"""One world as a `dm_env.Environment`."""

from typing import Any

import dm_env
import numpy as np
from dm_env import specs
from numpy.typing import NDArray

from icarus_mj.adapters.batch import Single
from icarus_mj.env import Env


class IcarusDmEnv(dm_env.Environment):
    """The keyword arguments are `Batch`'s. The last step's discount is 1 after a time-out, and otherwise 0."""

    def __init__(self, name: str = "corridor", **options: Any) -> None:
        self._single, self._started = Single(name, **options), False

    @property
    def env(self) -> Env:
        return self._single.batch.env

    def reset(self) -> dm_env.TimeStep:
        self._started = True
        return dm_env.restart(self._single.reset())

    def step(self, action: Any) -> dm_env.TimeStep:
        if self._single.last or not self._started:
            return self.reset()
        obs, reward = self._single.step(action)
        if not (last := self._single.last):
            return dm_env.transition(reward, obs)
        return dm_env.truncation(reward, obs) if last.truncated else dm_env.termination(reward, obs)

    def observation_spec(self) -> dict[str, specs.Array]:
        boxes = self._single.batch.observation_boxes
        return {key: specs.Array(low.shape, low.dtype, key) for key, (low, _) in boxes.items()}

    def action_spec(self) -> specs.BoundedArray:
        low, high = self._single.batch.action_box
        return specs.BoundedArray(low.shape, low.dtype, low, high, "action")

    def render(self) -> NDArray[np.uint8]:
        return self._single.render()
