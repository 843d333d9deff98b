"""Records flights, and replays every physics step in plain MuJoCo to check who touched what.

Exits with status 1 if a flight's outcome is wrong by more than 2 mm.
"""

import sys
from collections.abc import Sequence

from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import one_line_errors


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        parser = Parser(prog="python -m eval.replay", description=__doc__)
        parser.add_argument(
            "--flights",
            type=whole_number(1, 100_000),
            default=150,
            metavar="N",
            help="in each group of worlds (default: 150)",
        )
        parser.add_argument("--groups", nargs="+", metavar="NAME", help="rows of the table (default: all)")
        parser.add_argument("--seed", type=whole_number(0, 2**31), default=0, metavar="N")
        args = parser.parse_args(argv)
        from eval import replays  # it takes seconds to import, which --help should not wait for

        groups, everything = replays.chosen(args.groups), []
        print(replays.HEADER)
        for group in groups:
            everything += (flights := replays.replay(group, args.flights, args.seed))
            print(replays.row(group, flights), flush=True)
        print(replays.row("all", everything))
        for flight in (wrong := [flight for flight in everything if flight.wrong]):
            print("wrong:", flight)
        if wrong:
            sys.exit(1)


if __name__ == "__main__":
    main()
