"""The one way to say how a quantity varies; and the settings of looks.

A group of quantities (dynamics, wind, sensors) is a dataclass whose fields are made by `quantity`.
"""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any

DISTRIBUTIONS = ("uniform", "log_uniform", "normal", "choice")
UNIFORM, LOG_UNIFORM, NORMAL, CHOICE = range(4)
MOMENTS = ("startup", "reset", "interval")
STARTUP, RESET, INTERVAL = range(3)
MAX_CHOICES = 16


@dataclass
class Draw:
    """How one quantity is drawn. A single value fixes it, whatever the distribution."""

    values: list[float] = field(default_factory=list)  # [low, high], [mean, deviation] or the choices
    dist: str = field(default="uniform", metadata={"choices": DISTRIBUTIONS})
    relative: bool = False  # values multiply the nominal value
    when: str = field(default="reset", metadata={"choices": MOMENTS})
    every_s: float = field(default=1.0, metadata={"above": 0})  # for when=interval

    def check(self) -> None:
        most = MAX_CHOICES if self.dist == "choice" else 2
        if not 1 <= len(self.values) <= most:
            raise ValueError(f"values must hold 1 to {most} numbers for {self.dist}, not {len(self.values)}")
        if len(self.values) == 1 or self.dist == "choice":
            return
        first, second = self.values
        if self.dist == "normal" and second < 0:
            raise ValueError(f"values must be [mean, deviation], with no negative deviation: {self.values}")
        if self.dist != "normal" and first > second:
            raise ValueError(f"values must be [low, high] in that order, not {self.values}")
        if self.dist == "log_uniform" and first <= 0:
            raise ValueError(f"values must be above 0 for log_uniform, not {self.values}")


def quantity(
    default: Draw,
    size: int = 1,
    low: float = 0.0,
    high: float = math.inf,
    nominal: float | None = None,
    follows_strength: bool = True,
) -> Any:
    """A field of `size` numbers, drawn independently, that physics confines to [low, high].

    Without `nominal`, the nominal value is the airframe's.
    """
    return field(
        default_factory=lambda: dataclasses.replace(default, values=list(default.values)),
        metadata={"size": size, "low": low, "high": high, "nominal": nominal, "follows": follows_strength},
    )


@dataclass
class Group:
    """Quantities that share a strength: 0 gives nominal values, 1 the draws as written."""

    strength: float = field(default=1.0, metadata={"min": 0})


@dataclass
class LooksConfig:
    """Pairs are the least and the most, drawn uniformly for each episode."""

    wild: list[float] = field(default_factory=lambda: [0.0, 0.4], metadata={"min": 0, "max": 1})
    lamps: list[float] = field(default_factory=lambda: [0.7, 1.3], metadata={"min": 0})
    ambient: list[float] = field(default_factory=lambda: [0.6, 1.5], metadata={"min": 0})
    sun: list[float] = field(default_factory=lambda: [0.6, 1.3], metadata={"min": 0})
    fog: list[float] = field(default_factory=lambda: [0.0, 0.006], metadata={"min": 0, "max": 10})  # 1/m
    count: int = field(default=0, metadata={"min": 0, "max": 10**9})  # of different looks; 0 is no limit
    folders: list[str] = field(default_factory=list)  # of photographs, PBR sets and .hdr probes
    folder_share: float = field(default=0.5, metadata={"min": 0, "max": 1})  # of draws that take from them

    def check(self) -> None:
        for name in ("wild", "lamps", "ambient", "sun", "fog"):
            if len(pair := getattr(self, name)) != 2 or pair[0] > pair[1]:
                raise ValueError(f"{name} must be [least, most], not {pair}")
