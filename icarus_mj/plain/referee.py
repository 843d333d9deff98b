"""What `Env` takes in place of its own renderer and clearance, under `renderer=mujoco` or `renderer=filament`."""

from typing import Any

from icarus_mj.plain.contacts import Contacts
from icarus_mj.plain.opengl import OpenGLStage
from icarus_mj.plain.pictures import PlainRenderer
from icarus_mj.scene.worlds import Worlds
from icarus_mj.vehicle.load import load_airframe


def referee(cfg: Any, worlds: Worlds, seen: Worlds, split: str) -> tuple[PlainRenderer | None, Contacts]:
    """A renderer of `seen`, if the `EnvConfig` asks for images, and a stand-in for `swept_distance`.

    Raises OSError, with what to install, if the renderer's graphics library is missing.
    """
    renderer = PlainRenderer(_stage(cfg.renderer), seen, cfg, split) if cfg.images else None
    return renderer, Contacts(load_airframe(cfg.airframe))


def _stage(name: str) -> Any:
    if name == "mujoco":
        return OpenGLStage
    from icarus_mj.rendering.filament import FilamentStage  # a large library, which the other has no need of

    return FilamentStage
