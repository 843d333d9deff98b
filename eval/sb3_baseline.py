"""The usual way to train from MuJoCo's pixels: Stable-Baselines3 over one OpenGL environment a process.

Run as `python -m eval.sb3_baseline stock|equal MAP`, it prints steps a second. The environment does as
little as it can (a ball pushed towards the commanded velocity, in one fixed world), which favours it.
"""

import sys
from functools import partial
from typing import Any

import gymnasium
import mujoco
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv

from eval.peers import add_camera, fastest_opengl
from eval.timing import rate
from icarus_mj.physics.engine import CLOCK
from icarus_mj.policy import edges
from icarus_mj.policy.cells import CellActor
from icarus_mj.policy.file import load_policy
from train.method_config import PpoConfig

ENVS, HORIZON, SIDE, SUBSTEPS, EPISODE_STEPS = 16, 256, 64, 5, 300


class BallEnv(gymnasium.Env):
    def __init__(self, path: str, states: int) -> None:
        """With `states`, the observation is a dictionary that also holds a vector of that size."""
        spec = mujoco.MjSpec.from_file(path)
        spec.option.timestep, spec.option.gravity = 0.01, [0, 0, 0]
        ball = spec.worldbody.add_body(pos=spec.site("start").pos)
        ball.add_freejoint()
        ball.add_geom(size=[0.19, 0, 0], mass=1.0, group=3)
        add_camera(ball)
        self._model, CLOCK.value = spec.compile(), None  # we do not pay for MuJoCo's profiling clock either
        self._data, self._draw = mujoco.MjData(self._model), fastest_opengl(self._model, SIDE, SIDE)
        self._states, image = states, spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
        self.observation_space = (
            spaces.Dict(image=image, state=spaces.Box(-np.inf, np.inf, (states,))) if states else image
        )
        self.action_space = spaces.Box(-3.0, 3.0, (4,))

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        mujoco.mj_resetData(self._model, self._data)
        mujoco.mj_forward(self._model, self._data)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        data = self._data
        data.qfrc_applied[-6:-3] = 4.0 * (action[:3] - data.qvel[-6:-3])
        mujoco.mj_step(self._model, data, SUBSTEPS)
        late = data.time >= EPISODE_STEPS * SUBSTEPS * self._model.opt.timestep
        return self._observe(), float(data.qvel[-6]), data.ncon > 0, late, {}

    def _observe(self) -> Any:
        image = self._draw(self._data)
        return {"image": image, "state": np.resize(self._data.qvel, self._states)} if self._states else image


class OurNetwork(BaseFeaturesExtractor):
    def __init__(self, space: spaces.Dict, actor: CellActor) -> None:
        super().__init__(space, features_dim=actor.head.log_std.numel())
        self.actor = actor

    def forward(self, obs: dict[str, torch.Tensor]) -> torch.Tensor:
        """Parallax is left at zero, which costs nothing: here it would be worked out again in every epoch."""
        image = obs["image"].permute(0, 2, 3, 1).contiguous()
        seen = torch.nn.functional.pad(self.actor.edges(image), (0, self.actor.stem.in_channels - edges.CHANNELS))
        policy = self.actor(seen, obs["state"]).policy
        return (policy.log_weights.exp()[..., None] * policy.means).sum(1)


def steps_per_s(network: str, path: str) -> float:
    torch.distributions.Distribution.set_default_validate_args(False)
    actor = load_policy().actor
    states = len(actor.normalizer.mean) if network == "equal" else 0
    envs = SubprocVecEnv([partial(BallEnv, path, states)] * ENVS, start_method="fork")
    equal = {
        "features_extractor_class": OurNetwork,
        "features_extractor_kwargs": {"actor": actor},
        "net_arch": [],
        "ortho_init": False,
        "normalize_images": False,
    }
    model = PPO(
        "MultiInputPolicy" if states else "CnnPolicy",
        envs,
        n_steps=HORIZON,
        batch_size=PpoConfig.minibatch,
        n_epochs=PpoConfig.epochs,
        policy_kwargs=equal if states else None,
        device="cpu",
    )
    try:
        return rate(lambda: model.learn(ENVS * HORIZON, reset_num_timesteps=False), ENVS * HORIZON, rounds=3)
    finally:
        envs.close()


if __name__ == "__main__":
    print(steps_per_s(*sys.argv[1:]))
