"""Scores policies on held-out maps, with 95% intervals, and writes a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from eval.request import BASELINE_NAMES, RENDERERS, Request
from eval.stress import AXES
from icarus_mj.cli import Parser, whole_number
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import one_line_errors


def _parser() -> Parser:
    parser = Parser(
        prog="python -m eval.suite",
        description=__doc__,
        epilog="key=value changes a setting.",
        settings=EnvConfig,
    )

    def several(option: str, metavar: str, text: str, nargs: str = "+", **more: Any) -> None:
        parser.add_argument(option, nargs=nargs, action="extend", metavar=metavar, help=text, **more)

    def number(option: str, least: int, most: int, default: int, text: str) -> None:
        text += " (default: %(default)s)"
        parser.add_argument(option, type=whole_number(least, most), default=default, metavar="N", help=text)

    several(
        "--policy",
        "RUN_DIR|NAME",
        "also a checkpoint, FILE.onnx, FILE.py:FUNCTION, straight or planner; several count as training seeds "
        "(default: the newest run in runs/, else navigator)",
    )
    several("--maps", "PATH|NAME", "files, folders or built-in names (default: the frozen suite for the policy's task)")
    number("--seeds", 1, 10_000, Request.seeds, "flights of each map in each wind")
    several("--wind", "M_S", "mean wind speeds (default: 0 5)", type=float)
    parser.add_argument("--renderer", choices=RENDERERS, help="mujoco and filament also judge touches (default: photo)")
    parser.add_argument("--blind", action="store_true", help="show each vehicle another world's images")
    several("--against", "RUN_DIR|NAME", "the training seeds of another method, to compare with")
    several("--baselines", "NAME", f"also fly {', '.join(BASELINE_NAMES)}; or those named", "*", choices=BASELINE_NAMES)
    several("--stress", "NAME", f"also fly curves of {', '.join(AXES)}; or those named", "*", choices=AXES)
    number("--stress-episodes", 1, 100_000, Request.stress_episodes, "for each point of a curve")
    parser.add_argument("--trajectories", action="store_true", help="also write every flight as a CSV file")
    number("--videos", 0, 100, 0, "film so many successes and so many failures of each group")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="an interrupted suite goes on there (default: a new folder in results/)"
    )
    parser.add_argument("--overwrite", action="store_true", help="first delete the results that are in DIR")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        args, overrides = _parser().parse_with_overrides(argv)
        request = Request(
            args.policy or (),
            args.maps or (),
            args.seeds,
            args.wind or Request.winds,
            overrides,
            against=args.against or (),
            baselines=BASELINE_NAMES if args.baselines == [] else args.baselines or (),
            blind=args.blind,
            renderer=args.renderer,
            stress=tuple(AXES) if args.stress == [] else args.stress or (),
            stress_episodes=args.stress_episodes,
            trajectories=args.trajectories,
        )
        # These take seconds to import, which --help should not wait for.
        from eval.conduct import conduct
        from eval.schedule import Schedule
        from icarus_mj import ranks
        from train.allocator import keep_freed_memory

        keep_freed_memory()
        with ranks.joined():
            conduct(Schedule(request), args.out, args.videos, args.overwrite)


if __name__ == "__main__":
    main()
