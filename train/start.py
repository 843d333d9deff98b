"""From a plan to a run that is ready to train: a new one, or one that goes on from its checkpoint."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from icarus_mj import ranks, storage
from icarus_mj.errors import InputError
from icarus_mj.memory import require_memory
from icarus_mj.policy.file import LAST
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
    with ExitStack() as stack:
        folder = Path()
        if out and leads and plan.checkpoint:
            folder = stack.enter_context(run_folder.claimed(out, cfg, resumes))
            if len(storage.load(out / LAST)["history"]) != len(plan.checkpoint["history"]):
                raise InputError(f"another run saved in {out} as this one began; give the command again")
        elif out and leads:
            run_folder.require_unused(out)
        require_memory(run_needs(cfg))
        keep_freed_memory()
        trainer = kind(cfg, plan.init, resumes)  # before a new folder is made: this reads the airframe
        if plan.checkpoint:
            try:
                trainer.load_state_dict(plan.checkpoint["trainer"])
            except (LookupError, ValueError, RuntimeError) as error:
                advice = "start from it with --init"
                raise InputError(f"{out}: this release cannot go on with it ({error}); {advice}") from None
        elif leads:
            folder = stack.enter_context(run_folder.claimed(out, cfg, resumes))
        run = Run(trainer, folder, command, plan.checkpoint)
        if leads:
            run_folder.describe(folder, cfg, plan.init_sha256)
        yield run
