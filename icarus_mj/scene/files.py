"""Users' maps on disk: MJCF files, race track files, agile_flight folders, and folders of these."""

from os import PathLike
from pathlib import Path

from icarus_mj.errors import InputError
from icarus_mj.scene.agile_flight import MOVING, STATIC, load_agile_flight
from icarus_mj.scene.mjcf_in import load_mjcf
from icarus_mj.scene.scene import Scene
from icarus_mj.scene.track_files import TRACK_SUFFIXES, is_track, load_track

SUFFIXES = (".xml", ".mjcf")


def load_map(path: str | PathLike[str]) -> Scene:
    """Reads an MJCF file, a track file or an agile_flight map's folder. Raises `InputError` if it cannot be used."""
    if Path(path).is_file():
        return load_track(Path(path)) if Path(path).suffix.lower() in TRACK_SUFFIXES else load_mjcf(str(path))
    if not Path(path).is_dir():
        raise InputError(f"{path}: no such map file or folder")
    return load_agile_flight(Path(path))


def load_maps(path: str | PathLike[str]) -> list[Scene]:
    """One map; or a folder's MJCF and track files and the agile_flight maps at any depth, in the order of their names.

    MJCF files in subfolders are left alone, since that is where maps keep what they include.
    """
    folder = Path(path)
    if not folder.is_dir():
        return [load_map(path)]
    found = {file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES or is_track(file)}
    found |= {file.parent for name in (STATIC, MOVING) for file in folder.rglob(name, case_sensitive=False)}
    maps = [item for item in sorted(found) if not any(part[0] == "." for part in item.relative_to(folder).parts)]
    if not maps:
        raise InputError(f"{path}: the folder holds no .xml or .mjcf map, no track file, and no {STATIC}")
    return [load_map(item) for item in maps]
