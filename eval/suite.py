"""Scores policies on held-out maps: rates of success, collision and time-out, with 95% intervals."""

import sys
from collections.abc import Sequence
from pathlib import Path

from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import one_line_errors

QUOTABLE_EPISODES = 1000


def _parser() -> Parser:
    parser = Parser(prog="python -m eval.suite", description=__doc__, epilog="key=value changes a setting.")
    parser.add_argument(
        "--policy",
        nargs="+",
        action="extend",
        metavar="RUN_DIR|NAME",
        help="several count as training seeds (default: the newest run in runs/, else navigator)",
    )
    parser.add_argument(
        "--maps",
        nargs="+",
        action="extend",
        metavar="PATH|NAME",
        help="files, folders or built-in names (default: corridor-easy, -medium and -hard)",
    )
    parser.add_argument(
        "--seeds",
        type=whole_number(1, 10_000),
        default=5,
        metavar="N",
        help="flights of each map in each wind (default: 5)",
    )
    parser.add_argument(
        "--wind", nargs="+", action="extend", type=float, metavar="M_S", help="mean wind speeds (default: 0 5)"
    )
    parser.add_argument("--blind", action="store_true", help="show each vehicle another world's images")
    parser.add_argument("--trajectories", action="store_true", help="also write every flight as a CSV file")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder in results/")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        args, overrides = _parser().parse_with_overrides(sys.argv[1:] if argv is None else argv)
        # These take seconds to import, which --help should not wait for.
        from eval import results
        from eval.maps import DEFAULT_MAPS
        from eval.scoring import Suite
        from icarus_mj.folders import new_folder, versions
        from icarus_mj.policy.file import default_policy

        policies = args.policy or [default_policy()]
        suite = Suite(policies, args.maps or DEFAULT_MAPS, range(args.seeds), args.wind or [0.0, 5.0], overrides)
        out = args.out or new_folder(Path("results"))
        out.mkdir(parents=True, exist_ok=True)
        for name, policy in suite.policies.items():
            print(f"policy: {name} ({policy.path})", flush=True)

        episodes = suite.run(args.blind, out if args.trajectories else None)
        summary = results.summarize(episodes)
        conditions = {"standard": not overrides, "overrides": overrides, "blind": args.blind, "seeds": args.seeds}
        results.write(out, episodes, {**summary, **conditions, "versions": versions()})
        print(results.table(summary))
        if args.blind:
            print("Blind: every vehicle saw another world's images.")
        if overrides:
            print("Non-standard conditions:", *overrides)
        if min(part["episodes"] for part in summary["groups"]) < QUOTABLE_EPISODES:
            print(f"To quote a rate, raise --seeds until it rests on {QUOTABLE_EPISODES} episodes.")
        print(f"wrote summary.json and episodes.csv in {out}")


if __name__ == "__main__":
    main()
