"""A run's folder: what is in it, and who may write to it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from icarus_mj.config import to_yaml
from icarus_mj.errors import InputError
from icarus_mj.folders import LOCK, locked, new_folder, versions
from icarus_mj.policy.file import LAST, RUNS
from icarus_mj.storage import DRAFT, write_text
from train.config import TrainConfig

CONFIG, VERSIONS, INIT = "config.yaml", "versions.json", "init.json"
INIT_FORMAT = 1


def require_unused(out: Path) -> None:
    if out.exists() and not (out.is_dir() and _is_blank(out)):
        advice = f"go on with --resume {out}, or choose" if (out / LAST).exists() else "choose"
        raise InputError(f"{out} is not an empty folder, and is never overwritten; {advice} another --out")


def require_checkpoint(folder: Path) -> None:
    if (folder / LOCK).exists() and _is_blank(folder):
        raise InputError(f"{folder} has no checkpoint yet; if its run was stopped, give the first command again")


@contextmanager
def claimed(folder: Path | None, cfg: TrainConfig, resuming: bool) -> Iterator[Path]:
    """The folder, or a new one in `runs/`, with other runs locked out."""
    folder = folder or new_folder(RUNS, f"-seed{cfg.seed}")
    with locked(folder, f"{folder} is in use by another run"):
        if not resuming:
            require_unused(folder)
        for path in [*folder.glob(".*"), *folder.glob("videos/.*")]:
            if DRAFT.fullmatch(path.name) and path.suffix in (".pt", ".png", ".mp4", ".yaml", ".json"):
                path.unlink()
        yield folder


def describe(folder: Path, cfg: TrainConfig, init_sha256: str | None) -> None:
    texts = {CONFIG: to_yaml(cfg), VERSIONS: json.dumps(versions(), indent=2)}
    if init_sha256:
        texts[INIT] = json.dumps({"format": INIT_FORMAT, "sha256": init_sha256}, indent=2)
    else:
        (folder / INIT).unlink(missing_ok=True)  # of a run that was killed before its first checkpoint
    for name, text in texts.items():
        write_text(folder / name, text)


def began_with(folder: Path) -> str | None:
    """The SHA-256 of the policy that the run fine-tunes, if it does."""
    if not (file := folder / INIT).exists():
        return None
    try:
        return str(json.loads(file.read_bytes())["sha256"])
    except ValueError, KeyError, TypeError:
        raise InputError(f"{file}: damaged, since it gives no sha256") from None


def _is_blank(folder: Path) -> bool:
    """Whether it is empty, or as a run leaves it that is killed before its first checkpoint."""
    names = {path.name for path in folder.iterdir()}
    return not names or (LOCK in names and all(map(DRAFT.fullmatch, names - {LOCK, CONFIG, VERSIONS, INIT})))
