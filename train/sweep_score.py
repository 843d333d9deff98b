"""Scoring a sweep's runs: all on the same validation episodes, whatever each was trained under."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from icarus_mj.config import load_config
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError, blamed
from icarus_mj.flights import fly
from icarus_mj.policy.actor import Actor
from icarus_mj.policy.file import policy_content, require_fit
from icarus_mj.tasks.endings import Outcome, rates
from icarus_mj.tasks.speed import speed_m_s
from train.config import TrainConfig, stage_configs
from train.method_config import ValidationConfig
from train.sweep_config import ScoreConfig
from train.validation import SPLIT, judged, validation_trials

AFTER_PROMOTION_STEPS = 150_000
MACHINE = ("device", "physics", "world_threads")  # workers may differ in these
Scores = dict[str, float]


class Scorer:
    """Worlds and reward are those of `base`. Looks, dynamics and sensors are the defaults, as in the suite."""

    def __init__(self, cfg: ScoreConfig, base: TrainConfig) -> None:
        self.cfg, last = cfg, judged(stage_configs(base)[-1])
        self.wind_m_s = base.validation.wind_m_s if cfg.wind_m_s is None else cfg.wind_m_s
        self._shared = {"world": asdict(last.world), "task": asdict(last.task)}
        with blamed("score.overrides"):
            self.conditions = load_config(EnvConfig, self._shared, overrides=cfg.overrides)
        if self.conditions.task.practice != last.task.practice:
            raise InputError("score.overrides: task.practice applies only to training")

    @cached_property
    def _trials(self) -> list[Trial]:
        return validation_trials(self.conditions, ValidationConfig(episodes=self.cfg.episodes, wind_m_s=self.wind_m_s))

    def score(self, actor: Actor, run: TrainConfig, episodes: int | None = None) -> Scores:
        """Rates are shares of the episodes. Time and speed are of successes, and are left out if there are none."""
        trials = self._trials[:episodes]
        flights = sorted(fly(actor.act, self._config(actor, run), trials, SPLIT), key=lambda flight: flight.trial)
        successes = [flight for flight in flights if flight.outcome == Outcome.success]
        values = {"speed_m_s": [speed_m_s(trials[each.trial].scene, run.task.name, each.time_s) for each in successes]}
        values["time_s"] = [flight.time_s for flight in successes]
        values["return"] = [flight.reward for flight in flights]
        passes = np.concatenate([flight.passes for flight in flights])
        values["gate_speed_m_s"], values["crossing_deg"] = passes[np.isfinite(passes[:, 0]), 1:].T.tolist()
        means = {name: float(np.mean(each)) for name, each in values.items() if each}
        return rates([flight.outcome for flight in flights]) | means

    def try_out(self, actor: Actor, run: TrainConfig) -> None:
        """Flies one step, so that a mistake in the conditions does not wait for the end of a run."""
        (trial,) = validation_trials(self.conditions, ValidationConfig(episodes=1, wind_m_s=self.wind_m_s))
        brief = trial._replace(scene=replace(trial.scene, time_limit=1 / run.control_hz))
        list(fly(actor.act, self._config(actor, run), [brief], SPLIT))

    def _config(self, actor: Actor, run: TrainConfig) -> EnvConfig:
        """A policy brings its vehicle, camera and observations, and nothing else."""
        if run.task.name != (task := self.conditions.task.name):
            raise InputError(f"its task is {run.task.name}, but arms are scored on the task of `preset`, {task}")
        interface = policy_content(actor, run)["interface"]
        machine = {key: getattr(run, key) for key in MACHINE}
        cfg = load_config(EnvConfig, self._shared, interface, machine, overrides=self.cfg.overrides)
        require_fit(interface, Path("it"), cfg)
        return cfg


def promotions(history: Sequence[dict[str, float]], rollout_steps: int) -> Scores:
    """The step at which each later stage of a curriculum began, and training's success soon after the first did."""
    began: dict[int, float] = {}
    for row in history:
        began.setdefault(int(row.get("curriculum/stage", 0)), row["steps"] - rollout_steps)
    scores = {f"stage_{stage + 1}_steps": steps for stage, steps in began.items() if stage}
    soon = [row for row in history if 1 in began and 0 < row["steps"] - began[1] <= AFTER_PROMOTION_STEPS]
    rates = [row["episode/success"] for row in soon if "episode/success" in row]
    return scores | ({"after_promotion": float(np.mean(rates))} if rates else {})
