"""The names of generated worlds, and the settings that choose among them."""

from dataclasses import dataclass, field
from typing import Any

DIFFICULTIES = ("easy", "medium", "hard")
TRACK = "track"
GENERATED = ("corridor", "forest", "warehouse", "spheres", TRACK)
BUILT_IN = tuple(f"{kind}-{difficulty}" for kind in GENERATED for difficulty in DIFFICULTIES)
MAX_MOVERS = 200


@dataclass
class WorldConfig:
    kind: str = field(default="corridor", metadata={"choices": GENERATED, "clears": "mix"})
    difficulty: str = field(default="medium", metadata={"choices": DIFFICULTIES, "clears": "mix"})
    # In place of those two: weights of names such as `forest-hard`, and of map files and folders.
    mix: dict[str, float] = field(default_factory=dict, metadata={"min": 0, "max": 1e12, "clears": "mix"})
    movers: int = field(default=0, metadata={"min": 0, "max": MAX_MOVERS})  # in each generated world
    finish_line: bool = False  # the goal of a forest or of spheres is the whole width and height of the far end
    # Settings that replace those of `assets/worlds/KIND.yaml`, at every difficulty.
    corridor: dict[str, Any] = field(default_factory=dict)
    forest: dict[str, Any] = field(default_factory=dict)
    warehouse: dict[str, Any] = field(default_factory=dict)
    spheres: dict[str, Any] = field(default_factory=dict)
    track: dict[str, Any] = field(default_factory=dict)

    @property
    def weights(self) -> dict[str, float]:
        return {name: weight for name, weight in self.mix.items() if weight} or {f"{self.kind}-{self.difficulty}": 1.0}

    def settings(self, name: str) -> dict[str, Any]:
        if name not in BUILT_IN:
            return {}
        return ({"movers": self.movers} if self.movers else {}) | getattr(self, name.partition("-")[0])

    def check(self) -> None:
        if self.mix and not any(self.mix.values()):
            raise ValueError("mix needs a weight above 0")

    def look_up(self) -> None:
        from icarus_mj.scene.generators import NAMES, generator, load_level

        used = [name for name in self.weights if name in NAMES]
        for name in used:
            if self.settings(name):
                generator(name, self.settings(name))
        for kind in {*GENERATED} - {name.partition("-")[0] for name in used}:
            if getattr(self, kind):
                load_level(f"{kind}-{self.difficulty}", getattr(self, kind))
