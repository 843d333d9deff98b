"""A run's folder: what is in it, and who may write to it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from icarus_mj.config import to_yaml
from icarus_mj.errors import InputError
from icarus_mj.folders import LOCK, locked, new_folder, versions
from icarus_mj.policy.file import LAST, RUNS
from icarus_mj.storage import atomic
from train.config import TrainConfig


def require_unused(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(path.name != LOCK for path in out.iterdir())):
        advice = f"go on with --resume {out}, or choose" if (out / LAST).exists() else "choose"
        raise InputError(f"{out} is not an empty folder, and is never overwritten; {advice} another --out")


@contextmanager
def claimed(folder: Path | None, cfg: TrainConfig, resuming: bool) -> Iterator[Path]:
    """The folder, or a new one in `runs/`, with the config written to it and other runs locked out."""
    folder = folder or new_folder(RUNS, f"-seed{cfg.seed}")
    with locked(folder, f"{folder} is in use by another run"):
        if not resuming:
            require_unused(folder)
        for name, text in (("config.yaml", to_yaml(cfg)), ("versions.json", json.dumps(versions(), indent=2) + "\n")):
            with atomic(folder / name) as draft:
                draft.write_text(text, encoding="utf-8")
        yield folder
