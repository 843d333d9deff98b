"""Stages of difficulty that a policy earns its way through. A stage is a list of config overrides."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


@dataclass
class Stage:
    name: str = ""
    overrides: list[str] = field(default_factory=list)  # key=value, over the run's own config
    strength: float | None = field(default=None, metadata={"min": 0})  # of dynamics, wind and sensors
    steps: int | None = field(default=None, metadata={"min": 1})  # after which it ends, whatever the success

    @property
    def settings(self) -> list[str]:
        groups = () if self.strength is None else ("dynamics", "wind", "sensors")
        return [f"{group}.strength={self.strength}" for group in groups] + self.overrides


def _wind(name: str, speeds: list[float], gust: float, field_speed: float) -> Stage:
    values = {"speed": speeds, "gust": [gust], "vertical_gust": [gust / 2]}
    values |= dict.fromkeys(("cell_speed", "draught_speed"), sorted({0.0, field_speed}))
    # Each draw is given whole, so that a stage means the same whatever the run's own wind is.
    return Stage(
        name,
        [f"wind.{key}={{dist: uniform, relative: false, when: reset, values: {each}}}" for key, each in values.items()],
    )


def _gates(count: int, spacing_m: list[float], turn_deg: float) -> Stage:
    settings = {"gates": count, "spacing_m": spacing_m, "turn_deg": turn_deg} | ({} if turn_deg else {"climb_m": 0})
    return Stage(f"{count} gates within {turn_deg}°", [f"world.track.{key}={value}" for key, value in settings.items()])


_GATES = [_gates(3, [5, 5], 0), _gates(5, [5, 5], 30), _gates(10, [4, 8], 45)]
_SLALOM = Stage("slalom of 45°", [*_GATES[-1].overrides, "world.track.shape=slalom"])
PRESETS = {
    "gates": _GATES,
    "turns": [*_GATES, _SLALOM, _gates(10, [4, 8], 60), _gates(10, [4, 8], 90)],
    "none": [Stage("all")],
    "wind": [
        _wind("calm", [0.0], gust=0.0, field_speed=0.0),
        _wind("steady", [0.0, 2.0], gust=0.0, field_speed=0.0),
        _wind("gusty", [1.0, 4.0], gust=0.3, field_speed=0.0),
        _wind("fields", [4.0, 6.0], gust=0.3, field_speed=2.0),
    ],
    "strength": [Stage(f"strength {strength:g}", strength=strength) for strength in (0.0, 0.3, 0.6, 1.0)],
}


@dataclass
class CurriculumConfig:
    preset: str = field(default="none", metadata={"choices": tuple(PRESETS)})
    stages: list[Stage] = field(default_factory=list)  # one's own, in place of a preset
    promote_at: float = field(default=0.8, metadata={"min": 0, "max": 1})  # success rate
    window: int = field(default=200, metadata={"min": 1})  # the latest episodes, over which it is taken
    learning_rate_factor: float = field(default=1.0, metadata={"above": 0})  # at each promotion

    def check(self) -> None:
        if self.stages and self.preset != "none":
            raise ValueError(f"stages cannot be given together with the preset {self.preset!r}")


class Curriculum:
    """Follows the episodes of `num_worlds` worlds, each of which starts its next as soon as one ends."""

    def __init__(self, cfg: CurriculumConfig, num_worlds: int) -> None:
        self.cfg = cfg
        self.stages = cfg.stages or PRESETS[cfg.preset]
        self.index = self._steps = 0  # the steps are of all worlds, in this stage
        self._outcomes: deque[bool] = deque(maxlen=cfg.window)
        self._counts = np.ones(num_worlds, bool)  # whether each running episode began in this stage

    @property
    def stage(self) -> Stage:
        return self.stages[self.index]

    @property
    def learning_rate_scale(self) -> float:
        return self.cfg.learning_rate_factor**self.index

    @property
    def success_rate(self) -> float:
        """Over the window so far; NaN while no episode of this stage has ended."""
        return float(np.mean(self._outcomes)) if self._outcomes else float("nan")

    def update(self, ended: ArrayLike, success: ArrayLike) -> bool:
        """Takes one step's (N,) flags, after the ended worlds were reset. True if the stage has changed.

        Episodes that are under way began in the old stage, and do not count towards leaving the new one.
        """
        ended, success = np.asarray(ended, bool), np.asarray(success, bool)
        self._outcomes.extend(success[ended & self._counts].tolist())
        self._counts |= ended
        self._steps += len(ended)
        earned = len(self._outcomes) == self.cfg.window and self.success_rate >= self.cfg.promote_at
        if self.index == len(self.stages) - 1 or not (earned or self._steps >= (self.stage.steps or np.inf)):
            return False
        self.index, self._steps = self.index + 1, 0
        self._outcomes.clear()
        self._counts[:] = False
        return True

    def state_dict(self) -> dict[str, Any]:
        return {
            "index": self.index,
            "steps": self._steps,
            "outcomes": list(self._outcomes),
            "counts": self._counts.tolist(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if not 0 <= state["index"] < len(self.stages):
            raise ValueError(f"the saved curriculum is at stage {state['index'] + 1} of only {len(self.stages)}")
        self.index, self._steps = state["index"], state["steps"]
        self._outcomes = deque(state["outcomes"], maxlen=self.cfg.window)
        # With another number of worlds, every episode starts afresh, and so in this stage.
        self._counts[:] = state["counts"] if len(state["counts"]) == len(self._counts) else True
