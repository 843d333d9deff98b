"""Teach a quadrotor to fly from camera images.

Names are imported on first use, so that importing the package loads neither MuJoCo nor torch.
"""

import importlib
import importlib.util
import os
from typing import TYPE_CHECKING, Any

from icarus_mj import mesa

if TYPE_CHECKING:
    from icarus_mj.config import load_config
    from icarus_mj.env import Env
    from icarus_mj.env_config import EnvConfig
    from icarus_mj.errors import InputError
    from icarus_mj.policy.encoders import encoder
    from icarus_mj.policy.file import load_policy
    from icarus_mj.rendering.views import render
    from icarus_mj.scene.files import load_map
    from icarus_mj.scene.generators import generate, world
    from icarus_mj.scene.mjcf_out import save_map
    from icarus_mj.scene.scene import Scene
    from icarus_mj.tasks.config import TaskConfig, observation_term, reward_term
    from icarus_mj.tasks.endings import Outcome
    from icarus_mj.tasks.observations import Sensed
    from icarus_mj.tasks.rewards import Transition
    from randomization.events import randomizer

__all__ = [
    "Env",
    "EnvConfig",
    "InputError",
    "Outcome",
    "Scene",
    "Sensed",
    "TaskConfig",
    "Transition",
    "encoder",
    "generate",
    "load_config",
    "load_map",
    "load_policy",
    "observation_term",
    "randomizer",
    "render",
    "reward_term",
    "save_map",
    "world",
]

_HOMES = {
    "Env": ".env",
    "EnvConfig": ".env_config",
    "InputError": ".errors",
    "Outcome": ".tasks.endings",
    "Scene": ".scene.scene",
    "Sensed": ".tasks.observations",
    "TaskConfig": ".tasks.config",
    "Transition": ".tasks.rewards",
    "encoder": ".policy.encoders",
    "generate": ".scene.generators",
    "load_config": ".config",
    "load_map": ".scene.files",
    "load_policy": ".policy.file",
    "observation_term": ".tasks.config",
    "randomizer": "randomization.events",
    "render": ".rendering.views",
    "reward_term": ".tasks.config",
    "save_map": ".scene.mjcf_out",
    "world": ".scene.generators",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__


if os.environ.get("MUJOCO_GL", "").strip().lower() == "osmesa":  # then importing MuJoCo loads Mesa
    mesa.shield_triton()

if importlib.util.find_spec("gymnasium"):  # a companion computer has none
    import gymnasium

    for _name in ("corridor", "forest", "warehouse", "spheres", "race"):
        gymnasium.register(
            f"Icarus/{_name.title()}-v0",
            entry_point="icarus_mj.adapters.gym:IcarusEnv",
            vector_entry_point="icarus_mj.adapters.gym:IcarusVectorEnv",
            kwargs={"name": _name},
        )
