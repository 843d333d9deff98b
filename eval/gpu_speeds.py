"""The benchmarks of one device, at 64×64 in medium corridors. Each yields rows of (what, a second, target or 0)."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from eval.timing import rate
from icarus_mj.config import load_config
from icarus_mj.env import Env
from icarus_mj.env_config import EnvConfig
from icarus_mj.physics.config import FleetConfig
from icarus_mj.physics.fleet import Fleet
from icarus_mj.policy.file import load_policy
from icarus_mj.tables import upload
from randomization.streams import episode_keys
from train.config import TrainConfig
from train.setup import fresh
from train.trainer import Trainer

Rows = Iterator[tuple[str, float, int]]
FRAME_TARGETS = {"fast": 2_000_000, "photo": 500_000}
TRAINING_TARGET = 150_000
PPO_ALONE = ("imitation.share=0", "ppo.critic_warmup=0", "ppo.anchor_weight=0", "ppo.action_repeat=1")
CRUISE = (2.5, 0.0, 0.0, 0.0)


def hovering(physics: str, worlds: int, device: torch.device) -> tuple[Callable[[], None], int]:
    """A control step of a fleet, with its controller, wind and sensors, and the physics steps that it takes."""
    cfg, ids = FleetConfig(physics=physics), np.arange(worlds)
    fleet = Fleet(cfg, worlds, device)
    fleet.reset(ids, episode_keys(0, "test", ids, 0), [0, 0, 10], 0.0, [0, 0, 0])
    action = upload(np.tile(fleet.hover_action, (worlds, 1)), fleet.device)
    return partial(fleet.step, action), worlds * cfg.physics_hz // cfg.control_hz


class DeviceSpeeds:
    def __init__(self, device: torch.device, worlds: int) -> None:
        self._device, self._worlds, self._real = device, worlds, device.type == "cuda"
        self._settings = [f"device={device}", f"num_envs={worlds}"]

    def physics(self) -> Rows:
        yield "MJX, physics steps/s", self._rate(*hovering("mjx", self._worlds, self._device)), 0

    def render(self) -> Rows:
        """Each camera is in a world of its own, somewhere along its route, and cruising."""
        for quality, target in FRAME_TARGETS.items():
            env, ids = self._env(quality), np.arange(self._worlds)
            motion = np.tile([0, 0, 0, 1, 0, 0, 0, *CRUISE[:3], 0, 0, 0], (len(ids), 1))
            for i, scene in env.worlds.scenes.items():
                assert scene.route is not None
                motion[i, :3] = scene.route[i * len(scene.route) // len(ids)]
            there = upload(motion, self._device) if self._real else motion
            draw = partial(env.renderer.draw, env.cfg.camera, ids, there, segmentation=False)
            yield f"render, {quality}, frames/s", self._rate(draw, len(ids)), target

    def env(self) -> Rows:
        """Flying straight, episodes are short, so there are more resets than in training."""
        for quality in FRAME_TARGETS:
            env = self._env(quality)
            step = partial(env.step, env.limits.new_tensor(CRUISE).expand(self._worlds, -1))
            for _ in range(100 if self._real else 1):  # until episodes end at a steady rate
                step()
            yield f"environment, {quality}, steps/s", self._rate(step, self._worlds), 0

    def ppo(self) -> Rows:
        for quality in FRAME_TARGETS:
            cfg = load_config(TrainConfig, overrides=[*self._training(), *PPO_ALONE, f"quality={quality}"])
            yield f"PPO loop, {quality}, steps/s", self._loop_rate(Trainer(cfg, load_policy())), TRAINING_TARGET

    def imitation(self) -> Rows:
        cfg = load_config(TrainConfig, overrides=self._training())
        yield f"imitation loop, {cfg.quality}, views/s", self._loop_rate(Trainer(cfg)), TRAINING_TARGET

    def race(self) -> Rows:
        yield (
            "PPO loop, race from state, steps/s",
            self._loop_rate(Trainer(fresh("race", self._training(), None).cfg)),
            0,
        )

    def _env(self, quality: str) -> Env:
        env = Env(load_config(EnvConfig, overrides=[*self._settings, f"quality={quality}"]))
        env.reset()
        return env

    def _training(self) -> list[str]:
        """Minibatches grow with the worlds, so that an update takes as many steps of the optimiser as on a CPU."""
        size = 2 * self._worlds
        return [*self._settings, "steps=1e10", f"ppo.minibatch={size}", f"imitation.minibatch={size}"]

    def _loop_rate(self, trainer: Trainer) -> float:
        for _ in range(2 * self._real):  # until episodes end at a steady rate
            trainer.update()
        return self._rate(trainer.update, trainer.cfg.rollout_steps)

    def _rate(self, work: Callable[[], object], items: int) -> float:
        def finished() -> None:
            work()
            torch.cuda.synchronize(self._device)

        return rate(finished, items, 3, 1.0) if self._real else rate(work, items, 1, 0.0)
