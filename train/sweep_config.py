"""The keys of a sweep file."""

import re
from dataclasses import dataclass, field
from typing import Any

from randomization.wind import MAX_WIND_M_S

MAX_ARMS, MAX_RUNS, MAX_NAME = 1000, 10_000, 60
NAME = re.compile(r"\w[\w.+-]*")


@dataclass
class ScoreConfig:
    episodes: int = field(default=1000, metadata={"min": 1, "max": 100_000})  # of each run
    # The benchmark's wind W. By default, the `validation.wind_m_s` of the sweep's preset and overrides.
    wind_m_s: float | None = field(default=None, metadata={"min": 0, "max": MAX_WIND_M_S})
    overrides: list[str] = field(default_factory=list)  # of the conditions, as `eval.suite` takes them


@dataclass
class PruneConfig:
    checks: int = field(default=0, metadata={"min": 0, "max": 100})  # evenly spaced in a run; 0 prunes nothing
    keep: float = field(default=0.5, metadata={"above": 0, "max": 1})  # a run must be in this top share
    after: int = field(default=4, metadata={"min": 1})  # finished runs, before any is pruned
    episodes: int = field(default=200, metadata={"min": 1, "max": 100_000})  # at a check


@dataclass
class SweepConfig:
    name: str = ""  # of its study in the storage; by default, the file's
    preset: str = ""  # or a config file: what arms start from, and whose worlds and reward they are scored by
    init: str = ""  # a policy that every run fine-tunes
    overrides: list[str] = field(default_factory=list)  # for every arm
    seeds: Any = 3  # how many, or a list of them
    arms: dict[str, Any] = field(default_factory=dict)  # each is a preset, overrides, or a preset and overrides
    grid: dict[str, Any] = field(default_factory=dict)  # each key's values, in every combination with every arm
    search: dict[str, Any] = field(default_factory=dict)  # each key's choices, or its `Range`
    trials: int = field(default=20, metadata={"min": 1, "max": MAX_ARMS})  # of the search, for each arm
    sampler: str = field(default="tpe", metadata={"choices": ("tpe", "random")})
    objective: str = field(default="success", metadata={"choices": ("success", "return", "speed_m_s")})
    prune: PruneConfig = field(default_factory=PruneConfig)
    score: ScoreConfig = field(default_factory=ScoreConfig)

    def check(self) -> None:
        if type(self.seeds) in (int, float) and self.seeds in range(1, MAX_RUNS + 1):
            self.seeds = list(range(int(self.seeds)))
        whole = isinstance(self.seeds, list) and all(type(seed) is int and 0 <= seed < 2**63 for seed in self.seeds)
        if not (whole and 0 < len(self.seeds) == len(set(self.seeds))):
            raise ValueError(f"seeds must be 1 to {MAX_RUNS}, or a list of different seeds, not {self.seeds!r}")
        for name in self.arms:
            if not (NAME.fullmatch(name) and len(name) <= MAX_NAME):
                raise ValueError(f"arms: {name!r} names folders, so use up to {MAX_NAME} letters, digits and _.+-")


@dataclass
class Range:
    low: float
    high: float
    log: bool = False
    step: float | None = field(default=None, metadata={"above": 0})

    def check(self) -> None:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("log needs a low above 0, and no step")
