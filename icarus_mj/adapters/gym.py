"""The environments behind `gymnasium.make` and `gymnasium.make_vec`. Their keyword arguments are `Batch`'s."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from icarus_mj.adapters.batch import OUTCOME_NAMES, RENDER_MODES, RESULTS, Arrays, Batch, Box, Single
from icarus_mj.env import Ended, Env
from icarus_mj.errors import InputError


def spaces_of(batch: Batch) -> tuple[spaces.Dict, spaces.Box]:
    """One world's observations and actions."""
    return spaces.Dict({key: _space(box) for key, box in batch.observation_boxes.items()}), _space(batch.action_box)


class IcarusEnv(gymnasium.Env):
    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012

    def __init__(self, name: str = "corridor", **options: Any) -> None:
        self._single = Single(name, **options)
        batch = self._single.batch
        self.observation_space, self.action_space = spaces_of(batch)
        self.render_mode, self.metadata = batch.render_mode, self.metadata | {"render_fps": batch.env.cfg.control_hz}

    @property
    def env(self) -> Env:
        """A reset with a seed replaces it."""
        return self._single.batch.env

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Arrays, dict[str, Any]]:
        _refuse(options)
        super().reset(seed=seed)
        return self._single.reset(seed), {}

    def step(self, action: Any) -> tuple[Arrays, float, bool, bool, dict[str, Any]]:
        obs, reward = self._single.step(action)
        if not (last := self._single.last):
            return obs, reward, False, False, {}
        outcome = OUTCOME_NAMES[last.ended.outcome[0]]
        info = {key: values[0] for key, values in _results(last.ended).items()}
        info |= {"outcome": outcome, "is_success": outcome == "success"}
        return obs, reward, bool(last.terminated), bool(last.truncated), info

    def render(self) -> Any:
        return self._single.render() if self.render_mode else None


class IcarusVectorEnv(VectorEnv):
    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": RENDER_MODES}  # noqa: RUF012

    def __init__(self, name: str = "corridor", num_envs: int = 1, **options: Any) -> None:
        self._batch = batch = Batch(name, num_envs, **options)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = spaces_of(batch)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.render_mode, self.metadata = batch.render_mode, self.metadata | {"render_fps": batch.env.cfg.control_hz}

    @property
    def env(self) -> Env:
        """A reset with a seed replaces it."""
        return self._batch.env

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Arrays, dict[str, Any]]:
        _refuse(options)
        super().reset(seed=seed)
        return self._batch.reset(seed), {}

    def step(self, actions: Any) -> tuple[Arrays, Any, Any, Any, dict[str, Any]]:
        step = self._batch.step(actions)
        reward, terminated, truncated = (part.cpu().numpy() for part in (step.reward, step.terminated, step.truncated))
        info = self._info(step.ended, terminated | truncated) if len(step.ended.ids) else {}
        return self._batch.arrays(step.obs), reward, terminated, truncated, info

    def render(self) -> Any:
        return tuple(self._batch.render()) if self.render_mode else None

    def _info(self, ended: Ended, mask: np.ndarray) -> dict[str, Any]:
        """In Gymnasium's layout: an array for each key, and under `_key` the mask of the worlds that have it."""
        final_obs, outcome = np.empty((2, self.num_envs), object)
        final_obs[ended.ids], outcome[ended.ids] = self._batch.rows(ended.obs), OUTCOME_NAMES[ended.outcome]
        final_info = {"outcome": outcome, "is_success": outcome == "success"}
        for key, values in _results(ended).items():
            final_info[key] = np.zeros((self.num_envs, *values.shape[1:]), values.dtype)
            final_info[key][ended.ids] = values
        final_info |= {f"_{key}": mask for key in final_info}
        return {"final_obs": final_obs, "_final_obs": mask, "final_info": final_info, "_final_info": mask}


def _space(box: Box) -> spaces.Box:
    return spaces.Box(box.low, box.high, dtype=box.low.dtype.type)


def _results(ended: Ended) -> Arrays:
    return {key: getattr(ended, key) for key in RESULTS} | ended.draws


def _refuse(options: dict[str, Any] | None) -> None:
    if options:
        raise InputError(f"reset takes no options, not {', '.join(options)}")
