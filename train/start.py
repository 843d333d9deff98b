"""From a plan to a run that is ready to train: a new one, or one that goes on from its checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from icarus_mj import ranks
from icarus_mj.errors import InputError
from icarus_mj.memory import require_memory
from train import run_folder
from train.allocator import keep_freed_memory
from train.memory import run_needs
from train.run import Run
from train.setup import Plan
from train.trainer import Trainer


@contextmanager
def started(plan: Plan, out: Path | None, command: str, kind: type[Trainer] = Trainer) -> Iterator[Run]:
    """In the block, the first rank has the run's folder to itself. Without `out`, that is a new one."""
    cfg, leads, resumes = plan.cfg, ranks.rank() == 0, bool(plan.checkpoint)
    if out and leads and not resumes:
        run_folder.require_unused(out)
    require_memory(run_needs(cfg))
    keep_freed_memory()
    trainer = kind(cfg, plan.init, resumes)  # before the folder is made: this reads the airframe
    if plan.checkpoint:
        try:
            trainer.load_state_dict(plan.checkpoint["trainer"])
        except (LookupError, ValueError, RuntimeError) as error:
            raise InputError(f"{out}: this release cannot go on with it ({error}); start from it with --init") from None
    if not leads:
        yield Run(trainer, Path(), command, plan.checkpoint)
        return
    with run_folder.claimed(out, cfg, resumes) as folder:
        run = Run(trainer, folder, command, plan.checkpoint)
        run_folder.describe(folder, cfg, plan.init_sha256)
        yield run
