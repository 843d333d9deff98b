"""Fits an airframe's thrust, motor lag and drag to a CSV flight log, and tests the fit on other flights."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from icarus_mj.cli import Parser
from icarus_mj.config import check_config
from icarus_mj.errors import InputError, one_line_errors
from icarus_mj.vehicle.flight_log import COLUMNS, read_log

if TYPE_CHECKING:
    from icarus_mj.vehicle.identify import Model

FITTED = ("max_thrust_n", "thrust_curve", "motor_lag_s", "ground_effect", "rotor_drag_n_s_m")
MIN_WINDOWS = 10


def _parser() -> Parser:
    parser = Parser(prog="python -m icarus_mj.vehicle.fit", description=__doc__)
    add = parser.add_argument
    add("log", type=Path, help=f"the flight to fit, with columns {', '.join(COLUMNS)} (the last is optional)")
    add("--airframe", required=True, help="a name or file: the mass, the geometry and the first guess")
    add("--test", type=Path, nargs="+", default=[], metavar="LOG", help="flights to replay but not to fit")
    add("--throttle-range", type=float, nargs=2, default=(0.0, 1.0), metavar=("NONE", "FULL"), help="default: 0 1")
    add("--column", nargs="+", action="extend", default=[], metavar="NAME=HEADER", help="other headers")
    add("--min-height", type=float, default=0.15, metavar="M", help="of flight; default: %(default)s")
    add("--out", type=Path, metavar="FILE.yaml", help="write the fitted airframe to a new file")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        args = _parser().parse_args(argv)
        if not -math.inf < args.throttle_range[0] < args.throttle_range[1] < math.inf:
            raise InputError("--throttle-range must be NONE FULL, with FULL the larger")
        if not all("=" in pair for pair in args.column):
            raise InputError("--column takes NAME=HEADER, such as t=timestamp")
        if args.out and args.out.exists():
            raise InputError(f"{args.out} exists; choose another --out")
        # These take seconds to import, which --help should not wait for.
        from icarus_mj.vehicle.identify import WINDOW_S, coasting_errors, fit, replay_errors, rms, unfitted, windows
        from icarus_mj.vehicle.load import load_airframe, save_airframe

        airframe, headers = load_airframe(args.airframe), dict(pair.split("=", 1) for pair in args.column)
        flights = []
        for path in (args.log, *args.test):
            log = read_log(path, args.throttle_range, headers)
            starts = windows(log, args.min_height)
            if len(starts) < MIN_WINDOWS:
                raise InputError(f"{path}: under 1 s of flight above z = {args.min_height:g} m; z must point up")
            flights.append((path, log, starts))

        _, log, starts = flights[0]
        before = unfitted(airframe, log, starts)
        after = fit(before, log, starts)
        _print_changes(before, after)
        print(f"\nRMS position error after {WINDOW_S:g} s, in mm")
        print(f"{'windows':>8} {'constant velocity':>18} {'unfitted':>9} {'fitted':>7} {'ratio':>6}")
        for index, (path, log, starts) in enumerate(flights):
            guess = 1000 * rms(coasting_errors(log, starts))
            old, new = (1000 * rms(replay_errors(model, log, starts)) for model in (before, after))
            ratio, role = new / guess if guess else math.inf, "held out" if index else "fitted on"
            print(f"{len(starts):8} {guess:18.1f} {old:9.1f} {new:7.1f} {ratio:6.3f}  {role}: {path.name}")
        if args.out:
            try:
                check_config(after.airframe)
            except InputError as error:
                raise InputError(f"{args.out} was not written, as the fitted airframe cannot fly: {error}") from None
            save_airframe(after.airframe, args.out)
            print(f"wrote {args.out}")


def _print_changes(before: Model, after: Model) -> None:
    def show(values: object) -> str:
        return ", ".join(f"{value:.3g}" for value in np.ravel(np.array(values)))

    for name in FITTED:
        print(f"{name:17} {show(getattr(before.airframe, name))} -> {show(getattr(after.airframe, name))}")
    print(f"The logged attitude is off the thrust by {show(np.degrees(after.tilt_rad))} degrees in roll, pitch.")
    if after.voltage is not None:
        print(f"Thrust is given at {after.voltage:.2f} V, the flight's median.")


if __name__ == "__main__":
    main()
