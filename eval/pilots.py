"""What a `--policy` word names: a trained policy, a baseline, or a user's own controller."""

import runpy
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from eval import baselines
from icarus_mj.config import load_config
from icarus_mj.devices import missing
from icarus_mj.env import Env, Observation
from icarus_mj.env_config import RACE_RATES, EnvConfig
from icarus_mj.errors import InputError
from icarus_mj.flights import Controller, Pilot, Privileged
from icarus_mj.policy.config import INTERFACE, TASK_INTERFACE
from icarus_mj.policy.file import fitted_config, load_policy

BASELINES = {"straight": baselines.straight, "planner": baselines.planner}
# The benchmark's. Physics may be faster.
RATES = {"navigate": {"control_hz": 20, "physics_hz": 100}, "race": RACE_RATES}


class Entrant(NamedTuple):
    """`env_config(overrides)` gives standard conditions for its vehicle and camera, under `key=value` overrides."""

    name: str
    pilot: Pilot
    env_config: Callable[[Iterable[str]], EnvConfig]
    path: Path | None  # a baseline has no file
    task: str | None  # None if it flies whichever `task.name` says
    sha256: str | None = None  # of its file; a schedule fills it in


def load_pilot(word: str) -> Entrant:
    """A run folder, checkpoint, shipped name, baseline or `FILE.onnx`; or `FILE.py:FUNCTION`, which runs that file."""
    if word in BASELINES:
        return Entrant(word, Privileged(BASELINES[word]), _baseline_config, None, None)
    file, _, function = word.rpartition(":")
    if file.lower().endswith(".py"):
        return _users(word, Path(file), function)
    if word.lower().endswith(".py"):
        raise InputError(f"{word}: also name the function, as in {word}:act")
    if word.lower().endswith(".onnx"):
        return _exported(word)
    policy = load_policy(word)

    def act(obs: Observation) -> Tensor:
        return policy.actor.to(obs["state"].device).act(obs)

    act.actor = policy.actor  # type: ignore[attr-defined]  # so that films can show where it looks
    return Entrant(word, act, policy.env_config, policy.path, policy.env_config().task.name)


def _exported(word: str) -> Entrant:
    """It is given raw estimates and not `state`, and of those only the ones that its policy's state was made from."""
    if reason := missing("export"):
        raise InputError(f"{word}: {reason}")
    from icarus_mj.deploy.exported import Exported
    from icarus_mj.deploy.graph import raw_inputs

    policy = Exported(word)

    def board(env: Env) -> Controller:
        actions, memory = (
            np.zeros((env.cfg.num_envs, n), np.float32) for n in (len(env.limits[0]), policy.memory_size)
        )

        def act(obs: Observation) -> Tensor:
            busy, memory[obs["first"].cpu().numpy()] = ~obs["idle"].cpu().numpy(), 0
            inputs = {name: rows.cpu().numpy()[busy] for name, rows in raw_inputs(env, obs).items()}
            actions[busy], memory[busy] = policy.step_batch(inputs | {"memory": memory[busy]})
            return torch.from_numpy(actions)

        return act

    env_config = partial(fitted_config, policy.interface, policy.path)
    return Entrant(word, Privileged(board), env_config, policy.path, env_config(()).task.name)


def _config(interface: Mapping[str, Any], overrides: Iterable[str]) -> EnvConfig:
    """At the benchmark's rates for its task, unless others are asked for."""
    overrides = list(overrides)
    cfg = load_config(EnvConfig, interface, overrides=overrides)
    return load_config(EnvConfig, RACE_RATES, interface, overrides=overrides) if cfg.task.name == "race" else cfg


def _baseline_config(overrides: Iterable[str]) -> EnvConfig:
    cfg = _config({"images": False}, overrides)
    if cfg.action != "velocity":
        raise InputError(f"action cannot be {cfg.action}: the baselines command velocity")
    return cfg


def _users(word: str, file: Path, function: str) -> Entrant:
    """The file may hold a dict INTERFACE of what a policy would bring: its airframe, action mode, camera and task."""
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    sys.path.append(str(file.resolve().parent))  # for the modules beside it
    names = runpy.run_path(str(file), run_name=file.stem)
    if not callable(controller := names.get(function)):
        raise InputError(f"{file}: it has no function named {function!r}")
    interface = names.get("INTERFACE", {})
    if not (isinstance(interface, dict) and isinstance(task := interface.get("task", {}), dict)):
        raise InputError(f"{file}: INTERFACE must be a dict of settings, such as {{'action': 'rates'}}")
    for key in (interface.keys() - {"task", *INTERFACE}) | {f"task.{key}" for key in task.keys() - {*TASK_INTERFACE}}:
        raise InputError(f"{file}: INTERFACE cannot set {key}; it takes {', '.join(INTERFACE)} and task")

    def act(obs: Observation) -> Tensor:
        # Copies, since it may write to them.
        action = controller({name: rows.clone() for name, rows in obs.items()})
        try:
            return torch.as_tensor(action)
        except TypeError, ValueError, RuntimeError:
            raise InputError(f"{word} must return an array of actions, not {type(action).__name__}") from None

    return Entrant(word, act, lambda overrides: _config(interface, overrides), file, task.get("name"))
