"""Teach a quadrotor to fly from camera images.

Names are imported on first use, so that importing the package loads neither MuJoCo nor torch.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from icarus_mj.env import Env, EnvConfig
    from icarus_mj.errors import InputError
    from icarus_mj.policy.file import load_policy
    from icarus_mj.rendering.views import render
    from icarus_mj.scene.files import load_map
    from icarus_mj.scene.generators import generate
    from icarus_mj.scene.mjcf_out import save_map
    from icarus_mj.scene.scene import Scene

__all__ = ["Env", "EnvConfig", "InputError", "Scene", "generate", "load_map", "load_policy", "render", "save_map"]

_HOMES = {
    "Env": "env",
    "EnvConfig": "env",
    "InputError": "errors",
    "Scene": "scene.scene",
    "generate": "scene.generators",
    "load_map": "scene.files",
    "load_policy": "policy.file",
    "render": "rendering.views",
    "save_map": "scene.mjcf_out",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


if importlib.util.find_spec("gymnasium"):
    import gymnasium

    for _kind in ("corridor", "forest", "warehouse", "spheres"):
        gymnasium.register(
            f"Icarus/{_kind.title()}-v0", vector_entry_point="icarus_mj.gym_env:IcarusVectorEnv", kwargs={"kind": _kind}
        )
