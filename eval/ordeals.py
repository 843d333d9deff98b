"""The environments of `python -m eval.soak`, and the pilot that abuses them."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch

from icarus_mj.config import load_config
from icarus_mj.env import Env, Ids
from icarus_mj.env_config import RACE_RATES, EnvConfig
from icarus_mj.episodes import Episodes, Layouts, Source
from icarus_mj.rendering.config import QUALITIES
from icarus_mj.scene.config import DIFFICULTIES, TRACK
from icarus_mj.scene.generators import KINDS
from icarus_mj.scene.scene import Scene
from icarus_mj.tasks import observations, rewards  # noqa: F401  (they fill the tables)
from icarus_mj.tasks.config import OBSERVATIONS, REWARDS
from icarus_mj.tasks.endings import Outcome
from icarus_mj.vehicle.config import MODES
from icarus_mj.vehicle.load import airframe_names
from randomization.streams import episode_keys

# At the second, draws reach their physical limits: a mass of a gram, no battery, a wind of 48 m/s.
STRENGTHS = (3, 8)
HOLD_STEPS = 8  # of an action, on average
WORLDS = 128
LAYOUT_EPISODES = 32  # random actions crash within seconds, and making worlds would take most of the time


def configs(images: bool, overrides: Sequence[str]) -> Iterator[EnvConfig]:
    """Each action mode in each task, with every term. Airframes, strengths and qualities take turns."""
    airframes = airframe_names()
    for seed, (race, action) in enumerate(itertools.product((False, True), MODES)):
        mix = {f"{kind}-{difficulty}": 1 for kind in ([TRACK] if race else KINDS) for difficulty in DIFFICULTIES}
        settings = {
            "seed": seed,
            "num_envs": WORLDS,
            "action": action,
            "airframe": airframes[seed % len(airframes)],
            "images": images,
            "quality": QUALITIES[seed // 2 % len(QUALITIES)],
            "world": {"mix": mix, "movers": 0 if race else 2},
            "looks": {"wild": [0, 1], "lamps": [0, 10], "ambient": [0, 10], "sun": [0, 10], "fog": [0, 1]},
            "task": {
                "name": "race" if race else "navigate",
                "observations": [name for name in OBSERVATIONS if name != ("goal" if race else "gates")],
                "rewards": dict.fromkeys(REWARDS, 1.0),
            },
            **{group: {"strength": STRENGTHS[seed % 2]} for group in ("dynamics", "wind", "sensors", "imaging")},
        }
        rates = RACE_RATES if race else {}
        yield load_config(EnvConfig, settings, rates, overrides=overrides)


def _lasting_layouts(cfg: EnvConfig) -> Source:
    """As training's, but a world keeps its layout for a while. Every other draw is new in each episode."""
    layouts = Layouts(cfg.world)

    @lru_cache(2 * cfg.num_envs)
    def layout(key: np.uint64) -> Scene:
        return layouts(np.array([key]))[0]

    def episodes(worlds: Ids, numbers: Ids) -> Episodes:
        kept = episode_keys(cfg.seed, "soak/layouts", worlds, (numbers + worlds) // LAYOUT_EPISODES)
        return Episodes(episode_keys(cfg.seed, "soak", worlds, numbers), list(map(layout, kept)), None)

    return Source(episodes, "train", jitter=True)


class Ordeal:
    def __init__(self, cfg: EnvConfig) -> None:
        self._env, self._generator = Env(cfg, _lasting_layouts(cfg)), torch.Generator().manual_seed(cfg.seed)
        self._env.reset()
        self._action = self._env.last_action.cpu().clone()
        self.steps, self.largest, self.endings = 0, 0.0, Counter[str]()

    def __str__(self) -> str:
        cfg = self._env.cfg
        return f"{cfg.task.name}, {cfg.action}, {cfg.airframe}, strength {cfg.dynamics.strength:g}"

    def step(self) -> str | None:
        """What was not finite, if anything."""
        low, high, _ = self._env.limits.cpu()
        place, change = torch.rand(2, *self._action.shape, generator=self._generator)
        fresh = torch.lerp(low, high, 2 * place - 0.5)  # half lie past a limit
        self._action = torch.where(change < 1 / HOLD_STEPS, fresh, self._action)
        step = self._env.step(self._action)
        self.steps += len(self._action)
        self.endings.update(Outcome(outcome).name for outcome in step.ended.outcome)
        given = {**step.obs, **{f"the last {name}": value for name, value in step.ended.obs.items()}}
        for name, values in (given | {f"reward {name}": value for name, value in step.terms.items()}).items():
            if values.is_floating_point() and values.numel():
                if not math.isfinite(largest := float(values.abs().max())):
                    return f"{name} is {largest}"
                self.largest = max(self.largest, largest)
        return None
