"""The one batched environment.

A step is: action → controller and MuJoCo, in wind → swept clearance → reward and ending → image and
state → reset of the ended, and their first observation.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.episodes import Episodes, Source, WorldConfig, elsewhere, endless
from icarus_mj.errors import InputError
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.physics.fleet import Fleet, FleetConfig
from icarus_mj.rendering.camera import CameraConfig
from icarus_mj.rendering.nearness import nearness
from icarus_mj.rendering.renderer import QUALITIES, Renderer
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks import navigate
from icarus_mj.tasks.navigate import Outcome, TaskConfig, Transition
from randomization.imaging import ImagingConfig
from randomization.looks import LooksConfig
from randomization.streams import fork, uniform

Ids = NDArray[np.int64]
Observation = dict[str, Tensor]  # "privileged" and "nearness" are not for policies
MAX_ENVS = 65_536


@dataclass
class EnvConfig(FleetConfig):
    seed: int = field(default=0, metadata={"min": 0, "max": 2**63 - 1})
    num_envs: int = field(default=512, metadata={"min": 1, "max": MAX_ENVS})
    device: str = field(default="cpu", metadata={"choices": ("cpu",)})
    quality: str = field(default=QUALITIES[0], metadata={"choices": QUALITIES})
    camera: CameraConfig = field(default_factory=CameraConfig)
    world: WorldConfig = field(default_factory=WorldConfig)
    looks: LooksConfig = field(default_factory=LooksConfig)
    imaging: ImagingConfig = field(default_factory=ImagingConfig)
    task: TaskConfig = field(default_factory=TaskConfig)


class Ended(NamedTuple):
    """The episodes that ended in a step, as they stood before their worlds were reset."""

    ids: Ids  # (n,)
    outcome: NDArray[np.int64]  # (n,) of `Outcome`
    time_s: NDArray[np.float64]
    path_m: NDArray[np.float64]
    min_clearance_m: NDArray[np.float64]
    reward: NDArray[np.float64]  # summed over the episode
    pose: NDArray[np.float64]  # (n, 7) position and attitude
    draws: dict[str, NDArray[np.float64]]  # (n, ...) the randomised values in force, by config key
    obs: Observation


class Step(NamedTuple):
    obs: Observation  # of the next episode where one ended
    reward: Tensor  # (N,)
    terminated: Tensor  # (N,) ended for any reason but time
    truncated: Tensor  # (N,) ran out of time
    terms: dict[str, Tensor]  # (N,) each: the weighted parts of the reward
    ended: Ended


class Env:
    """`cfg.num_envs` vehicles, each in a world of its own. Nothing that it returns is written to again.

    `source` assigns the episodes, and defaults to endless training. If `blind`, each camera looks into a
    generated world other than the one that its vehicle is in.
    """

    def __init__(self, cfg: EnvConfig, source: Source | None = None, blind: bool = False) -> None:
        self.cfg, self.dt_s = cfg, 1.0 / cfg.control_hz
        self.fleet = Fleet(cfg, cfg.num_envs)
        self.source = source or endless(cfg.world, cfg.seed, radius=self.fleet.airframe.radius)
        self.worlds = Worlds(cfg.num_envs)
        seen = Worlds(cfg.num_envs) if blind else self.worlds
        self.renderer = Renderer(seen, cfg.quality, cfg.looks, cfg.imaging, self.source.split)
        self._all = np.arange(cfg.num_envs)
        self.episode = np.zeros(cfg.num_envs, np.int64)  # the number of each world's current episode
        self.steps = np.zeros(cfg.num_envs, np.int64)  # taken in it
        self.last_action = np.zeros((cfg.num_envs, len(self.fleet.action_high)), np.float32)
        self._clearance, self._min_clearance, self._path, self._return = np.zeros((4, cfg.num_envs))

    def reset(self) -> Observation:
        """Begins every world's current episode anew."""
        self._begin(self._all)
        return self.observe()

    def step(self, action: Tensor) -> Step:
        """`action` (N, A) is in physical units, and is clipped to the fleet's limits."""
        command = self._checked(action)
        self.fleet.step(command)
        self.steps += 1
        self._keep_time()
        transition = self._transition(command)
        task = self.cfg.task
        terms = {name: weight * navigate.REWARDS[name](transition, task) for name, weight in task.rewards.items()}
        reward = torch.stack(list(terms.values())).sum(0)
        self._return += reward.numpy()
        self.last_action[:] = command

        obs, outcome = self.observe(), transition.outcome
        ended = self._ended(outcome.numpy(), obs)
        if len(ended.ids):
            self.episode[ended.ids] += 1
            self._begin(ended.ids)
            for name, first in self.observe(ended.ids).items():
                obs[name].numpy()[ended.ids] = first.numpy()
        truncated = outcome == Outcome.timeout
        return Step(obs, reward, (outcome != Outcome.flying) & ~truncated, truncated, terms, ended)

    def observe(self, ids: Ids | None = None) -> Observation:
        fleet, ids = self.fleet, self._all if ids is None else ids
        motion, delay_s = fleet.camera_motion[ids], fleet.camera_latency[ids]
        frames = self.renderer.draw(self.cfg.camera, ids, motion, self.steps[ids], delay_s, segmentation=False)
        known = (fleet.estimate, self.worlds.goal, self.last_action)
        truth = (fleet.quat, fleet.vel_w, fleet.wind_w, fleet.mass_ratio, self._clearance)
        return {
            "image": torch.from_numpy(frames.rgb),
            # Worked out in doubles, since torch's last bit depends on a row's place in the batch.
            "state": navigate.state(*(torch.from_numpy(array[ids]) for array in known)).float(),
            "imu": torch.from_numpy(fleet.imu[ids]).float(),
            "privileged": navigate.privileged(*(torch.from_numpy(array[ids]) for array in truth)).float(),
            "nearness": torch.from_numpy(nearness(frames.depth)),
        }

    def state_dict(self) -> dict[str, Any]:
        """All that is needed to go on exactly. Scenes and looks follow from the episodes' numbers."""
        groups = {"env": self._counters(), "fleet": self.fleet.state_dict()}
        return {group: {k: torch.from_numpy(v.copy()) for k, v in arrays.items()} for group, arrays in groups.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, array in self._counters().items():
            array[:] = state["env"][name].numpy()
        self._load_worlds(self._all)
        self._keep_time()
        self.fleet.load_state_dict({name: value.numpy() for name, value in state["fleet"].items()})

    def _keep_time(self) -> None:
        self.worlds.time_s[:] = self.renderer.worlds.time_s[:] = self.steps * self.dt_s

    def _counters(self) -> dict[str, np.ndarray]:
        names = ("episode", "steps", "last_action", "_clearance", "_min_clearance", "_path", "_return")
        return {name.lstrip("_"): getattr(self, name) for name in names}

    def _checked(self, action: Tensor) -> NDArray[np.float32]:
        command = action.detach().numpy()
        if command.shape != self.last_action.shape:
            raise InputError(f"the action must have shape {self.last_action.shape}, not {command.shape}")
        if np.isnan(command).any():
            raise InputError(f"the action of world {np.isnan(command).any(1).argmax()} holds a NaN")
        return np.clip(command, self.fleet.action_low, self.fleet.action_high).astype(np.float32)

    def _transition(self, command: NDArray[np.float32]) -> Transition:
        worlds, path = self.worlds, self.fleet.path
        self._clearance[:] = swept_distance(worlds, self._all, path, self.dt_s) - self.fleet.airframe.radius
        np.minimum(self._min_clearance, self._clearance, out=self._min_clearance)
        offset = torch.from_numpy(path - worlds.goal[:, None])
        bounds = torch.from_numpy(worlds.bounds - worlds.goal[:, None])
        radius, normal = torch.from_numpy(worlds.goal_radius), torch.from_numpy(worlds.goal_normal)
        self._path += offset.diff(dim=1).norm(dim=-1).sum(1).numpy()
        clearance, ranges = torch.from_numpy(self._clearance).float(), offset[:, [0, -1]].norm(dim=-1).float()
        outcome = navigate.outcome(
            diverged=torch.from_numpy(self.fleet.diverged),
            clearance_m=clearance,
            reached=navigate.reached(offset, radius, normal, bounds),
            inside=navigate.inside(offset[:, -1], bounds),
            late=torch.from_numpy((self.steps + 1) * self.dt_s > worlds.time_limit + 1e-9),
        )
        change = torch.from_numpy(command - self.last_action)
        wind = torch.from_numpy(self.fleet.wind_w).norm(dim=-1).float()
        return Transition(self.dt_s, ranges[:, 0], ranges[:, 1], clearance, change, wind, outcome)

    def _ended(self, outcome: NDArray[np.int64], obs: Observation) -> Ended:
        ids = np.flatnonzero(outcome)
        return Ended(
            ids,
            outcome[ids],
            self.steps[ids] / self.cfg.control_hz,
            self._path[ids],
            self._min_clearance[ids],
            self._return[ids],
            np.concatenate([self.fleet.pos[ids], self.fleet.quat[ids]], axis=1),
            {name: values[ids] for name, values in (self.fleet.draws | self.renderer.draws).items()},
            {name: torch.from_numpy(value.numpy()[ids]) for name, value in obs.items()},
        )

    def _load_worlds(self, ids: Ids) -> Episodes:
        episodes = self.source.episodes(ids, self.episode[ids])
        self.worlds.put(ids, episodes.scenes)
        self.worlds.pick_starts(ids, uniform(fork(episodes.keys, "place")))
        if self.renderer.worlds is not self.worlds:
            self.renderer.worlds.put(ids, map(elsewhere, episodes.scenes, fork(episodes.keys, "blind")))
        self.renderer.dress(ids, episodes.keys)
        return episodes

    def _begin(self, ids: Ids) -> None:
        episodes, task, radius = self._load_worlds(ids), self.cfg.task, self.fleet.airframe.radius
        pos, yaw, vel = self.worlds.start[ids], self.worlds.start_yaw[ids], np.zeros((len(ids), 3))
        if self.source.jitter:
            draws = 2.0 * uniform(fork(episodes.keys, "start"), 7) - 1.0
            room = swept_distance(self.worlds, ids, pos[:, None]) - radius  # no jitter uses over half of it
            pos = pos + draws[:, :3] * np.minimum(task.start_jitter_m, room / (2 * np.sqrt(3)))[:, None]
            pos = pos.clip(self.worlds.bounds[ids, 0], self.worlds.bounds[ids, 1])
            yaw, vel = yaw + task.start_jitter_rad * draws[:, 3], task.start_speed_m_s * draws[:, 4:]
        self.fleet.reset(ids, episodes.keys, pos, yaw, vel, episodes.wind_m_s, self.worlds.doorways[ids])
        self._clearance[ids] = self._min_clearance[ids] = swept_distance(self.worlds, ids, pos[:, None]) - radius
        self.steps[ids] = self._path[ids] = self._return[ids] = 0
        self.last_action[ids] = self.fleet.hover_action
