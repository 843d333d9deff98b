"""Plots an airframe's step responses and a sample of the configured wind."""

from collections.abc import Sequence
from pathlib import Path

from icarus_mj.cli import Parser, whole_number
from icarus_mj.config import load_config
from icarus_mj.errors import InputError, one_line_errors
from icarus_mj.physics.config import FleetConfig


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(
        prog="python -m icarus_mj.vehicle.check",
        description=__doc__,
        epilog="key=value changes a setting, as in airframe=mine.yaml.",
        settings=FleetConfig,
    )
    parser.add_argument("--out", type=Path, help="a .png, .pdf or .svg; default: results/AIRFRAME.png")
    parser.add_argument("--save", type=Path, metavar="FILE.yaml", help="also write the airframe as read")
    parser.add_argument("--seed", type=whole_number(0, 2**63 - 1), default=0, metavar="N")
    with one_line_errors():
        args, overrides = parser.parse_with_overrides(argv)
        if args.out and args.out.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise InputError(f"--out must end in .png, .pdf or .svg: {args.out}")
        # These take seconds to import, which --help should not wait for.
        from icarus_mj.vehicle.load import load_airframe, save_airframe
        from icarus_mj.vehicle.plots import show

        cfg = load_config(FleetConfig, overrides=overrides)
        airframe = load_airframe(cfg.airframe)
        out = args.out or Path("results") / f"{airframe.name}.png"
        out.parent.mkdir(parents=True, exist_ok=True)
        if args.save:
            save_airframe(airframe, args.save)
        show(cfg, airframe, args.seed).savefig(out)
        print(f"wrote {out}")


if __name__ == "__main__":
    main()
