"""From a sweep file to its arms, each with a checked config."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from icarus_mj.cli import OVERRIDE
from icarus_mj.config import load_config
from icarus_mj.errors import InputError, blamed
from icarus_mj.paths import ASSETS
from icarus_mj.scene.generators import LEVELS
from train import setup
from train.config import TrainConfig
from train.presets import presets
from train.sweep_config import MAX_ARMS, MAX_NAME, MAX_RUNS, Range, SweepConfig
from train.sweep_score import MACHINE, Scorer

SHIPPED = ASSETS / "sweeps"
# A config holds these as they were written, so their values do not tell their types.
_LEVEL_TYPES = {f"world.{kind}.{key.name}": key.type for kind, level in LEVELS.items() for key in fields(level)}


class Arm(NamedTuple):
    """A row of the table. A search has `trials` of them for each arm of the file, which is their `family`."""

    name: str
    family: str
    preset: str
    words: list[str]  # its own overrides

    def run(self, seed: int) -> str:
        """The name of a run and its folder."""
        safe = re.sub(r"[^\w.+-]+", "_", self.name)[:MAX_NAME]
        mark = "" if safe == self.name else "-" + hashlib.sha256(self.name.encode()).hexdigest()[:8]
        return f"{safe}{mark}-seed{seed}"


class Sweep:
    def __init__(self, cfg: SweepConfig, folder: Path, overrides: Sequence[str]) -> None:
        """`folder` holds the sweep's file, and `overrides` are for every run."""
        self.cfg, self._folder = cfg, folder
        self.shared = _checked([*cfg.overrides, *overrides])
        base = self.plan(Arm("", "", cfg.preset, []))
        self.scorer, self.init_sha256 = Scorer(cfg.score, base.cfg), base.init_sha256
        self.families = list(self._families())
        self.configs: dict[str, TrainConfig] = {}
        for arm in self.families:
            with blamed(f"arm {arm.name}"):
                self.configs[arm.name] = self.plan(arm).cfg
        self.space = {key: self._distribution(key, values) for key, values in _keys(cfg.search)}
        self.arms = self.families
        if self.space:
            numbers = itertools.product(range(cfg.trials), self.families)
            self.arms = [arm._replace(name=f"{arm.name}-{number}") for number, arm in numbers]
        if len(self.arms) * len(cfg.seeds) > MAX_RUNS:
            raise InputError(f"{len(self.arms)} arms of {len(cfg.seeds)} seeds are over the limit of {MAX_RUNS} runs")
        if len({arm.run(0).casefold() for arm in self.arms}) < len(self.arms):
            raise InputError("two arms have the same name, or names that differ only in case")

    def command(self, arm: Arm, drawn: Sequence[str] = (), seed: int = 0) -> tuple[str, list[str], str]:
        """The preset, overrides and policy to start from, as `train.ppo` takes them."""
        preset, init = (
            str(self._folder / name) if name and (self._folder / name).is_file() else name
            for name in (arm.preset, self.cfg.init)
        )
        return preset, ["validation.video=false", *self.shared, *arm.words, *drawn, f"seed={seed}"], init

    def plan(self, arm: Arm, drawn: Sequence[str] = (), seed: int = 0) -> setup.Plan:
        return setup.fresh(*self.command(arm, drawn, seed))

    def extremes(self) -> list[list[str]]:
        """Overrides in which each searched key takes each of its choices, or both ends of its range and one step."""
        ends = {key: [word(key, value) for value in _ends(each)] for key, each in self.space.items()}
        count = max(map(len, ends.values()), default=1)
        return [[words[min(number, len(words) - 1)] for words in ends.values()] for number in range(count)]

    def _families(self) -> Iterator[Arm]:
        grid = [[word(key, text) for text in _choices("grid", key, values)] for key, values in _keys(self.cfg.grid)]
        if (count := max(len(self.cfg.arms), 1) * math.prod(map(len, grid))) > MAX_ARMS:
            raise InputError(f"arms and grid make {count} combinations, and the limit is {MAX_ARMS}")
        for name, given in (self.cfg.arms or {"" if grid else "trial" if self.cfg.search else "default": []}).items():
            words = [given] if isinstance(given, str) else [] if given in (None, {}) else given
            if not (isinstance(words, list) and all(isinstance(each, str) for each in words)):
                raise InputError(f"arms.{name} must be a preset, or a list such as [steps=1e6], not {given!r}")
            preset, words = (
                (words[0], words[1:]) if words and not OVERRIDE.match(words[0]) else (self.cfg.preset, words)
            )
            for point in itertools.product(*grid):
                label = " ".join([name, *point]).strip()
                with blamed(f"arm {label}"):
                    yield Arm(label, label, preset, _checked([*words, *point]))

    def _distribution(self, key: str, given: Any) -> BaseDistribution:
        _checked([word(key, 0)])
        if key in dict(_keys(self.cfg.grid)):
            raise InputError(f"{key} is in both grid and search")
        if not isinstance(given, dict):
            return CategoricalDistribution(_choices("search", key, given))
        with blamed(f"search.{key}"):
            span = load_config(Range, given)
            # The key's own type says whether a range such as 0 to 1 holds fractions.
            ends = [self.plan(self.families[0], [word(key, given[end])]).cfg for end in ("low", "high")]
            if not all(_LEVEL_TYPES.get(key, type(flat(asdict(cfg)).get(key))) is int for cfg in ends):
                return FloatDistribution(span.low, span.high, span.log, span.step)
            if span.step and span.step % 1:
                raise InputError(f"step must be whole, as the key is, not {span.step}")
            return IntDistribution(int(span.low), int(span.high), span.log, int(span.step or 1))


