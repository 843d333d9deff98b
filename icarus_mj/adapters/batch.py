"""What the adapters share: the environment on NumPy arrays, with seeds and actions as other libraries expect them."""

import dataclasses
import secrets
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from icarus_mj.adapters.screen import Screen
from icarus_mj.config import check_config, load_config
from icarus_mj.env import Env, Observation, Step
from icarus_mj.env_config import RACE_RATES, EnvConfig
from icarus_mj.errors import InputError
from icarus_mj.tasks.endings import Outcome

Arrays = dict[str, np.ndarray]
TASKS: dict[str, dict[str, Any]] = {
    **{kind: {"world": {"kind": kind}} for kind in ("corridor", "forest", "warehouse", "spheres")},
    "race": {
        "task": {"name": "race"},
        "world": {"kind": "track"},
        "action": "rates",
        **RACE_RATES,
    },
}
RENDER_MODES = ["rgb_array"]
OUTCOME_NAMES = np.array([outcome.name for outcome in Outcome], object)
RESULTS = ("time_s", "path_m", "min_clearance_m")  # of `Ended`, which the adapters pass on


class Box(NamedTuple):
    """The bounds of one world's array, in its shape and type."""

    low: np.ndarray
    high: np.ndarray


class Batch:
    """`name` is one of `TASKS`, and `config` overrides it, with dictionaries for groups: `world={"movers": 3}`.

    Actions run from −1 to 1, where 0 hovers, unless `physical_actions` asks for the units of `Env`. `privileged` adds
    the observations that are meant for critics.
    """

    def __init__(
        self,
        name: str,
        num_envs: int,
        /,
        privileged: bool = False,
        physical_actions: bool = False,
        render_mode: str | None = None,
        **config: Any,
    ) -> None:
        if name not in TASKS:
            raise InputError(f"name must be one of {', '.join(TASKS)}, not {name!r}")
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
        if config.get("num_envs", num_envs) != num_envs:
            raise InputError("num_envs: this is a single environment; use gymnasium.make_vec for several")
        self.env = Env(load_config(EnvConfig, TASKS[name], config, {"num_envs": num_envs}))
        self.render_mode, self._physical = render_mode, physical_actions
        self._seeded, self._started = "seed" in config, False
        first, keys = self.env.reset(), ["image", "imu", "state", *["nearness", "privileged"] * privileged]
        self.observation_boxes = {key: _widest(first[key][0].cpu().numpy()) for key in sorted(keys) if key in first}
        low, high, hover = self.env.limits.cpu().numpy()
        self.action_box = Box(low, high) if physical_actions else Box(-np.ones_like(low), np.ones_like(low))
        # A row for each world, since NumPy is several times slower at broadcasting a short one.
        self._hover, self._below, self._above = (np.tile(a, (num_envs, 1)) for a in (hover, hover - low, high - hover))

    def reset(self, seed: int | None = None) -> Arrays:
        """Starts the episodes of `seed` from their first, or without one moves every world on to its next."""
        if seed is None and not self._seeded:
            seed = secrets.randbits(63)  # or copies in several processes would all fly the same episodes
        if seed is not None:
            cfg = dataclasses.replace(self.env.cfg, seed=int(seed))
            check_config(cfg)
            self.env = Env(cfg)
        elif self._started:
            self.env.episode += 1
        self._seeded = self._started = True
        return self.arrays(self.env.reset())

    def step(self, actions: ArrayLike) -> Step:
        if not self._started:
            raise InputError("call reset before step")
        return self.env.step(torch.from_numpy(self.command(actions)))

    def command(self, actions: ArrayLike) -> NDArray[np.float32]:
        """In physical units."""
        given = np.array(actions, np.float32)
        if given.shape != self._hover.shape:
            names = ", ".join(self.env.fleet.action_names)
            raise InputError(f"actions must have shape {self._hover.shape}, for {names}; not {given.shape}")
        return given if self._physical else self._hover + given * np.where(given > 0, self._above, self._below)

    def arrays(self, obs: Observation) -> Arrays:
        return {key: obs[key].cpu().numpy() for key in self.observation_boxes}

    def rows(self, obs: Observation) -> list[Arrays]:
        """Each world's own observation."""
        keys = self.observation_boxes
        return [dict(zip(keys, row, strict=True)) for row in zip(*self.arrays(obs).values(), strict=True)]

    def render(self) -> NDArray[np.uint8]:
        """(N, H, W, 3): the view from each vehicle as it is now."""
        env = self.env
        return self.screen.draw(env.source, env.episode, np.hstack([env.fleet.pos, env.fleet.quat]), env.steps)

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.env.cfg, self.env.source.split)


class Single:
    """One world, which shows an episode's last observation and then waits to be reset."""

    def __init__(self, name: str, /, **options: Any) -> None:
        self.batch = Batch(name, 1, **options)
        self.last: Step | None = None  # the step that ended the episode, until the next reset

    def reset(self, seed: int | None = None) -> Arrays:
        last, self.last = self.last, None
        # After an ending, the environment has already begun the next episode.
        return _only(self.batch.arrays(last.obs) if last and seed is None else self.batch.reset(seed))

    def step(self, action: ArrayLike) -> tuple[Arrays, float]:
        if self.last:
            raise InputError("the episode has ended; call reset before step")
        step = self.batch.step([action])  # type: ignore[arg-type]
        if len(step.ended.ids):
            self.last = step
        return _only(self.batch.arrays(step.ended.obs if self.last else step.obs)), step.reward.item()

    def render(self) -> NDArray[np.uint8]:
        if not self.last:
            return self.batch.render()[0]
        env, ended = self.batch.env, self.last.ended
        steps = np.rint(ended.time_s * env.cfg.control_hz).astype(np.int64)
        return self.batch.screen.draw(env.source, env.episode - 1, ended.pose, steps)[0]


def _only(arrays: Arrays) -> Arrays:
    return {key: array[0] for key, array in arrays.items()}


def _widest(example: np.ndarray) -> Box:
    """Users' own terms may take any value. Gymnasium's checker wants finite bounds even so."""
    limits: Any = np.iinfo(example.dtype) if example.dtype == np.uint8 else np.finfo(example.dtype)
    return Box(np.full_like(example, limits.min), np.full_like(example, limits.max))
