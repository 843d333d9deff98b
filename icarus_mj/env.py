"""The one batched environment.

A step is: action → controller and MuJoCo, in wind → swept clearance → reward and ending → reset of the
ended → image and state. On a GPU, only the outcomes and the figures of episodes that begin or end reach the host.
"""

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.config import check_config
from icarus_mj.devices import CPU, resolve
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Episodes, Source, elsewhere, endless
from icarus_mj.errors import InputError
from icarus_mj.launch import on_cuda
from icarus_mj.memory import PIXEL, require_memory
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.physics.draws import by_key
from icarus_mj.physics.fleet import Fleet
from icarus_mj.prefetch import Prefetcher
from icarus_mj.rendering.nearness import nearness
from icarus_mj.rendering.renderer import Frames, Renderer
from icarus_mj.scene.worlds import Worlds
from icarus_mj.stores import as_tensor, read, stored, write
from icarus_mj.tasks.known import sensed, states
from icarus_mj.tasks.observations import Sensed
from icarus_mj.tasks.rewards import weighted_terms
from icarus_mj.tasks.task import Task
from randomization.streams import fork, uniform

Ids = NDArray[np.int64]
Observation = dict[str, Tensor]  # "privileged" and "nearness" are not for policies
EVERY = slice(None)
GPU_WORLD_THREADS = 4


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
        check_config(cfg.task, "task.")
        self.cfg, self.dt_s, self.device = cfg, 1.0 / cfg.control_hz, resolve(cfg.device)
        place = self.device if cfg.renderer == "builtin" else CPU  # of scenes and physics: MuJoCo reads the host's
        pixels = cfg.images * cfg.num_envs * cfg.camera.width * cfg.camera.height
        require_memory({"views (num_envs, camera)": 0 if on_cuda(place) else pixels * PIXEL})
        self.fleet = fleet = Fleet(cfg, cfg.num_envs, place)
        self._radius = fleet.airframe.radius
        self.source = source or endless(cfg.world, cfg.seed, radius=self._radius)
        threads = GPU_WORLD_THREADS * on_cuda(place) if cfg.world_threads is None else cfg.world_threads
        self._prefetcher = Prefetcher(threads)
        self.worlds = Worlds(cfg.num_envs, place)
        self._seen = Worlds(cfg.num_envs, place) if blind and cfg.images else self.worlds
        self.task = Task(cfg.task, self.worlds, fleet, self.dt_s, self.device)
        self.renderer: Any = None
        self._distance: Any = swept_distance
        if cfg.renderer != "builtin":
            from icarus_mj.plain.referee import referee

            self.renderer, self._distance = referee(cfg, self.worlds, self._seen, self.source.split)
        elif cfg.images:
            self.renderer = Renderer(self._seen, cfg.drawn_quality, cfg.looks, cfg.imaging, self.source.split, cfg.seed)
        self._all = np.arange(cfg.num_envs)
        self.episode = np.zeros(cfg.num_envs, np.int64)  # the number of each world's current episode
        self.steps = np.zeros(cfg.num_envs, np.int64)  # taken in it
        # The lowest action, the highest, and the one that hovers.
        self.limits = self._tensor(np.stack([fleet.action_low, fleet.action_high, fleet.hover_action])).float()
        self.last_action = self.limits[2].repeat(cfg.num_envs, 1)
        self._none_ended: Ended | None = None

    def reset(self) -> Observation:
        """Begins every world's current episode anew."""
        self._begin(self._all)
        return self.observe()

    def step(self, action: Tensor) -> Step:
        """`action` (N, A) is in physical units, and is clipped to `limits`."""
        command = self._checked(action)
        self.fleet.step(command)
        self.steps += 1
        self._keep_time()
        distances = self._distance(self.worlds, self._all, self.fleet.path, self.dt_s)
        transition, terminated, truncated = self.task.judge(distances, command - self.last_action)
        terms = weighted_terms(transition, self.cfg.task)
        reward = reduce(torch.add, terms.values())
        self.task["return"].add_(reward)
        self.last_action.copy_(command)

        obs, ended = self._go_on(transition.outcome.cpu().numpy())
        return Step(obs, reward, terminated, truncated, terms, ended)

    def sensed(self, ids: Ids | slice = EVERY) -> Sensed:
        """What the terms of `state` are made from."""
        return sensed(self._known(ids), self.limits.shape[1])

    def observe(self, ids: Ids | slice = EVERY) -> Observation:
        return states(self._known(ids), self.limits.shape[1], self.cfg.task) | self._images(ids)

    def image_of(self, frames: Frames) -> Tensor:
        """The "image" observation. A depth byte is 255 / (1 + metres), and so 0 for the sky."""
        if self.cfg.camera_input == "rgb":
            return self._tensor(frames.rgb)
        return (self._tensor(frames.depth) + 1).reciprocal_().mul_(255).round_().byte()[..., None]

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
        return as_tensor(array, self.device)

    def _known(self, ids: Ids | slice) -> Tensor:
        return self.task.known(np.ascontiguousarray(self._all[ids]), self.last_action)

    def _images(self, ids: Ids | slice) -> Observation:
        if not self.cfg.images:
            return {}
        view = self._all[ids], self.fleet.camera_motion[ids], self.steps[ids], self.fleet.camera_latency[ids]
        frames = self.renderer.draw(self.cfg.camera, *view, segmentation=False)
        return {"image": self.image_of(frames), "nearness": self._tensor(nearness(frames.depth, self.worlds.device))}

    def _go_on(self, outcome: NDArray[np.int64]) -> tuple[Observation, Ended]:
        """Resets the worlds whose episodes ended. Returns every world's observation, and those episodes."""
        ids = np.flatnonzero(outcome)
        if not len(ids):
            obs = self.observe()
            if self._none_ended is None:
                self._none_ended = self._ended(ids, outcome, {name: value[:0].clone() for name, value in obs.items()})
            none = self._none_ended
            return obs, none._replace(draws=dict(none.draws), obs=dict(none.obs))
        ended = self._ended(ids, outcome, self.observe(ids))
        self.episode[ids] += 1
        self._begin(ids)
        return self.observe(), ended

    def _keep_time(self) -> None:
        self.worlds.time_s[:] = self._seen.time_s[:] = self.steps * self.dt_s

    def _counters(self) -> dict[str, Tensor]:
        own = {name: torch.as_tensor(getattr(self, name)) for name in ("episode", "steps", "last_action")}
        return own | self.task.counters()

    def _checked(self, action: Tensor) -> Tensor:
        if action.shape != self.last_action.shape:
            raise InputError(f"the action must have shape {tuple(self.last_action.shape)}, not {tuple(action.shape)}")
        if action.isnan().any():
            raise InputError(f"the action of world {int(action.isnan().any(1).int().argmax())} holds a NaN")
        return action.detach().to(self.limits).clamp(self.limits[0], self.limits[1])

    def _ended(self, ids: Ids, outcome: NDArray[np.int64], obs: Observation) -> Ended:
        (totals, passes), worlds = self.task.totals(ids), read(self.fleet.records, ids)
        cameras = self.renderer.draws if self.cfg.images else {}
        return Ended(
            ids,
            outcome[ids],
            self.steps[ids] / self.cfg.control_hz,
            totals["path"].copy(),
            totals["min_clearance"].copy(),
            totals["return"].copy(),
            np.concatenate([worlds["pos"], worlds["quat"]], 1),
            passes,
            by_key(worlds["draws"].copy()) | {name: values[ids] for name, values in cameras.items()},
            obs,
        )

    def _load_worlds(self, ids: Ids) -> Episodes:
        if self.source.jitter:  # in training: an evaluation's trials are made beforehand
            episodes = self._prefetcher.episodes(self.source, ids, self.episode[ids])
        else:
            episodes = self.source.episodes(ids, self.episode[ids])
        self.worlds.put(ids, episodes.scenes)
        self.worlds.pick_starts(ids, uniform(fork(episodes.keys, "place")))
        self.task.load(ids)
        if self._seen is not self.worlds:
            self._seen.put(ids, map(elsewhere, episodes.scenes, fork(episodes.keys, "blind"), strict=True))
        if self.renderer:
            self.renderer.dress(ids, episodes.keys)
        return episodes

    def _begin(self, ids: Ids) -> None:
        episodes = self._load_worlds(ids)
        start = self.task.start(ids, episodes.keys, self.source.jitter, partial(self._room, ids))
        self.fleet.reset(ids, episodes.keys, *start, episodes.wind_m_s, self.worlds.doorways[ids])
        self.steps[ids] = 0
        write(stored(self.last_action), ids, self.fleet.hover_action)

    def _room(self, ids: Ids, pos: NDArray[np.float64]) -> NDArray[np.float32]:
        """Asked of the host's copy of the scenes, so that a reset does not wait for a GPU."""
        return swept_distance(self.worlds, ids, pos[:, None], device=CPU) - np.float32(self._radius)
