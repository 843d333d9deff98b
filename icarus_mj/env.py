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
from icarus_mj.tasks import endings
from icarus_mj.tasks.config import TaskConfig
from icarus_mj.tasks.endings import Outcome
from icarus_mj.tasks.observations import Sensed, privileged, state
from icarus_mj.tasks.race import TASKS
from icarus_mj.tasks.rewards import Transition, weighted_terms
from randomization.imaging import ImagingConfig
from randomization.looks import LooksConfig
from randomization.streams import fork, uniform

Ids = NDArray[np.int64]
Observation = dict[str, Tensor]  # "privileged" and "nearness" are not for policies
MAX_ENVS = 65_536
RENDERERS = ("builtin", "mujoco", "filament")
EVERY = slice(None)


@dataclass
class EnvConfig(FleetConfig):
    seed: int = field(default=0, metadata={"min": 0, "max": 2**63 - 1})
    num_envs: int = field(default=512, metadata={"min": 1, "max": MAX_ENVS})
    device: str = field(default="cpu", metadata={"choices": ("cpu",)})
    images: bool = True  # without them, nothing is drawn, and there is no "image" or "nearness"
    renderer: str = field(default=RENDERERS[0], metadata={"choices": RENDERERS})  # the others also judge touches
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
    passes: NDArray[np.float64]  # (n, G, 3) at each gate: time, speed, and degrees off its normal; NaN if not passed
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

    `source` assigns the episodes, and defaults to endless training; it may be replaced between steps. If `blind`,
    each camera looks into a generated world other than the one that its vehicle is in.
    """

    def __init__(self, cfg: EnvConfig, source: Source | None = None, blind: bool = False) -> None:
        cfg.task.check()
        self.cfg, self.dt_s, self.device = cfg, 1.0 / cfg.control_hz, torch.device(cfg.device)
        self.fleet = Fleet(cfg, cfg.num_envs)
        self.source = source or endless(cfg.world, cfg.seed, radius=self.fleet.airframe.radius)
        self.worlds = Worlds(cfg.num_envs)
        self._seen = Worlds(cfg.num_envs) if blind and cfg.images else self.worlds
        self.task = TASKS[cfg.task.name](cfg.task, self.worlds, self.device)
        self.renderer: Any = None
        self._distance = swept_distance
        if cfg.renderer != "builtin":
            from icarus_mj.plain.referee import referee

            self.renderer, self._distance = referee(cfg, self.worlds, self._seen, self.source.split)
        elif cfg.images:
            self.renderer = Renderer(self._seen, cfg.quality, cfg.looks, cfg.imaging, self.source.split)
        self._all = np.arange(cfg.num_envs)
        self.episode = np.zeros(cfg.num_envs, np.int64)  # the number of each world's current episode
        self.steps = np.zeros(cfg.num_envs, np.int64)  # taken in it
        fleet = self.fleet
        # The lowest action, the highest, and the one that hovers.
        self.limits = self._tensor(np.stack([fleet.action_low, fleet.action_high, fleet.hover_action])).float()
        self.last_action = self.limits[2].repeat(cfg.num_envs, 1)
        self._clearance, self._min_clearance, self._path, self._return = self._tensor(np.zeros((4, cfg.num_envs)))

    def reset(self) -> Observation:
        """Begins every world's current episode anew."""
        self._begin(self._all)
        return self.observe()

    def step(self, action: Tensor) -> Step:
        """`action` (N, A) is in physical units, and is clipped to `limits`."""
        command = self._checked(action)
        self.fleet.step(command.numpy())
        self.steps += 1
        self._keep_time()
        transition = self._transition(command)
        terms = weighted_terms(transition, self.cfg.task)
        reward = torch.stack(list(terms.values())).sum(0)
        self._return += reward
        self.last_action[:] = command

        obs, outcome = self.observe(), transition.outcome
        ended = self._ended(outcome.cpu().numpy(), obs)
        if len(ended.ids):
            self.episode[ended.ids] += 1
            self._begin(ended.ids)
            rows = self._tensor(ended.ids)
            for name, first in self.observe(ended.ids).items():
                obs[name].index_copy_(0, rows, first)
        truncated = outcome == Outcome.timeout
        return Step(obs, reward, (outcome != Outcome.flying) & ~truncated, truncated, terms, ended)

    def sensed(self, ids: Ids | slice = EVERY) -> Sensed:
        """What the terms of `state` are made from."""
        estimate, imu = self._tensor(self.fleet.estimate[ids]), self._tensor(self.fleet.imu[ids])
        return Sensed(estimate, imu, self.last_action[ids], self.task.goal[ids], self.task.gates_ahead(ids))

    def observe(self, ids: Ids | slice = EVERY) -> Observation:
        fleet, task, sensed = self.fleet, self.cfg.task, self.sensed(ids)
        motion = torch.cat([self._tensor(part[ids]) for part in (fleet.pos, fleet.quat, fleet.vel_w, fleet.rate_b)], 1)
        truth = Sensed(motion, sensed.imu, sensed.last_action, sensed.goal, sensed.gates)
        hidden = self._tensor(fleet.wind_w[ids]), self._tensor(fleet.mass_ratio[ids]), self._clearance[ids]
        obs = {
            # Worked out in doubles, since torch's last bit depends on a row's place in the batch.
            "state": state(sensed, task).float(),
            "imu": sensed.imu.float(),
            "first": self._tensor(self.steps[ids] == 0),
            "privileged": privileged(truth, *hidden, task).float(),
        }
        if self.cfg.images:
            view = self._all[ids], fleet.camera_motion[ids], self.steps[ids], fleet.camera_latency[ids]
            frames = self.renderer.draw(self.cfg.camera, *view, segmentation=False)
            obs |= {"image": self._tensor(frames.rgb), "nearness": self._tensor(nearness(frames.depth))}
        return obs

    def state_dict(self) -> dict[str, Any]:
        """All that is needed to go on exactly. Scenes and looks follow from the episodes' numbers."""
        groups: dict[str, dict[str, Any]] = {"env": self._counters(), "fleet": self.fleet.state_dict()}
        return {
            name: {k: torch.as_tensor(v).to("cpu", copy=True) for k, v in group.items()}
            for name, group in groups.items()
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.episode[:] = state["env"]["episode"].numpy()
        self._load_worlds(self._all)
        for name, own in self._counters().items():
            saved = state["env"][name]
            shared = tuple(map(slice, np.minimum(own.shape, saved.shape)))  # room for gates follows the longest track
            own[shared] = saved[shared].to(own.device)
        self._keep_time()
        self.fleet.load_state_dict({name: value.numpy() for name, value in state["fleet"].items()})

    def _tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def _keep_time(self) -> None:
        self.worlds.time_s[:] = self._seen.time_s[:] = self.steps * self.dt_s

    def _counters(self) -> dict[str, Tensor]:
        names = ("episode", "steps", "last_action", "_clearance", "_min_clearance", "_path", "_return")
        return {name.lstrip("_"): torch.as_tensor(getattr(self, name)) for name in names} | self.task.counters()

    def _checked(self, action: Tensor) -> Tensor:
        if action.shape != self.last_action.shape:
            raise InputError(f"the action must have shape {tuple(self.last_action.shape)}, not {tuple(action.shape)}")
        if action.isnan().any():
            raise InputError(f"the action of world {int(action.isnan().any(1).int().argmax())} holds a NaN")
        return action.detach().to(self.limits).clamp(self.limits[0], self.limits[1])

    def _transition(self, command: Tensor) -> Transition:
        fleet, path, time_s = self.fleet, self._tensor(self.fleet.path), self._tensor(self.worlds.time_s)
        distance = self._tensor(self._distance(self.worlds, self._all, fleet.path, self.dt_s))
        self._clearance[:] = clearance = distance - fleet.airframe.radius
        torch.minimum(self._min_clearance, self._clearance, out=self._min_clearance)
        self._path += path.diff(dim=1).norm(dim=-1).sum(1)
        progress = self.task.advance(path, time_s, self.dt_s)
        late = time_s + self.dt_s > self.task.time_limit + 1e-9
        return Transition(
            self.dt_s,
            (progress.target - path[:, 0]).norm(dim=1).float(),
            (progress.target - path[:, -1]).float(),
            progress.normal.float(),
            progress.passed,
            *(self._tensor(part).float() for part in (fleet.quat, fleet.vel_w, fleet.rate_b)),
            clearance_m=clearance,
            action_change=command - self.last_action,
            wind_m_s=self._tensor(fleet.wind_w).norm(dim=-1).float(),
            outcome=endings.outcome(self._tensor(fleet.diverged), clearance, progress.finished, progress.inside, late),
        )

    def _ended(self, outcome: NDArray[np.int64], obs: Observation) -> Ended:
        ids = np.flatnonzero(outcome)
        rows, draws = self._tensor(ids), self.fleet.draws | (self.renderer.draws if self.cfg.images else {})
        pose = torch.cat([self._tensor(self.fleet.pos), self._tensor(self.fleet.quat)], 1)
        results = (self._path, self._min_clearance, self._return, pose, self.task.passes)
        path_m, min_clearance_m, reward, last_pose, passes = (
            each.index_select(0, rows).cpu().numpy() for each in results
        )
        return Ended(
            ids,
            outcome[ids],
            self.steps[ids] / self.cfg.control_hz,
            path_m,
            min_clearance_m,
            reward,
            last_pose,
            passes,
            {name: values[ids] for name, values in draws.items()},
            {name: value.index_select(0, rows) for name, value in obs.items()},
        )

    def _load_worlds(self, ids: Ids) -> Episodes:
        episodes = self.source.episodes(ids, self.episode[ids])
        self.worlds.put(ids, episodes.scenes)
        self.worlds.pick_starts(ids, uniform(fork(episodes.keys, "place")))
        self.task.load(ids)
        if self._seen is not self.worlds:
            self._seen.put(ids, map(elsewhere, episodes.scenes, fork(episodes.keys, "blind")))
        if self.renderer:
            self.renderer.dress(ids, episodes.keys)
        return episodes

    def _begin(self, ids: Ids) -> None:
        episodes, task, radius = self._load_worlds(ids), self.cfg.task, self.fleet.airframe.radius
        pos, yaw, vel = self.task.start(ids, episodes.keys, self.source.jitter)
        if self.source.jitter:
            draws = 2.0 * uniform(fork(episodes.keys, "start"), 7) - 1.0
            room = swept_distance(self.worlds, ids, pos[:, None]) - radius  # no jitter uses over half of it
            pos = pos + draws[:, :3] * np.minimum(task.start_jitter_m, room / (2 * np.sqrt(3)))[:, None]
            pos = pos.clip(self.worlds.bounds[ids, 0], self.worlds.bounds[ids, 1])
            yaw, vel = yaw + task.start_jitter_rad * draws[:, 3], vel + task.start_speed_m_s * draws[:, 4:]
        self.fleet.reset(ids, episodes.keys, pos, yaw, vel, episodes.wind_m_s, self.worlds.doorways[ids])
        rows, room = self._tensor(ids), swept_distance(self.worlds, ids, pos[:, None]) - radius
        self._clearance[rows] = self._min_clearance[rows] = self._tensor(room).double()
        self.steps[ids] = self._path[rows] = self._return[rows] = 0
        self.last_action[rows] = self.limits[2]
