"""A sweep's folder, and the locks of the workers that share it."""

from pathlib import Path

from filelock import BaseFileLock, FileLock

from icarus_mj.errors import InputError
from icarus_mj.policy.file import RUNS

SWEEPS = RUNS / "sweeps"
DATABASE, LOCKS = "study.db", ".sweep"


def prepare(out: Path) -> None:
    if out.exists() and (not out.is_dir() or (any(out.iterdir()) and not (out / LOCKS).is_dir())):
        raise InputError(f"{out} is neither an empty folder nor a sweep's, and is never overwritten; change --out")
    (out / LOCKS).mkdir(parents=True, exist_ok=True)


def lock(out: Path, name: str = "folder") -> BaseFileLock:
    """Of one run, or of the files beside the runs. The system releases it if its holder is killed."""
    return FileLock(out / LOCKS / f"{name}.lock")
