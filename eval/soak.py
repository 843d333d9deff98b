"""Flies random actions under extreme randomisation, and checks that all stays finite and that memory is flat.

Exits with status 1 if an observation or a reward is not finite, or if memory still grows in the second half.
"""

import sys
from collections.abc import Sequence

from icarus_mj.cli import Parser, whole_number
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import one_line_errors

REPORTS = 10
MOST_GROWTH = 0.03  # of the resident memory, over the second half


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(
        prog="python -m eval.soak",
        description=__doc__,
        epilog="key=value changes a setting of every environment.",
        settings=EnvConfig,
    )
    add = parser.add_argument
    add("--steps", type=whole_number(1, 10**12), default=1_000_000, metavar="N", help="default: %(default)s")
    add("--images", action="store_true", help="also draw images, at both qualities")
    with one_line_errors():
        args, overrides = parser.parse_with_overrides(argv)
        # These take seconds to import, which --help should not wait for.
        import psutil

        from eval.ordeals import Ordeal, configs

        ordeals, resident = [Ordeal(cfg) for cfg in configs(args.images, overrides)], []
        for report in range(1, REPORTS + 1):
            while (steps := sum(ordeal.steps for ordeal in ordeals)) < args.steps * report / REPORTS:
                for ordeal in ordeals:
                    if fault := ordeal.step():
                        sys.exit(f"failed: {fault}, after {ordeal.steps:,} steps of {ordeal}")
            resident.append(psutil.Process().memory_info().rss)
            print(f"{steps:,} steps, {resident[-1] / 2**20:,.0f} MiB", flush=True)
        for ordeal in ordeals:
            endings = ", ".join(f"{count:,} {name}" for name, count in ordeal.endings.most_common())
            print(f"{ordeal}: {endings or 'no endings'}; the largest value was {ordeal.largest:.3g}")
        if (growth := resident[-1] / resident[REPORTS // 2 - 1] - 1) > MOST_GROWTH:
            sys.exit(f"failed: memory grew by {growth:.1%} in the second half")
        print(f"all was finite, and memory changed by {growth:+.1%} in the second half")


if __name__ == "__main__":
    main()
