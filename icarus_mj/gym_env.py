"""The environment behind `gymnasium.make_vec`."""

import dataclasses
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from icarus_mj.config import load_config
from icarus_mj.env import Ended, Env, EnvConfig, Observation
from icarus_mj.errors import InputError
from icarus_mj.tasks.endings import Outcome

OUTCOME_NAMES = np.array([outcome.name for outcome in Outcome], object)


class IcarusVectorEnv(VectorEnv):
    """Keyword arguments are config keys, with dictionaries for groups: `world={"difficulty": "hard"}`.

    `privileged=True` adds the observations that are meant for critics. Each id sets its own `kind` of world.
    """

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        privileged: bool = False,
        render_mode: None = None,
        kind: str = "corridor",
        **config: Any,
    ) -> None:
        if render_mode is not None:
            raise InputError('render_mode must be None; the camera\'s view is the "image" observation')
        self.env = Env(load_config(EnvConfig, {"world": {"kind": kind}}, {**config, "num_envs": num_envs}))
        self.num_envs, self._started = num_envs, False
        shapes = {name: value.shape[1:] for name, value in self.env.reset().items()}
        vectors = ["state", "imu", *(["privileged", "nearness"] if privileged else [])]
        self._boxes: dict[str, Any] = {name: spaces.Box(-np.inf, np.inf, shapes[name], np.float32) for name in vectors}
        self._boxes["image"] = spaces.Box(0, 255, shapes["image"], np.uint8)
        self.single_observation_space = spaces.Dict(dict(self._boxes))
        fleet = self.env.fleet
        self.single_action_space = spaces.Box(fleet.action_low.astype(np.float32), fleet.action_high.astype(np.float32))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Starts the episodes of `seed` from their first, or without one moves every world on to its next."""
        if options:
            raise InputError(f"reset takes no options, not {', '.join(options)}; ended worlds reset themselves")
        super().reset(seed=seed)
        if seed is not None:
            self.env = Env(dataclasses.replace(self.env.cfg, seed=seed))
        elif self._started:
            self.env.episode += 1
        self._started = True
        return self._arrays(self.env.reset()), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        step = self.env.step(torch.from_numpy(np.array(actions, np.float32)))
        info = self._info(step.ended) if len(step.ended.ids) else {}
        return (self._arrays(step.obs), step.reward.numpy(), step.terminated.numpy(), step.truncated.numpy(), info)

    def _arrays(self, obs: Observation) -> dict[str, np.ndarray]:
        return {name: obs[name].numpy() for name in self._boxes}

    def _info(self, ended: Ended) -> dict[str, Any]:
        """In Gymnasium's layout: an array for each key, and under `_key` the mask of the worlds that have it."""
        mask = np.zeros(self.num_envs, bool)
        mask[ended.ids] = True
        final_info: dict[str, np.ndarray] = {}
        results = {name: getattr(ended, name) for name in ("time_s", "path_m", "min_clearance_m")}
        for name, values in {**results, **ended.draws, "outcome": OUTCOME_NAMES[ended.outcome]}.items():
            final_info[name], final_info[f"_{name}"] = (
                np.zeros((self.num_envs, *values.shape[1:]), values.dtype),
                mask,
            )
            final_info[name][ended.ids] = values
        final_obs, arrays = np.full(self.num_envs, None), self._arrays(ended.obs)
        for row, i in enumerate(ended.ids):
            final_obs[i] = {name: array[row] for name, array in arrays.items()}
        return {"final_obs": final_obs, "_final_obs": mask, "final_info": final_info, "_final_info": mask}
