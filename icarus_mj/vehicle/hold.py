"""Measures how well an airframe holds a position in wind, across its randomisation."""

import argparse
import math
from collections.abc import Sequence

import numpy as np

from icarus_mj.config import load_config
from icarus_mj.errors import InputError, one_line_errors
from icarus_mj.physics.fleet import FleetConfig
from icarus_mj.vehicle.load import load_airframe
from icarus_mj.vehicle.trials import hold_position


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m icarus_mj.vehicle.hold", description=__doc__)
    parser.add_argument("settings", nargs="*", metavar="key=value", help="such as airframe=x500")
    parser.add_argument("--wind", type=float, default=5.0, metavar="M_S", help="default: %(default)s")
    parser.add_argument("--episodes", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=20.0, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_intermixed_args(argv)
    with one_line_errors():
        if args.episodes < 1 or not 0 < args.seconds < math.inf:
            raise InputError("--episodes and --seconds must be above 0")
        cfg = load_config(FleetConfig, overrides=args.settings)
        name = load_airframe(cfg.airframe).name
        rms = hold_position(cfg, args.wind, args.episodes, args.seconds, args.seed)
        print(
            f"{name} in wind {args.wind:g} m/s, {args.episodes} episodes of {args.seconds:g} s: "
            f"{np.sqrt(np.mean(rms**2)):.3f} m RMS, worst episode {rms.max():.3f} m"
        )


if __name__ == "__main__":
    main()
