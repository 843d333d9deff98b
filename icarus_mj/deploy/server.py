"""One simulated vehicle behind MAVLink and a stream of frames."""

import dataclasses
import json
import math
import select
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from icarus_mj.deploy.autopilot import Autopilot
from icarus_mj.deploy.channel import Channel
from icarus_mj.deploy.clocks import RESEND_S
from icarus_mj.deploy.course import write_gates
from icarus_mj.deploy.lens import simulated
from icarus_mj.deploy.motion import GRAVITY, flipped
from icarus_mj.deploy.stream import chunks
from icarus_mj.env import Env
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Layouts, Trial, assigned
from icarus_mj.errors import InputError
from icarus_mj.tasks.endings import Outcome
from icarus_mj.vehicle.load import load_airframe
from randomization.streams import episode_keys

SPLIT = "test"
AIGP_FRAME_HZ = 30


class Result(NamedTuple):
    outcome: Outcome
    time_s: float


def draw_trials(cfg: EnvConfig, world: str, count: int, wind_m_s: float) -> list[Trial]:
    """Episodes that training never meets, in a kind of world, a map or a folder of maps."""
    keys = episode_keys(cfg.seed, f"{SPLIT}/served", np.arange(count), 0)
    layouts = Layouts(dataclasses.replace(cfg.world, mix={world: 1.0}), load_airframe(cfg.airframe).radius)
    return [Trial(scene, key, wind_m_s) for scene, key in zip(layouts(keys), keys, strict=True)]


class Server:
    """The vehicle hangs still at each trial's start until it is engaged. When the episode ends, it is disarmed.

    It has no clock of its own: each `step` is one control period. Frames are JPEGs of `jpeg` quality, or lossless.
    """

    def __init__(
        self,
        cfg: EnvConfig,
        trials: Sequence[Trial],
        link: Channel,
        frames: Channel,
        interface: str = "px4",
        jpeg: int | None = None,
    ) -> None:
        if cfg.action not in ("velocity", "velocity_no_yaw", "rates"):
            raise InputError(f"action={cfg.action} cannot be served; MAVLink set-points here are velocity or rates")
        self.env = Env(dataclasses.replace(cfg, num_envs=1), assigned(trials, 1, SPLIT))
        self._trials, self._link, self._frames, self._interface, self._jpeg = trials, link, frames, interface, jpeg
        self._max_accel = float(self.env.limits[1, 3]) if cfg.action == "rates" else None
        self.autopilot = Autopilot(link, interface, self._max_accel)
        self.env.reset()
        self.env.step(self.env.last_action.clone())  # loads now the kernels that would stall the first flight
        self.env.episode[:] = 0
        self._obs, self._steps, self._frame = self.env.reset(), 1, -1
        self._final_pose: np.ndarray | None = None

    @property
    def now_s(self) -> float:
        return self._steps / self.env.cfg.control_hz

    def publish(self) -> None:
        """The frame goes first, so that it is there when the state's last message is."""
        self._frames.receive()  # to learn who wants frames
        frame = self._steps if self._interface == "px4" else min(math.floor(AIGP_FRAME_HZ * self.now_s), self._steps)
        if "image" in self._obs and frame > self._frame:
            self._frame = frame
            for chunk in chunks(self._obs["image"][0].cpu().numpy(), frame, round(1e9 * self.now_s), self._jpeg):
                self._frames.send(chunk)
        estimate = self._estimate()
        if self._final_pose is not None:  # the environment has moved on to the next start
            estimate[:7] = self._final_pose
        self.autopilot.publish(self.now_s, estimate, np.array(self.env.fleet.imu[0].tolist()))

    def await_answer(self) -> bool:
        """In lock-step: whether the client has finished with this step. If it is silent, the step is sent again."""
        if not select.select([self._link], [], [], RESEND_S)[0]:
            self.autopilot.beat(self.now_s)
            self.publish()
        self.autopilot.poll(self.now_s)
        return self.autopilot.synced_ns >= round(1e9 * self.now_s)

    def step(self) -> Result | None:
        """The result, if an episode ended."""
        autopilot, result, self._final_pose = self.autopilot, None, None
        autopilot.poll(self.now_s)
        if autopilot.airborne:
            action = autopilot.action(self.now_s, self._estimate())[None, : self.env.limits.shape[1]]
            step = self.env.step(torch.from_numpy(action))
            self._obs = step.obs
            if len(step.ended.ids):
                result = Result(Outcome(step.ended.outcome[0]), float(step.ended.time_s[0]))
                self._final_pose = step.ended.pose[0]
                autopilot.tell(f"{result.outcome.name} after {result.time_s:.2f} s")
                autopilot.land()
        autopilot.airborne |= autopilot.engaged  # it is let go a step later, once the client has heard
        self._steps += 1
        return result

    def runner_options(self, folder: Path) -> list[str]:
        """What `fly` must be told of this vehicle and of its next episode. Files go in `folder`."""
        cfg, scene = self.env.cfg, self._trials[int(self.env.episode[0]) % len(self._trials)].scene
        words = ["--arm", "--offboard"] if self._interface == "px4" else ["--interface", "aigp", "--arm"]
        if cfg.images:
            (path := folder / "camera.json").write_text(json.dumps(dataclasses.asdict(simulated(cfg.camera))))
            words += ["--calibration", str(path)]
        if self._max_accel:
            words += ["--hover-thrust", f"{GRAVITY / self._max_accel:.6f}", "--max-speed", "inf"]
        if self._interface == "aigp-round2":
            return words
        if cfg.task.name == "race":
            write_gates(path := folder / "gates.csv", np.hstack([scene.gates["pos"], scene.gates["axes"][:, 0]]))
            return [*words, "--gates", str(path), "--radius", f"{np.hypot(*scene.gates['half'].T).max():.3f}"]
        goal = (f"{part:.6f}" for part in flipped(self.env.worlds.goal[0]))  # it moves with the episode's start
        return [*words, "--goal-ned", *goal, "--radius", f"{max(scene.goal_radius, 0.1):g}"]

    def _estimate(self) -> np.ndarray:
        return np.array(self.env.fleet.estimate[0].tolist())
