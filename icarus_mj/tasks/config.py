"""A task is a list of named terms: what a policy is told, and what it is paid for."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

MAX_LOOK_AHEAD = 3
# Filled by `observations.py` and `rewards.py`, and by users.
OBSERVATIONS: dict[str, Callable[..., Any]] = {}
REWARDS: dict[str, Callable[..., Any]] = {}
DEFAULT_OBSERVATIONS = {
    "navigate": ["velocity", "up", "rates", "goal", "last_action"],
    "race": ["body_velocity", "up", "rates", "accelerometer", "gates", "last_action"],
}
DEFAULT_REWARDS = {
    "navigate": {"progress": 1.0, "success": 3.0, "crash": -15.0, "proximity": -6.0, "smoothness": -0.01},
    "race": {"progress": 1.0, "gate": 2.0, "crash": -5.0},
}


def observation_term[Term: Callable[..., Any]](function: Term) -> Term:
    """Lets `task.observations` name a function from (`Sensed`, `TaskConfig`) to a tensor (N, k)."""
    OBSERVATIONS[function.__name__] = function
    return function


def reward_term[Term: Callable[..., Any]](function: Term) -> Term:
    """Lets `task.rewards` weigh a function from (`Transition`, `TaskConfig`) to a tensor (N,)."""
    REWARDS[function.__name__] = function
    return function


@dataclass
class Practice:
    """Departures from the benchmark's rules while training. Validation, the suite and videos leave them out."""

    touch_ends: bool = True
    goal_ends: bool = True
    time_limit_s: float | None = field(default=None, metadata={"above": 0, "max": 3600})  # in place of the world's
    # Boxes, by their lowest and highest corners.
    bounds_m: list[list[float]] = field(default_factory=list)  # in place of the world's
    starts_m: list[list[float]] = field(default_factory=list)  # anywhere in it, whatever stands there

    def check(self) -> None:
        for name in ("bounds_m", "starts_m"):
            box = getattr(self, name)
            if box and not ([*map(len, box)] == [3, 3] and all(map(operator.le, *box, strict=True))):
                raise ValueError(f"{name} must be [[x, y, z], [x, y, z]], the lowest corner first, not {box}")


@dataclass
class TaskConfig:
    name: str = field(default="navigate", metadata={"choices": tuple(DEFAULT_REWARDS)})
    observations: list[str] = field(default_factory=list)  # the terms of `state`; none means the task's own
    rewards: dict[str, float] = field(default_factory=dict)  # weights, over the task's own; 0 turns a term off
    look_ahead: int = field(default=2, metadata={"min": 1, "max": MAX_LOOK_AHEAD})  # gates that `gates` tells of
    cruise_m_s: float = field(default=3.4, metadata={"above": 0})  # flying faster earns no more progress
    margin_m: float = field(default=0.35, metadata={"above": 0})  # the clearance where `proximity` and `spheres` begin
    spike_g: float = field(default=1.5, metadata={"min": 0})  # the thrust over weight at which `thrust_spike` begins
    calm_m_s: float = field(default=0.0, metadata={"min": 0})  # the speed at which `wind` begins
    axis_sigma_m: float = field(default=1.0, metadata={"above": 0})  # the width of the `axis` bonus
    axis_reach_m: float | None = field(default=None, metadata={"above": 0})  # from the gate, beyond which it is 0
    # Crossing the next gate's plane outside its opening, but within this of its centre, counts as leaving the arena.
    miss_m: float = field(default=0.0, metadata={"min": 0})
    start_jitter_m: float = field(default=0.5, metadata={"min": 0})
    start_jitter_rad: float = field(default=0.4, metadata={"min": 0})
    start_speed_m_s: float = field(default=1.0, metadata={"min": 0})  # the most, on each axis
    flying_starts: float = field(default=0.0, metadata={"min": 0, "max": 1})  # the share begun just past a gate
    goal_velocity_m_s: list[float] = field(default_factory=lambda: [3.0, 0.0, 0.0])  # in the world frame
    practice: Practice = field(default_factory=Practice)

    def check(self) -> None:
        """Also writes in the task's own terms, so that a saved config names them all."""
        self.observations = self.observations or list(DEFAULT_OBSERVATIONS[self.name])
        self.rewards = DEFAULT_REWARDS[self.name] | self.rewards
        if len(self.goal_velocity_m_s) != 3:
            raise ValueError(f"goal_velocity_m_s must be [x, y, z], not {self.goal_velocity_m_s}")
        if self.name == "race" and not self.practice.goal_ends:
            raise ValueError("practice.goal_ends cannot be false in a race, which has nothing after its last gate")
        for name in ("flying_starts", "miss_m") if self.name != "race" else ():
            if getattr(self, name):
                raise ValueError(f"{name} is for gates, and needs task.name=race")
        if not any(self.rewards.values()):
            raise ValueError("rewards needs a weight other than 0")
        if (absent := {"navigate": "gates", "race": "goal"}[self.name]) in self.observations:
            raise ValueError(f"observations cannot hold {absent!r} in the {self.name} task")

    def look_up(self) -> None:
        from icarus_mj.tasks import observations, rewards  # noqa: F401  (they fill the tables)

        for name in self.rewards.keys() - REWARDS.keys():
            raise ValueError(f"rewards.{name} is not a reward term; the terms are {', '.join(REWARDS)}")
        for name in set(self.observations) - OBSERVATIONS.keys():
            raise ValueError(f"observations has no term {name!r}; the terms are {', '.join(OBSERVATIONS)}")
