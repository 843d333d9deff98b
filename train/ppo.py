"""Trains a policy to fly from camera images: first by imitating a planner, then by PPO."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from icarus_mj.cli import Parser
from icarus_mj.config import check_settings, load_config, to_yaml
from icarus_mj.errors import InputError, one_line_errors
from train.config import TrainConfig
from train.presets import lineage, presets

if TYPE_CHECKING:
    from train.setup import Plan


def _parser() -> Parser:
    parser = Parser(
        prog="python -m train.ppo",
        description=__doc__,
        epilog="key=value changes a setting; --print-config lists them.",
    )
    parser.add_argument("preset", nargs="?", metavar="PRESET|FILE.yaml", help="settings to start from")
    parser.add_argument("--seed", type=int, metavar="N", help="the same as seed=N")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder in runs/")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="go on with a run; steps=N extends it")
    parser.add_argument("--init", metavar="RUN_DIR|NAME", help="fine-tune this policy by PPO, in a new run")
    parser.add_argument("--list", action="store_true", help="list the presets")
    parser.add_argument("--print-config", action="store_true", help="print every setting, and stop")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    with one_line_errors():
        args, overrides = _parser().parse_with_overrides(words)
        if args.seed is not None:
            overrides.append(f"seed={args.seed}")
        if args.resume and (args.preset or args.init or args.out not in (None, args.resume)):
            raise InputError("--resume goes on in the run's own folder, and takes no preset, --init or --out")
        if args.list:
            print("\n".join(f"{name:14} {about}" for name, about in presets().items()))
            return
        check = check_settings if args.init or args.resume else load_config  # those bring settings of their own
        check(TrainConfig, *(lineage(args.preset) if args.preset else ()), overrides=overrides)
        # These take seconds to import, which --help and a mistyped setting should not wait for.
        from icarus_mj import ranks
        from train import setup

        with ranks.joined():
            plan = (
                setup.resumed(args.resume, overrides) if args.resume else setup.fresh(args.preset, overrides, args.init)
            )
            if args.print_config:
                print(to_yaml(plan.cfg), end="")
            else:
                _train(plan, args.resume or args.out, shlex.join(["python", "-m", "train.ppo", *words]))


def _train(plan: Plan, out: Path | None, command: str) -> None:
    from icarus_mj import devices, ranks
    from train.start import started

    with started(plan, out, command) as run:
        if ranks.rank():
            run.train()
            return
        cfg, trainer, folder = plan.cfg, run.trainer, run.folder
        warm = min(trainer.imitation_updates, trainer.total_updates) * cfg.rollout_steps
        print(f"run: {folder}\n{devices.describe(cfg.device)}", flush=True)
        print(
            f"{warm:,} steps of imitation, then {trainer.total_updates * cfg.rollout_steps - warm:,} of PPO", flush=True
        )
        stopped_by = run.train()
    where = shlex.quote(str(folder))
    if stopped_by:
        print(f"saved at {trainer.steps:,} steps; go on with: python -m train.ppo --resume {where}")
        raise SystemExit(128 + stopped_by)
    print(f"{run.outcome()}\nscore it with: python -m eval.suite --policy {where}")


if __name__ == "__main__":
    main()
