"""The shipped presets, and the files that a config file extends."""

from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from icarus_mj.config import read_yaml
from icarus_mj.errors import InputError
from icarus_mj.paths import ASSETS

PRESETS = ASSETS / "presets"


def presets(folder: Path = PRESETS) -> dict[str, str]:
    """Each shipped file's name, and the comment on its first line."""
    files = sorted(folder.glob("*.yaml"))
    return {file.stem: file.read_text(encoding="utf-8").splitlines()[0].lstrip("# ") for file in files}


def lineage(name: str) -> list[Path]:
    """The files that a preset or file extends, eldest first, and itself."""
    files = [_find(name, Path())]
    while parent := _parent(files[0]):
        files.insert(0, _find(parent, files[0].parent))
        if files[0].resolve() in [file.resolve() for file in files[1:]]:
            raise InputError(f"{files[1]}: extends {parent}, which leads back to it")
    return files


def _parent(file: Path) -> str:
    settings: Any = OmegaConf.to_container(read_yaml(file))
    return str(settings.get("extends") or "")


def _find(name: str, folder: Path) -> Path:
    if (file := folder / Path(name).expanduser()).is_file():
        return file
    if name not in presets():
        raise InputError(f"{name}: no such config file or preset ({', '.join(presets())})")
    return PRESETS / f"{name}.yaml"
