"""Times the renderer, physics, the environment and the PPO loop beside their peers. Leave the machine idle."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from icarus_mj.cli import Parser
from icarus_mj.errors import one_line_errors

PARTS = ("render", "worlds", "scale", "mesh", "physics", "env", "ppo", "race")


def _parser() -> Parser:
    parser = Parser(prog="python -m eval.bench", description=__doc__)
    parser.add_argument(
        "--map",
        metavar="PATH",
        help="the world of render, and of the peers of env and ppo (default: a textured medium corridor)",
    )
    parser.add_argument("--only", nargs="+", choices=(*PARTS, "features"), help="default: all but features")
    parser.add_argument("--match", nargs="+", metavar="TEXT", help="time the features whose names hold any of these")
    parser.add_argument("--no-peers", action="store_true", help="time icarus-mj alone")
    parser.add_argument(
        "--peer-script",
        type=Path,
        metavar="FILE.py",
        help="takes MAP WIDTH HEIGHT, and prints the peers' frames/s as a JSON object",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors(), tempfile.TemporaryDirectory() as scratch:
        args = _parser().parse_args(argv)
        # These take seconds to import, which --help should not wait for.
        import numba

        from eval.speeds import Speeds

        speeds = Speeds(args.map, Path(scratch), not args.no_peers, args.peer_script)
        print(f"{numba.get_num_threads()} threads; the map is {args.map or 'a generated corridor'}", flush=True)
        for part in args.only or (["features"] if args.match else PARTS):
            for row in speeds.features(args.match or ()) if part == "features" else getattr(speeds, part)():
                ratios = (f"{row.ours / rate:.2f}× {name} ({rate:,.0f})" for name, rate in row.theirs.items())
                print(f"{row.what:48}{row.ours:9,.{2 * (row.ours < 100)}f}", *ratios, sep="   ", flush=True)


if __name__ == "__main__":
    main()
