"""From the command line's choices to a checked config, before any work."""

import hashlib
import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from omegaconf import OmegaConf

from icarus_mj import storage
from icarus_mj.config import Layer, load_config, read_yaml
from icarus_mj.errors import InputError, blamed
from icarus_mj.policy.config import IMAGENET, RANDOM
from icarus_mj.policy.file import LAST, Policy, load_policy, require_fit
from icarus_mj.scene.config import TRACK
from icarus_mj.scene.generators import NAMES
from icarus_mj.vehicle.load import portable
from train.config import TrainConfig, stage_configs
from train.method_config import PLANNER
from train.presets import PRESETS, lineage
from train.run_folder import began_with, require_checkpoint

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
    init_sha256: str | None = None  # of the policy that the run began with, which its config does not name


def fresh(preset: str | None, overrides: Sequence[str], init_from: str | None) -> Plan:
    init = load_policy(init_from) if init_from else None
    sha256 = hashlib.sha256(init.path.read_bytes()).hexdigest() if init else None  # at once: training may replace it
    layers: list[Layer] = []
    if init:
        world = {"kind": TRACK} if init.env_config().task.name == "race" else {}
        layers.append({**init.interface, "policy": asdict(init.actor.cfg), "world": world})
    layers += (files := lineage(preset) if preset else [])
    if init:
        layers.append({"imitation": {"share": 0.0}})
    cfg = load_config(TrainConfig, *layers, overrides=overrides)
    if cfg.extends and any(override.startswith("extends=") for override in overrides):
        raise InputError(f"extends belongs in a file; name {cfg.extends} before the settings")
    if _sets_the_rate_alone(files, overrides):
        cfg.ppo.anchored_learning_rate = cfg.ppo.learning_rate
    cfg.extends = ""  # a run's config.yaml is whole
    cfg.airframe = portable(cfg.airframe)
    cfg.imitation.teacher = _absolute(cfg.imitation.teacher, [PLANNER])
    cfg.policy.weights = _absolute(cfg.policy.weights, [IMAGENET, RANDOM])
    cfg.looks.folders = [_absolute(folder) for folder in cfg.looks.folders]
    cfg.world.mix = _absolute_mix(cfg.world.mix)
    stage_configs(cfg)  # which checks them
    for stage in cfg.curriculum.stages:
        stage.overrides = [_with_absolute_mix(override) for override in stage.overrides]
    if init:
        require_fit(init.interface, init.path, cfg)
        for name, own in asdict(init.actor.cfg).items():
            if getattr(cfg.policy, name) != own:
                raise InputError(f"policy.{name} cannot change: {init.path} was trained with {own}")
    return Plan(cfg, init, init_sha256=sha256)


def resumed(folder: Path, overrides: Sequence[str]) -> Plan:
    require_checkpoint(folder)
    checkpoint = storage.load(folder / LAST)
    if "trainer" not in checkpoint:
        raise InputError(f"{folder / LAST}: a policy, not a checkpoint of a run; start from it with --init")
    saved = checkpoint["notes"]["config"]
    with blamed(f"{folder / LAST}: this release cannot go on with it"):
        before = load_config(TrainConfig, saved)
    fixed = _fixed(before)
    for override in overrides:
        key = override.partition("=")[0]
        changed = load_config(TrainConfig, saved, overrides=[override])
        if _fixed(changed) != fixed:
            raise InputError(f"{key} cannot change on --resume (only {', '.join(RESUMABLE)} can); use --init")
    cfg = replace(load_config(TrainConfig, saved, overrides=overrides), airframe=before.airframe)
    if cfg.steps < before.steps:
        raise InputError(f"steps is the whole run's budget, and must be at least the {before.steps} of {folder}")
    return Plan(cfg, checkpoint=checkpoint, init_sha256=began_with(folder))


def _sets_the_rate_alone(files: Sequence[Path], overrides: Sequence[str]) -> bool:
    """Whether the user's last word on PPO's rates names only `learning_rate`, which then means the one in force."""
    own = [*(read_yaml(file) for file in files if file.parent != PRESETS), OmegaConf.from_dotlist(list(overrides))]
    named = [{"learning_rate", "anchored_learning_rate"} & set(layer.get("ppo") or ()) for layer in own]
    return next(filter(None, reversed(named)), None) == {"learning_rate"}


def _fixed(cfg: TrainConfig) -> Any:
    """The settings that make a run what it is."""
    settings = OmegaConf.create(asdict(replace(cfg, airframe=portable(cfg.airframe))))
    for key in RESUMABLE:
        OmegaConf.update(settings, key, None)
    return OmegaConf.to_container(settings)


def _absolute(name: str, built_in: Container[str] = ()) -> str:
    """So that a run and its policy work from any folder."""
    path = Path(name).expanduser()
    return str(path.resolve()) if name and name not in built_in and path.exists() else name


def _absolute_mix(mix: Mapping[str, float]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for name, weight in mix.items():
        path = _absolute(name, NAMES)
        weights[path] = weights[path] + weight if path in weights else weight
    return weights


def _with_absolute_mix(override: str) -> str:
    """A stage's `key=value`, written anew if it names a map by a relative path."""
    setting: Any = OmegaConf.to_container(OmegaConf.from_dotlist([override]))
    world = setting.get("world") or {}
    if (mix := world.get("mix")) and (absolute := _absolute_mix(mix)) != mix:
        flow = yaml.safe_dump(
            world | {"mix": absolute}, default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
        )
        return f"world={flow.strip()}"
    return override
