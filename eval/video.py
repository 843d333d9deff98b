"""Films episodes of the suite, exactly as it flies them: as an MP4, a GIF, or a strip of frames in a PNG."""

import argparse
import dataclasses
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from eval.request import RENDERERS, Request
from icarus_mj.cli import Parser, whole_number
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import one_line_errors

SIZES = {"360p": "640x360", "480p": "854x480", "720p": "1280x720", "1080p": "1920x1080"}
USUAL_MAPS = ("corridor-medium", "track-medium")  # a schedule keeps the one that suits the task
MOST_CAPTIONED = 9  # flights, beyond which a cell has no room for the seed and the wind


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})[x×](\d{1,9})", SIZES.get(text.lower(), text.lower()))):
        raise argparse.ArgumentTypeError(f"must be WIDTHxHEIGHT or one of {', '.join(SIZES)}, not {text!r}")
    return int(sides[1]), int(sides[2])


def _parser() -> Parser:
    parser = Parser(
        prog="python -m eval.video",
        description=__doc__,
        epilog="key=value changes a setting.",
        settings=EnvConfig,
    )
    add = parser.add_argument_group("which episodes").add_argument
    add(
        "--policy",
        nargs="+",
        action="extend",
        metavar="RUN_DIR|NAME",
        help="as the suite takes them; several fly side by side (default: the newest run in runs/, else navigator)",
    )
    add(
        "--maps",
        nargs="+",
        action="extend",
        metavar="PATH|NAME",
        help="files, folders or built-in maps; several make a grid (default: corridor-medium/0, or track-medium/0)",
    )
    add("--grid", type=whole_number(1, 64), metavar="N", help="maps of each folder or group (default: 1)")
    add("--seed", type=whole_number(0, 2**63 - 1), default=0, metavar="N", help="picks the look, vehicle and gusts")
    add("--wind", type=float, default=5.0, metavar="M_S", help="mean wind speed (default: 5)")
    add("--renderer", choices=RENDERERS, help="what draws the policy's images (default: photo)")
    add("--blind", action="store_true", help="show the policy another world's images")
    add = parser.add_argument_group("how they are shown").add_argument
    add(
        "--view", nargs="+", action="extend", metavar="NAME", help="chase, onboard, top or policy; the first is largest"
    )
    add("--size", type=_size, metavar="WxH|720p|1080p", help="of the video (MP4: 720p), or of each frame of a strip")
    add("--fps", type=int, metavar="N", help="default: the rate of control, or for a GIF at most 25")
    add("--slow", type=float, default=1.0, metavar="N", help="play N times slower than simulated time")
    add("--frames", type=int, default=5, metavar="N", help="of a strip (default: 5)")
    add("--out", type=Path, metavar="FILE", help=".mp4, .gif or .png (default: flight.mp4, or flight-2.mp4 if taken)")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        args, overrides = _parser().parse_with_overrides(argv)
        # These take seconds to import, which --help should not wait for.
        from eval.maps import SPLIT, trial
        from eval.schedule import Schedule
        from icarus_mj.film import Options, shoot, write

        out = args.out or _unused_name()
        size = args.size or (_size("720p") if out.suffix.lower() == ".mp4" else None)
        options = Options(tuple(args.view or ()), size, args.fps, args.slow, args.frames)
        options.check(out)
        usual = [f"{name}/0-{args.grid - 1}" if args.grid else f"{name}/0" for name in USUAL_MAPS]
        request = Request(args.policy or (), args.maps or usual, 1, [args.wind], overrides)
        jobs = Schedule(dataclasses.replace(request, blind=args.blind, renderer=args.renderer)).jobs
        scenes = []
        for group, maps in itertools.groupby(jobs[0].maps, key=lambda pair: pair[0]):
            is_range = re.search(r"/\d+-\d+$", group) and not Path(group).exists()
            one_by_one = group not in request.maps
            scenes += [scene for _, scene in maps][: args.grid or (None if is_range or one_by_one else 1)]
        options.check(out, len(scenes) * len(jobs))
        if len(scenes) < len(jobs[0].maps) and not args.grid:
            print(f"filming {len(scenes)} of {len(jobs[0].maps)} maps; --grid N takes more")

        takes, conditions = [], f", seed {args.seed}, wind {args.wind:g} m/s"
        for job in jobs:
            entrant, blind = job.entry.entrant, job.entry.blind
            print(f"policy: {entrant.name}" + f" ({entrant.path})" * bool(entrant.path), flush=True)
            trials = [trial(scene, args.seed, args.wind, job.cfg.seed) for scene in scenes]
            takes.append(shoot(entrant.pilot, job.cfg, trials, SPLIT, blind, entrant.name + ", blind" * blind))
            for take in takes[-1]:
                take.caption += conditions * (len(scenes) * len(jobs) <= MOST_CAPTIONED)
                ending = f"{take.flight.outcome.name} after {take.flight.time_s:.2f} s"
                print(f"{take.trial.scene.name}{conditions}: {ending}" + f" ({take.cause})" * bool(take.cause))
        write(list(zip(*takes, strict=True)), out, options)
        print(f"wrote {out}")


def _unused_name() -> Path:
    names = (Path("flight.mp4" if n == 1 else f"flight-{n}.mp4") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


if __name__ == "__main__":
    main()
