"""What a suite is asked to fly: the command's options as data."""

from collections.abc import Sequence
from dataclasses import dataclass

# What each `--renderer` sets.
RENDERERS = {
    "photo": ("quality=photo",),
    "fast": ("quality=fast",),
    "mujoco": ("renderer=mujoco",),
    "filament": ("renderer=filament",),
}
OURS, AGAINST, BLIND = "policies", "against", "blind"  # teams; each other baseline is one of its own
BASELINE_NAMES = ("straight", "planner", BLIND)


@dataclass(frozen=True)
class Request:
    policies: Sequence[str] = ()  # none: the newest run, else the shipped policy
    maps: Sequence[str] = ()  # none: the frozen suite for the policies' task
    seeds: int = 5
    winds: Sequence[float] = (0.0, 5.0)
    overrides: Sequence[str] = ()
    against: Sequence[str] = ()
    baselines: Sequence[str] = ()
    blind: bool = False
    renderer: str | None = None
    stress: Sequence[str] = ()
    stress_episodes: int = 120
    trajectories: bool = False
