"""Films episodes of the suite, exactly as it flies them: as an MP4, a GIF, or a strip of frames in a PNG."""

import argparse
import itertools
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import InputError, one_line_errors

SIZES = {"360p": "640x360", "480p": "854x480", "720p": "1280x720", "1080p": "1920x1080"}
RENDERERS = {
    "photo": "quality=photo",
    "fast": "quality=fast",
    "mujoco": "renderer=mujoco",
    "filament": "renderer=filament",
}


def _size(text: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9})[x×](\d{1,9})", SIZES.get(text.lower(), text.lower()))):
        raise argparse.ArgumentTypeError(f"must be WIDTHxHEIGHT or one of {', '.join(SIZES)}, not {text!r}")
    return int(sides[1]), int(sides[2])


def _parser() -> Parser:
    parser = Parser(prog="python -m eval.video", description=__doc__, epilog="key=value changes a setting.")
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
    add("--grid", type=whole_number(1, 64), default=1, metavar="N", help="maps of each folder or group (default: 1)")
    add("--seed", type=whole_number(0, 2**63 - 1), default=0, metavar="N", help="picks the look, vehicle and gusts")
    add("--wind", type=float, default=5.0, metavar="M_S", help="mean wind speed (default: 5)")
    add("--renderer", choices=RENDERERS, help="what draws the policy's images (default: photo)")
    add("--blind", action="store_true", help="show the policy another world's images")
    add = parser.add_argument_group("how they are shown").add_argument
    add(
        "--view", nargs="+", action="extend", metavar="NAME", help="chase, onboard, top or policy; the first is largest"
    )
    add("--size", type=_size, metavar="WxH|720p|1080p", help="of the video, or of each frame of a strip")
    add("--fps", type=int, metavar="N", help="default: the rate of control, or for a GIF at most 25")
    add("--slow", type=float, default=1.0, metavar="N", help="play N times slower than simulated time")
    add("--frames", type=int, default=5, metavar="N", help="of a strip (default: 5)")
    add("--out", type=Path, metavar="FILE", help=".mp4, .gif or .png (default: flight.mp4, or flight-2.mp4 if taken)")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        args, overrides = _parser().parse_with_overrides(sys.argv[1:] if argv is None else argv)
        # These take seconds to import, which --help should not wait for.
        from eval.maps import SPLIT, find_maps, trial
        from eval.pilots import load_pilot
        from icarus_mj.episodes import require_flyable
        from icarus_mj.film import Options, shoot, write
        from icarus_mj.policy.file import default_policy
        from icarus_mj.vehicle.load import load_airframe

        out, options = (
            args.out or _unused_name(),
            Options(tuple(args.view or ()), args.size, args.fps, args.slow, args.frames),
        )
        options.check(out)
        for setting in overrides:
            if option := {"wind": "--wind", "world": "--maps"}.get(re.split("[.=]", setting)[0]):
                raise InputError(f"{setting} applies only to training; use {option}")
        entrants = [load_pilot(word) for word in dict.fromkeys(args.policy or [default_policy()])]
        races = any(entrant.task == "race" for entrant in entrants)
        groups = find_maps(args.maps or ["track-medium" if races else "corridor-medium"])
        scenes = [scene for group in groups.values() for scene in group[: args.grid]]
        options.check(out, len(scenes) * len(entrants))
        settings = [RENDERERS[args.renderer]] if args.renderer else []
        task = ["task.name=race"] * bool(len(scenes[0].gates))
        configs = [entrant.env_config([*settings, *task * (not entrant.task), *overrides]) for entrant in entrants]
        for scene, cfg in itertools.product(scenes, configs):
            require_flyable(scene, load_airframe(cfg.airframe).radius)
        trials = [trial(scene, args.seed, args.wind, configs[0].seed) for scene in scenes]

        takes = []
        for entrant, cfg in zip(entrants, configs, strict=True):
            print(f"policy: {entrant.name}" + (f" ({entrant.path})" if entrant.path else ""))
            takes.append(shoot(entrant.pilot, cfg, trials, SPLIT, args.blind, entrant.name + ", blind" * args.blind))
            for take in takes[-1]:
                take.caption = f"{take.trial.scene.name}, seed {args.seed}, wind {args.wind:g} m/s"
                ending = f"{take.flight.outcome.name} after {take.flight.time_s:.2f} s"
                print(f"{take.caption}: {ending}" + f" ({take.cause})" * bool(take.cause), flush=True)
        write(list(zip(*takes, strict=True)), out, options)
        print(f"wrote {out}")


def _unused_name() -> Path:
    names = (Path("flight.mp4" if n == 1 else f"flight-{n}.mp4") for n in itertools.count(1))
    return next(name for name in names if not name.exists())


if __name__ == "__main__":
    main()
