"""The policy file: weights, and the settings that they were made for."""

import dataclasses
from collections.abc import Iterable, Mapping
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any

from torch import Tensor

from icarus_mj import storage
from icarus_mj.config import load_config
from icarus_mj.env import Observation
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import InputError
from icarus_mj.paths import ASSETS
from icarus_mj.policy.actor import Actor
from icarus_mj.policy.cells import CellActor
from icarus_mj.policy.config import INTERFACE, TASK_INTERFACE, PolicyConfig
from icarus_mj.policy.dense import DenseActor
from icarus_mj.policy.finder import FinderActor

SHIPPED, DEFAULT_POLICY = ASSETS / "policies", "navigator"
RUNS, BEST, LAST = Path("runs"), "best.pt", "last.pt"


@dataclasses.dataclass(frozen=True)
class Policy:
    """Call it with each batch of observations in turn, for actions without exploration noise."""

    actor: Actor
    interface: dict[str, Any]
    path: Path

    def __call__(self, obs: Observation) -> Tensor:
        return self.actor.act(obs)

    def env_config(self, overrides: Iterable[str] = ()) -> EnvConfig:
        """Standard conditions with this policy's vehicle and camera, under `key=value` overrides."""
        return fitted_config(self.interface, self.path, overrides)


def fitted_config(interface: Mapping[str, Any], path: Path, overrides: Iterable[str]) -> EnvConfig:
    cfg = load_config(EnvConfig, interface, overrides=overrides)
    require_fit(interface, path, cfg)
    return cfg


def require_fit(interface: Mapping[str, Any], path: Path, cfg: EnvConfig) -> None:
    """Refuses settings under which the policy of that interface, from that file, cannot fly."""
    trained = load_config(EnvConfig, interface)
    view = "images", "camera_input", "camera.width", "camera.height"
    for key in ("action", *view, *(f"task.{name}" for name in TASK_INTERFACE)):
        if (asked := attrgetter(key)(cfg)) != (own := attrgetter(key)(trained)):
            raise InputError(f"{key} cannot be {asked}: {path} was trained with {own}")


def build_actor(policy: PolicyConfig, cfg: EnvConfig, limits: Tensor, states: int) -> Actor:
    """`limits` (3, A) are the lowest action, the highest, and the one that hovers. `states` is the state's length."""
    if policy.network == "cells":
        return CellActor(policy, cfg, limits, states)
    if policy.network == "finder":
        return FinderActor(policy, cfg.camera, limits, states)
    return DenseActor(policy, cfg.camera if cfg.images else None, limits, states, cfg.image_channels)


def policy_content(actor: Actor, cfg: EnvConfig, **notes: Any) -> dict[str, Any]:
    """What `storage.save` writes for a policy. `notes` are plain data about where it came from."""
    settings = dataclasses.asdict(cfg)
    return {
        "interface": {key: settings[key] for key in INTERFACE}
        | {"task": {key: settings["task"][key] for key in TASK_INTERFACE}},
        "policy": dataclasses.asdict(actor.cfg),
        "weights": actor.state_dict(),
        "notes": notes,
    }


def load_policy(name: str | PathLike[str] = DEFAULT_POLICY) -> Policy:
    """Opens a checkpoint, a run folder's best checkpoint, or a shipped policy by its name."""
    path = _find(Path(name))
    content = storage.load(path)
    try:
        cfg, weights = load_config(EnvConfig, content["interface"]), content["weights"]
        network = load_config(PolicyConfig, content["policy"])
        actor = build_actor(network, cfg, weights["head.limits"], len(weights["normalizer.mean"]))
        actor.load_state_dict(weights)
    except (InputError, KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: not a whole policy: {error}") from None
    return Policy(actor, content["interface"], path)


def default_policy() -> str:
    """The run in `runs/` that was trained last, or else the shipped policy."""
    checkpoints = sorted(RUNS.glob(f"*/{LAST}"), key=lambda path: path.stat().st_mtime)
    return str(checkpoints[-1].parent) if checkpoints else DEFAULT_POLICY


def _find(name: Path) -> Path:
    if name.is_dir():
        return name / BEST if (name / BEST).exists() else name / LAST  # it may not have been validated yet
    if name.exists():
        return name
    shipped = {path.stem: path for path in SHIPPED.glob("*.pt")}
    if str(name) not in shipped:
        raise InputError(f"{name}: no such run folder, checkpoint or shipped policy ({', '.join(sorted(shipped))})")
    return shipped[str(name)]
