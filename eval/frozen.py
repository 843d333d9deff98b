"""What suite version 1 is: checksums of its maps, looks, vehicles and winds. Run it to compare them with the code's.

Results of two versions cannot be compared. A change that alters a checksum must raise VERSION.
"""

from collections.abc import Sequence

from icarus_mj.cli import Parser
from icarus_mj.errors import one_line_errors

VERSION = 1
CHECKSUMS = {
    "corridor-easy": "eac86d9b8b01",
    "corridor-medium": "faf64ff58f39",
    "corridor-hard": "46ac37241939",
    "forest-easy": "a52a7f12fb74",
    "forest-medium": "342b0e63a90f",
    "forest-hard": "ad770e930a34",
    "warehouse-easy": "67ee9cc32c05",
    "warehouse-medium": "602d8a05c7d8",
    "warehouse-hard": "004ba0c27ee8",
    "spheres-easy": "d8e243f19bfb",
    "spheres-medium": "23441ef986cb",
    "spheres-hard": "e34288d79925",
    "track-easy": "c5c4e0033fa4",
    "track-medium": "a8f131aaff8a",
    "track-hard": "5a0e565862d0",
    "corridor-easy/moving": "dac35755cbcd",
    "corridor-medium/moving": "ef844c20e103",
    "corridor-hard/moving": "5dbf46a1e7f0",
    "forest-easy/moving": "a14e6d1e4f88",
    "forest-medium/moving": "84907e34b73c",
    "forest-hard/moving": "360972e0d972",
    "warehouse-easy/moving": "1887a1573046",
    "warehouse-medium/moving": "781a6c59d170",
    "warehouse-hard/moving": "5bf6eb8f2db7",
    "spheres-easy/moving": "0ecb8e971ce3",
    "spheres-medium/moving": "02b9b2f11c37",
    "spheres-hard/moving": "6349830d3f1b",
    "looks": "b9aa7af5d83a",
    "draws": "65eb6b4d423b",
}


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        Parser(prog="python -m eval.frozen", description=__doc__).parse_args(argv)
    from eval.checksums import checksums  # it takes seconds to import, which --help should not wait for

    for name, found in checksums().items():
        print(f'    "{name}": "{found}",' + "  # changed" * (found != CHECKSUMS.get(name)))


if __name__ == "__main__":
    main()
