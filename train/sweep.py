"""Trains variants of a config over several seeds, and scores them all alike: ablations, grids and searches."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from icarus_mj.cli import Parser
from icarus_mj.config import check_settings
from icarus_mj.errors import InputError, one_line_errors
from train.config import TrainConfig
from train.sweep_config import SweepConfig

STORAGE_VARIABLE = "ICARUS_SWEEP_STORAGE"


def _parser() -> Parser:
    parser = Parser(
        prog="python -m train.sweep",
        description=__doc__,
        epilog="key=value changes a setting of every run (steps=1e6) or of the sweep (seeds=5). "
        "Give the same command again to go on, or to add a worker.",
    )
    parser.add_argument("sweep", nargs="?", metavar="NAME|FILE.yaml", help="a shipped sweep, or a sweep file")
    parser.add_argument("--out", type=Path, metavar="DIR", help="for runs and tables (default: runs/sweeps/NAME)")
    parser.add_argument(
        "--storage",
        default=os.environ.get(STORAGE_VARIABLE),
        metavar="URL|FILE",
        help=f"Optuna's database (default: ${STORAGE_VARIABLE}, or else DIR/study.db)",
    )
    parser.add_argument("--only", nargs="+", default=[], metavar="ARM", help="train only these arms")
    parser.add_argument("--report", action="store_true", help="print and write the table so far, and train nothing")
    parser.add_argument("--list", action="store_true", help="list the shipped sweeps")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    with one_line_errors():
        for before, word in zip(["", *words], words, strict=False):
            if "://" in word and "--storage" not in (before, word.partition("=")[0]):
                raise InputError("a URL belongs after --storage")  # any other refusal would repeat its password
        args, overrides = _parser().parse_with_overrides(words)
        keys = [key.name for key in fields(SweepConfig)]
        own = [each for each in overrides if re.split("[.=]", each)[0] in keys]
        shared = [each for each in overrides if each not in own]
        check_settings(SweepConfig, overrides=own)
        check_settings(TrainConfig, overrides=shared)
        # These take seconds to import, which --help and a mistyped setting should not wait for.
        from train import sweep_file, sweep_folder, sweep_study, sweep_table
        from train.sweep_worker import Worker

        if args.list:
            print("\n".join(f"{name:14} {about}" for name, about in sweep_file.shipped().items()))
            return
        if not args.sweep:
            raise InputError(f"name a sweep file, or a shipped sweep ({', '.join(sweep_file.shipped())})")
        sweep = sweep_file.read(args.sweep, own, shared)
        out = args.out or sweep_folder.SWEEPS / sweep.cfg.name
        if args.report and not (args.storage or (out / sweep_folder.DATABASE).exists()):
            raise InputError(f"{out} holds no sweep; give the --out or --storage that it ran with")
        worker = None if args.report else Worker(sweep, out, args.only)  # before anything is written
        sweep_folder.prepare(out)
        with sweep_study.opened(sweep, out, args.storage, create=not args.report) as study:
            stopped_by = worker.work(study) if worker else 0
            print(f"\n{sweep_table.write(sweep, study, out)}\nwrote summary.md, summary.csv, summary.json and runs.csv")
        if stopped_by:
            print("stopped; the same command goes on from here")
            raise SystemExit(128 + stopped_by)
        if worker and worker.failed:
            raise SystemExit(f"error: {', '.join(worker.failed)} failed; the same command tries again")
        print(f"score a run with: python -m eval.suite --policy {shlex.quote(str(out))}/ARM-seedN/last.pt")


if __name__ == "__main__":
    main()
