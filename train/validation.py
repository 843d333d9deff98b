"""Scoring a policy while it trains, on maps, textures and random streams of their own."""

from dataclasses import replace

import numpy as np

from icarus_mj import ranks
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Layouts, Trial
from icarus_mj.flights import Pilot, fly
from icarus_mj.tasks.endings import Outcome, rates
from randomization.streams import episode_keys
from train.method_config import ValidationConfig

SPLIT = "validation"


def validation_trials(cfg: EnvConfig, validation: ValidationConfig) -> list[Trial]:
    """The same for every seed, so that runs can be compared."""
    keys = episode_keys(0, SPLIT, np.arange(validation.episodes), 0)
    return [Trial(scene, key, validation.wind_m_s) for scene, key in zip(Layouts(cfg.world)(keys), keys, strict=True)]


def judged(cfg: EnvConfig) -> EnvConfig:
    """Under the benchmark's rules, by which a vehicle may come back for a gate that it missed."""
    return replace(cfg, task=replace(cfg.task, miss_m=0.0))


def validate(pilot: Pilot, cfg: EnvConfig, trials: list[Trial]) -> dict[str, float]:
    """All ranks must call it, and each flies its share."""
    own = trials[ranks.rank() :: ranks.count()]
    flown = [flight._replace(draws={}) for flight in fly(pilot, judged(cfg), own, SPLIT)] if own else []
    flights = [flight for share in ranks.gathered(flown) for flight in share]
    scores = rates([flight.outcome for flight in flights])
    times = [flight.time_s for flight in flights if flight.outcome == Outcome.success]
    return {**scores, "time_s": float(np.mean(times))} if times else scores
