"""Films one flight: the chase view beside what the policy sees. It is the flight that the suite scores."""

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path

from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import InputError, one_line_errors


def _parser() -> Parser:
    parser = Parser(prog="python -m eval.video", description=__doc__, epilog="key=value changes a setting.")
    parser.add_argument("--policy", metavar="RUN_DIR|NAME", help="default: the newest run in runs/, else navigator")
    parser.add_argument(
        "--maps",
        nargs="+",
        default=["corridor-medium/0"],
        metavar="PATH|NAME",
        help="a file or a built-in map (default: corridor-medium/0); of several maps, the first",
    )
    parser.add_argument(
        "--seed",
        type=whole_number(0, 2**63 - 1),
        default=0,
        metavar="N",
        help="picks the look, the vehicle and the gusts (default: 0)",
    )
    parser.add_argument("--wind", type=float, default=5.0, metavar="M_S", help="mean wind speed (default: 5)")
    parser.add_argument("--view", nargs="+", metavar="NAME", help="panels from left to right (default: chase policy)")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=".mp4 or .gif (default: flight.mp4, or flight-2.mp4 if that exists)"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        args, overrides = _parser().parse_with_overrides(sys.argv[1:] if argv is None else argv)
        # These take seconds to import, which --help should not wait for.
        from eval.maps import SPLIT
        from eval.scoring import Suite
        from icarus_mj.film import VIEWS, film
        from icarus_mj.policy.file import default_policy

        views = tuple(args.view or VIEWS)
        for view in set(views) - set(VIEWS):
            raise InputError(f"--view must be among {', '.join(VIEWS)}, not {view!r}")
        name = args.policy or default_policy()
        suite = Suite([name], args.maps, [args.seed], [args.wind], overrides)
        policy, trial, out = suite.policies[name], suite.trials[0], args.out or _unused_name()
        flight = film(policy.actor.act, suite.configs[name], trial, SPLIT, out, views)
        print(f"policy: {name} ({policy.path})")
        ending = f"{flight.outcome.name} after {flight.time_s:.2f} s"
        print(f"{trial.scene.name}, seed {args.seed}, wind {args.wind:g} m/s: {ending}")
        print(f"wrote {out}")


def _unused_name() -> Path:
    names = (Path("flight.mp4" if n == 1 else f"flight-{n}.mp4") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


if __name__ == "__main__":
    main()