def shipped() -> dict[str, str]:
    return presets(SHIPPED)


def read(name: str, own: Sequence[str] = (), shared: Sequence[str] = ()) -> Sweep:
    """Under overrides of its `own` keys, and with `shared` ones for its runs."""
    if not (Path(name).is_file() or name in shipped()):
        raise InputError(f"{name}: no such sweep file or shipped sweep ({', '.join(shipped())})")
    path = Path(name) if Path(name).is_file() else SHIPPED / f"{name}.yaml"
    cfg = load_config(SweepConfig, path, overrides=own)
    cfg.name = cfg.name or path.stem
    with blamed(name):
        if cfg.name == ".." or Path(cfg.name).name != cfg.name or not cfg.name.isprintable():
            raise InputError(f"name must be a plain folder name, not {cfg.name!r}; choose the place with --out")
        return Sweep(cfg, path.parent, shared)


def word(key: str, value: Any) -> str:
    return f"{key}={value:.7g}" if isinstance(value, float) else f"{key}={value}"


def flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted key."""
    parts = (
        flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
        for key, value in settings.items()
    )
    return {key: value for part in parts for key, value in part.items()}


def difference(was: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    """The first setting that would make it another run."""
    was, now = flat(was), flat(now)
    changed = (key for key in was | now if key not in MACHINE and was.get(key) != now.get(key))
    return next((f"{key}={was.get(key)}, not {now.get(key)}" for key in changed), None)


def _checked(words: list[str]) -> list[str]:
    for each in words:
        if each.startswith("seed="):
            raise InputError("seed is set for each run; use seeds=N or seeds=[...]")
        if each.count("[") != each.count("]") or each.count("{") != each.count("}"):
            raise InputError(f"{each} is cut short; in a YAML list, put an override that holds commas in quotes")
    return words


def _keys(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Dotted keys, from those or from nested ones."""
    for key, value in table.items():
        if isinstance(value, dict) and value and not value.keys() & {"low", "high"}:
            yield from _keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _choices(section: str, key: str, values: Any) -> list[str]:
    """Each as it is written in an override."""
    texts = [
        yaml.safe_dump([value], default_flow_style=True, width=math.inf, allow_unicode=True).strip()[1:-1]
        for value in (values if isinstance(values, list) else [])
    ]
    if not 0 < len(texts) == len(set(texts)):
        other = ", or {low: ..., high: ...}" * (section == "search")
        raise InputError(f"{section}.{key} must be a list of different values{other}, not {values!r}")
    return texts


def _ends(each: Any) -> list[Any]:
    if isinstance(each, CategoricalDistribution):
        return list(each.choices)
    return [each.low, each.high, *([min(each.low + each.step, each.high)] if each.step else [])]
