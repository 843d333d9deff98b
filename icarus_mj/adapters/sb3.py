"""The whole batch as one Stable-Baselines3 `VecEnv`."""

import time
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from icarus_mj.adapters.batch import OUTCOME_NAMES, RESULTS, Arrays, Batch
from icarus_mj.adapters.gym import spaces_of
from icarus_mj.env import Ended, Env
from icarus_mj.errors import InputError


class IcarusVecEnv(VecEnv):
    """The keyword arguments are `Batch`'s. It reports episodes as `Monitor` does, so it needs no `VecMonitor`."""

    def __init__(self, name: str = "corridor", num_envs: int = 1, **options: Any) -> None:
        self._batch = batch = Batch(name, num_envs, **options)
        self.render_mode, self._began = batch.render_mode, time.time()
        super().__init__(num_envs, *spaces_of(batch))
        self.metadata["render_fps"] = batch.env.cfg.control_hz  # type: ignore[assignment]

    @property
    def env(self) -> Env:
        """A reset after `seed` replaces it."""
        return self._batch.env

    def reset(self) -> Arrays:
        if any(self._options):
            raise InputError("reset takes no options")
        # The first seed is the whole batch's, so that runs with seeds 1 and 2 share no episode.
        seed = self._seeds[0]
        self._reset_seeds()
        return self._batch.reset(seed)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        step = self._batch.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        dones = np.zeros(self.num_envs, bool)
        if len(step.ended.ids):
            dones[step.ended.ids] = True
            self._report(step.ended, infos)
        return self._batch.arrays(step.obs), step.reward.cpu().numpy(), dones, infos

    def get_images(self) -> list[np.ndarray | None]:
        return list(self._batch.render())

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError("the worlds are one batch, with no attributes of their own; see `env`")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("the worlds are one batch, with no methods of their own; see `env`")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """With `Monitor`, in effect: `evaluate_policy` then reads the returns from before any normalisation."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _report(self, ended: Ended, infos: list[dict[str, Any]]) -> None:
        elapsed_s, hz = time.time() - self._began, self.env.cfg.control_hz
        columns = ended.ids, OUTCOME_NAMES[ended.outcome], ended.reward, *(getattr(ended, key) for key in RESULTS)
        for obs, world, outcome, reward, *results in zip(
            self._batch.rows(ended.obs), *(column.tolist() for column in columns), strict=True
        ):
            infos[world] = info = dict(zip(RESULTS, results, strict=True))
            info |= {"outcome": outcome, "is_success": outcome == "success", "terminal_observation": obs}
            info["TimeLimit.truncated"] = outcome == "timeout"
            info["episode"] = {"r": reward, "l": round(info["time_s"] * hz), "t": elapsed_s}
