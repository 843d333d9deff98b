"""Airframes by name, from files and to files."""

import dataclasses
import json
from pathlib import Path

import yaml

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.paths import ASSETS
from icarus_mj.vehicle.airframe import Airframe
from icarus_mj.vehicle.from_mjcf import read_mjcf

FOLDER = ASSETS / "airframes"
WRITTEN_OUT = '{"'


def airframe_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def load_airframe(source: str | Path) -> Airframe:
    """A built-in airframe, one from a YAML or MJCF file, or what `portable` gave. One that cannot fly is refused."""
    if str(source).startswith(WRITTEN_OUT):
        return _from_text(str(source))
    path = FOLDER / f"{source}.yaml" if source in airframe_names() else Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"airframe {str(source)!r} is neither a file nor one of {', '.join(airframe_names())}")
    try:
        layer = read_mjcf(path) if path.suffix.lower() in (".xml", ".mjcf") else path
        return load_config(Airframe, layer, {"name": path.stem})
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def portable(source: str) -> str:
    """A built-in name, or else the whole airframe as JSON, so that a run outlives its file and any edit to it."""
    return source if source in airframe_names() else json.dumps(dataclasses.asdict(load_airframe(source)))


def _from_text(text: str) -> Airframe:
    try:
        return load_config(Airframe, json.loads(text))
    except (InputError, ValueError) as error:
        raise InputError(f"airframe: {error}") from None


def save_airframe(airframe: Airframe, path: Path) -> None:
    """Writes a new YAML file. An airframe may be someone's only record of a vehicle, so none is replaced."""
    fields = {key: value for key, value in dataclasses.asdict(airframe).items() if key != "name"}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        yaml.safe_dump(fields, file, sort_keys=False, default_flow_style=None)
