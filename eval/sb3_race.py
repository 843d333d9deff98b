"""The usual way to train a racer from state: Stable-Baselines3 over plain MuJoCo environments.

Run as `python -m eval.sb3_race MAP PRESET`, it prints steps a second with that preset's networks and settings. The
environment has one fixed track, a bare rate controller and no randomisation, drag or wind, which favours it.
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
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from eval.timing import rate
from icarus_mj.scene.files import load_map
from icarus_mj.vehicle.algebra import GRAVITY
from icarus_mj.vehicle.load import load_airframe
from icarus_mj.vehicle.mjcf import vehicle_spec
from train.config import TrainConfig
from train.setup import fresh

RATE_GAIN, PROCESSES, STATES = 20.0, 16, 31


class TrackEnv(gymnasium.Env):
    observation_space = spaces.Box(-np.inf, np.inf, (STATES,), np.float64)
    action_space = spaces.Box(-1.0, 1.0, (4,))

    def __init__(self, path: str, cfg: TrainConfig) -> None:
        self._scene, airframe, spec = load_map(path), load_airframe(cfg.airframe), mujoco.MjSpec.from_file(path)
        spec.option.timestep = 1 / cfg.physics_hz
        spec.attach(vehicle_spec(airframe, cfg.physics_hz), prefix="", frame=spec.worldbody.add_frame())
        self._model, self._substeps = spec.compile(), cfg.physics_hz // cfg.control_hz
        self._data, self._gate = mujoco.MjData(self._model), 0
        torques = [[*np.cross(rotor.pos_m, [0, 0, 1])[:2], rotor.torque_per_thrust_m, 1] for rotor in airframe.rotors]
        self._mix = np.linalg.inv(np.transpose(torques)) * [*airframe.inertia_kg_m2, airframe.mass_kg]

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        mujoco.mj_resetData(self._model, self._data)
        self._data.qpos[:3], self._gate = self._scene.start, 0
        mujoco.mj_forward(self._model, self._data)
        return self._observe(np.zeros(4)), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        data, gates = self._data, self._scene.gates
        gate, turn = gates[self._gate], RATE_GAIN * (5 * action[:3] - data.qvel[3:])
        before = np.linalg.norm(gate["pos"] - data.qpos[:3])
        data.ctrl = self._mix @ np.append(turn, GRAVITY * (1 + action[3]))
        mujoco.mj_step(self._model, data, self._substeps)
        offset = gate["pos"] - data.qpos[:3]
        after = np.linalg.norm(offset)
        self._gate += bool(after < 0.5 and offset @ gate["axes"][0] < 0)
        ended = data.ncon > 0 or after > 20 or self._gate == len(gates) - 1
        return self._observe(action), float(before - after), bool(ended), data.time >= self._scene.time_limit, {}

    def _observe(self, action: np.ndarray) -> np.ndarray:
        data, gates = self._data, self._scene.gates[self._gate : self._gate + 2]
        axes = data.xmat[-1].reshape(3, 3)
        vectors = np.vstack(
            [data.qvel[:3], data.qacc[:3], data.qpos[:3], gates["pos"] - data.qpos[:3], gates["axes"][:, 0]]
        )
        return np.concatenate([(vectors @ axes).ravel(), axes[2], data.qvel[3:], action])


def steps_per_s(path: str, preset: str) -> float:
    """The better of all worlds in one process, and 16 processes with the same size of rollout."""
    cfg, rates = fresh(preset, [], None).cfg, []
    make = partial(TrackEnv, path, cfg)
    for envs in (SubprocVecEnv([make] * PROCESSES, start_method="fork"), DummyVecEnv([make] * cfg.num_envs)):
        networks = {"net_arch": {"pi": cfg.policy.layers, "vf": cfg.ppo.critic_layers}, "activation_fn": torch.nn.SiLU}
        model = PPO(
            "MlpPolicy",
            VecNormalize(envs),
            n_steps=cfg.rollout_steps // envs.num_envs,
            batch_size=cfg.ppo.minibatch,
            n_epochs=cfg.ppo.epochs,
            policy_kwargs={**networks, "log_std_init": cfg.policy.log_std},
            device="cpu",
        )
        rates.append(rate(partial(model.learn, cfg.rollout_steps, reset_num_timesteps=False), cfg.rollout_steps))
        envs.close()
    return max(rates)


if __name__ == "__main__":
    print(steps_per_s(*sys.argv[1:]))
