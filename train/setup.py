"""From the command line's choices to a checked config, before any work."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from icarus_mj import storage
from icarus_mj.config import load_config, read_yaml
from icarus_mj.errors import InputError
from icarus_mj.paths import ASSETS
from icarus_mj.policy.file import LAST, Policy, load_policy
from icarus_mj.scene.generators import NAMES, TRACK
from icarus_mj.vehicle.load import airframe_names
from train.config import TrainConfig, stage_configs
from train.imitation import PLANNER

PRESETS = ASSETS / "presets"
RESUMABLE = (
    "steps",
    "device",
    "physics",
    "world_threads",
    "validation.every_steps",
    "validation.video",
)  # all else would make it another run


class Plan(NamedTuple):
    cfg: TrainConfig
    init: Policy | None = None
    checkpoint: dict[str, Any] | None = None


def presets() -> dict[str, str]:
    """Each preset's name, and the comment on its first line."""
    files = sorted(PRESETS.glob("*.yaml"))
    return {file.stem: file.read_text(encoding="utf-8").splitlines()[0].lstrip("# ") for file in files}


def fresh(preset: str | None, overrides: Sequence[str], init_from: str | None) -> Plan:
    init = load_policy(init_from) if init_from else None
    layers: list[Path | Mapping[str, Any]] = []
    if init:
        world = {"kind": TRACK} if init.env_config().task.name == "race" else {}
        layers.append({**init.interface, "policy": asdict(init.actor.cfg), "world": world})
    if preset:
        layers.extend(_lineage(preset))
    if init:
        layers.append({"imitation": {"share": 0.0}})
    cfg = load_config(TrainConfig, *layers, overrides=overrides)
    if cfg.extends and any(override.startswith("extends=") for override in overrides):
        raise InputError(f"extends belongs in a file; name {cfg.extends} before the settings")
    cfg.extends = ""  # a run's config.yaml is whole
    stage_configs(cfg)
    cfg.airframe = _absolute(cfg.airframe, airframe_names())
    cfg.imitation.teacher = _absolute(cfg.imitation.teacher, [PLANNER])
    cfg.looks.folders = [_absolute(folder) for folder in cfg.looks.folders]
    mix: dict[str, float] = {}
    for name, weight in cfg.world.mix.items():
        path = _absolute(name, NAMES)
        mix[path] = mix.get(path, 0.0) + weight
    cfg.world.mix = mix
    if init:
        init.require_fit(cfg)
        for name, own in asdict(init.actor.cfg).items():
            if getattr(cfg.policy, name) != own:
                raise InputError(f"policy.{name} cannot change: {init.path} was trained with {own}")
    return Plan(cfg, init)


def resumed(folder: Path, overrides: Sequence[str]) -> Plan:
    checkpoint = storage.load(folder / LAST)
    if "trainer" not in checkpoint:
        raise InputError(f"{folder / LAST}: a policy, not a checkpoint of a run; start from it with --init")
    saved = checkpoint["notes"]["config"]
    before = load_config(TrainConfig, saved)
    for override in overrides:
        key = override.partition("=")[0]
        if key not in RESUMABLE and load_config(TrainConfig, saved, overrides=[override]) != before:
            raise InputError(f"{key} cannot change on --resume (only {', '.join(RESUMABLE)} can); use --init")
    cfg = load_config(TrainConfig, saved, overrides=overrides)
    if cfg.steps < before.steps:
        raise InputError(f"steps is the whole run's budget, and must be at least the {before.steps} of {folder}")
    return Plan(cfg, checkpoint=checkpoint)


def _absolute(name: str, built_in: Container[str] = ()) -> str:
    """So that a run and its policy work from any folder."""
    path = Path(name).expanduser()
    return str(path.resolve()) if name and name not in built_in and path.exists() else name


def _lineage(name: str) -> list[Path]:
    """The files that a preset or file extends, eldest first, and itself."""
    files = [_find_preset(name, Path())]
    while parent := read_yaml(files[0]).get("extends"):
        files.insert(0, _find_preset(str(parent), files[0].parent))
        if files[0].resolve() in [file.resolve() for file in files[1:]]:
            raise InputError(f"{files[1]}: extends {parent}, which leads back to it")
    return files


def _find_preset(name: str, folder: Path) -> Path:
    if (folder / name).is_file():
        return folder / name
    if name not in presets():
        raise InputError(f"{name}: no such config file or preset ({', '.join(presets())})")
    return PRESETS / f"{name}.yaml"
