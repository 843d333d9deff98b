"""Measures how well an airframe holds a position in wind, across its randomisation."""

from collections.abc import Sequence

import numpy as np

from icarus_mj.cli import Parser, whole_number
from icarus_mj.config import load_config
from icarus_mj.errors import InputError, one_line_errors
from icarus_mj.physics.config import FleetConfig

MAX_EPISODES, MAX_SECONDS = 65_536, 3600


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(
        prog="python -m icarus_mj.vehicle.hold",
        description=__doc__,
        epilog="key=value changes a setting, as in airframe=x500.",
        settings=FleetConfig,
    )
    add = parser.add_argument
    add("--wind", type=float, default=5.0, metavar="M_S", help="default: %(default)s")
    add("--episodes", type=whole_number(1, MAX_EPISODES), default=1000, metavar="N", help="default: %(default)s")
    add("--seconds", type=float, default=20.0, help="default: %(default)s")
    add("--seed", type=whole_number(0, 2**63 - 1), default=0, metavar="N")
    with one_line_errors():
        args, overrides = parser.parse_with_overrides(argv)
        if not 0 < args.seconds <= MAX_SECONDS:
            raise InputError(f"--seconds must be above 0 and at most {MAX_SECONDS}")
        for setting in overrides:
            if setting.startswith(("wind.", "wind=", "action=")):
                raise InputError(f"{setting}: it holds by velocity commands, in the benchmark's wind of --wind")
        # These take seconds to import, which --help should not wait for.
        from icarus_mj.vehicle.load import load_airframe
        from icarus_mj.vehicle.trials import hold_position

        cfg = load_config(FleetConfig, overrides=overrides)
        name = load_airframe(cfg.airframe).name
        rms = hold_position(cfg, args.wind, args.episodes, args.seconds, args.seed)
        print(
            f"{name} in wind {args.wind:g} m/s, {args.episodes} episodes of {args.seconds:g} s: "
            f"{np.sqrt(np.mean(rms**2)):.3f} m RMS, worst episode {rms.max():.3f} m"
        )


if __name__ == "__main__":
    main()
