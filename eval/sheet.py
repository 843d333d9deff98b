"""Writes a contact sheet of randomised worlds as their starts show them, and each world's MJCF in the same looks."""

from collections.abc import Sequence
from pathlib import Path

from eval.sheet_config import SheetConfig
from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import InputError, one_line_errors


def _parser() -> Parser:
    epilog = "key=value changes a setting under world, looks, camera or imaging."
    parser = Parser(prog="python -m eval.sheet", description=__doc__, epilog=epilog, settings=SheetConfig)
    parser.add_argument(
        "--maps",
        nargs="+",
        action="extend",
        metavar="NAME|PATH",
        help="names such as forest-hard, files or folders (default: every kind at every difficulty)",
    )
    parser.add_argument("--count", type=whole_number(1, 100), default=2, metavar="N", help="of each (default: 2)")
    parser.add_argument("--seed", type=whole_number(0, 2**63 - 1), default=0, metavar="N")
    parser.add_argument("--out", type=Path, metavar="DIR", help="new or empty (default: a new folder in results/)")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        args, overrides = _parser().parse_with_overrides(argv)
        if args.out and args.out.exists() and (args.out.is_file() or any(args.out.iterdir())):
            raise InputError(f"--out {args.out} is in use; give a new or empty folder")
        # These take seconds to import, which --help should not wait for.
        from eval.contact import Sheet
        from icarus_mj.folders import new_folder

        sheet = Sheet(args.maps, args.count, args.seed, overrides)
        out = args.out or new_folder(Path("results"), "-sheet")
        out.mkdir(parents=True, exist_ok=True)
        sheet.write(out)
        print(f"wrote sheet.png and {len(sheet.scenes)} MJCF files in {out}")


if __name__ == "__main__":
    main()
