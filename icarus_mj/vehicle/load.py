"""Airframes by name or from files."""

from pathlib import Path

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.paths import ASSETS
from icarus_mj.vehicle.airframe import Airframe

FOLDER = ASSETS / "airframes"


def airframe_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def load_airframe(source: str | Path) -> Airframe:
    """A built-in airframe, or one from a YAML file."""
    path = FOLDER / f"{source}.yaml" if source in airframe_names() else Path(source).expanduser()
    if not path.is_file():
        raise InputError(
            f"airframe {str(source)!r} is neither a file nor one of {', '.join(airframe_names())}"
        )
    return load_config(Airframe, {"name": path.stem}, path)
