"""The usual way to train a racer from state: Stable-Baselines3 over plain MuJoCo environments.

Run as `python -m eval.sb3_race PRESET`, it prints steps a second with that preset's networks and settings. The
environment has one fixed track, a bare rate controller and no randomisation, drag or wind, which favours it.
MuJoCo's profiling clock and torch's checks of distributions are off, since we pay for neither.
"""

import math
import sys
from functools import partial
from typing import Any

import gymnasium
import mujoco
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, VecNormalize

from eval.timing import rate
from icarus_mj.episodes import endless
from icarus_mj.physics.engine import CLOCK
from icarus_mj.plain.export import exported, undressed
from icarus_mj.vehicle.algebra import GRAVITY
from icarus_mj.vehicle.load import load_airframe
from icarus_mj.vehicle.mjcf import vehicle_spec
from train.config import TrainConfig
from train.setup import fresh

RATE_GAIN, PROCESSES, STATES = 20.0, 16, 31


class Track:
    """What all environments share, so that hundreds are made in a moment."""

    def __init__(self, cfg: TrainConfig) -> None:
        first = np.zeros(1, np.int64)
        self.scene = scene = endless(cfg.world, 0).episodes(first, first).scenes[0]
        airframe, spec = load_airframe(cfg.airframe), exported(undressed(scene))
        spec.option.timestep, spec.memory = 1 / cfg.physics_hz, 1 << 18
        spec.attach(vehicle_spec(airframe, cfg.physics_hz), prefix="own/", frame=spec.worldbody.add_frame())
        self.model, self.substeps = spec.compile(), cfg.physics_hz // cfg.control_hz
        self.centres, self.normals = scene.gates["pos"].copy(), scene.gates["axes"][:, 0].copy()
        torques = [[*np.cross(rotor.pos_m, [0, 0, 1])[:2], rotor.torque_per_thrust_m, 1] for rotor in airframe.rotors]
        mix = np.linalg.inv(np.transpose(torques)) * [*airframe.inertia_kg_m2, airframe.mass_kg]
        # The rotors' thrusts are linear in the action and the body rates.
        self.of_action, self.of_rates = mix * [*[5 * RATE_GAIN] * 3, GRAVITY], -RATE_GAIN * mix[:, :3]
        self.hover = GRAVITY * mix[:, 3]


class TrackEnv(gymnasium.Env):
    observation_space = spaces.Box(-np.inf, np.inf, (STATES,), np.float64)
    action_space = spaces.Box(-1.0, 1.0, (4,))

    def __init__(self, track: Track) -> None:
        self._track, self._data, self._gate = track, mujoco.MjData(track.model), 0
        data, self._vectors = self._data, np.zeros((7, 3))
        self._pos, self._vel, self._rates, self._accel = data.qpos[:3], data.qvel[:3], data.qvel[3:], data.qacc[:3]
        self._axes = data.xmat[-1].reshape(3, 3)
        CLOCK.value = None  # `mujoco.set_mjcb_time(None)` would leave the default one

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        mujoco.mj_resetData(self._track.model, self._data)
        self._pos[:], self._gate = self._track.scene.start, 0
        mujoco.mj_forward(self._track.model, self._data)
        return self._observe(np.zeros(4)), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        track, data = self._track, self._data
        centre = track.centres[self._gate].tolist()
        before = math.dist(centre, self._pos.tolist())
        data.ctrl = track.hover + track.of_action @ action + track.of_rates @ self._rates
        mujoco.mj_step(track.model, data, track.substeps)
        after = math.dist(centre, self._pos.tolist())
        self._gate += bool(after < 0.5 and (centre - self._pos) @ track.normals[self._gate] < 0)
        ended = data.ncon > 0 or after > 20 or self._gate == len(track.centres) - 1
        return self._observe(action), before - after, ended, data.time >= track.scene.time_limit, {}

    def _observe(self, action: np.ndarray) -> np.ndarray:
        vectors, ahead = self._vectors, slice(self._gate, self._gate + 2)
        vectors[0], vectors[1], vectors[2] = self._vel, self._accel, self._pos
        vectors[3:5], vectors[5:] = self._track.centres[ahead] - self._pos, self._track.normals[ahead]
        return np.concatenate([(vectors @ self._axes).ravel(), self._axes[2], self._rates, action])


def loop_rate(envs: VecEnv, cfg: TrainConfig, rounds: int = 3) -> float:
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
    return rate(partial(model.learn, cfg.rollout_steps, reset_num_timesteps=False), cfg.rollout_steps, rounds)


def steps_per_s(preset: str) -> float:
    """The best of all worlds in one process and 16 processes with as large a rollout, on one thread or all."""
    cfg, rates = fresh(preset, [], None).cfg, []
    make, threads = partial(TrackEnv, Track(cfg)), {1, torch.get_num_threads()}
    torch.distributions.Distribution.set_default_validate_args(False)
    for envs in (SubprocVecEnv([make] * PROCESSES, start_method="fork"), DummyVecEnv([make] * cfg.num_envs)):
        for count in threads:
            torch.set_num_threads(count)
            rates.append(loop_rate(envs, cfg))
        envs.close()
    return max(rates)


if __name__ == "__main__":
    print(steps_per_s(*sys.argv[1:]))
