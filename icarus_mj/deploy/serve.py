"""Serves the simulator as a PX4 vehicle or as the AI Grand Prix's, to rehearse the runner or any other client."""

import argparse
import dataclasses
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from icarus_mj.cli import Parser, number, whole_number
from icarus_mj.deploy import clocks
from icarus_mj.deploy.autopilot import INTERFACES
from icarus_mj.deploy.channel import Udp, open_udp
from icarus_mj.deploy.lens import AIGP_CAMERA
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import InputError, one_line_errors

if TYPE_CHECKING:
    from icarus_mj.deploy.server import Result, Server
    from icarus_mj.episodes import Trial

AIGP_JPEG, MAX_EPISODES = 90, 10_000


def add_scenario_options(parser: Parser, episodes: int, wind_m_s: float) -> None:
    add = parser.add_argument
    add("--policy", metavar="RUN_DIR|NAME", help="whose vehicle and camera (default: the newest run, else navigator)")
    add("--map", metavar="PATH|NAME", help="default: corridor-medium, or for a race track-medium")
    add("--episodes", type=whole_number(1, MAX_EPISODES), default=episodes, metavar="N", help="default: %(default)s")
    add("--wind", type=float, default=wind_m_s, metavar="M_S", help="default: %(default)s")
    add("--time-limit", type=number(0.1, 3600), metavar="S", help="in place of the map's")
    add("--interface", choices=tuple(INTERFACES), default="px4", help="default: %(default)s")
    add("--jpeg", type=whole_number(1, 100), metavar="QUALITY", help=f"default: lossless, or {AIGP_JPEG} for aigp")


def scenario(args: argparse.Namespace, overrides: list[str]) -> tuple[EnvConfig, list[Trial]]:
    """The served settings and episodes. It fills in the defaults of `args`."""
    # These take seconds to import, which --help should not wait for.
    from icarus_mj.config import load_config
    from icarus_mj.deploy.exported import Exported
    from icarus_mj.deploy.server import draw_trials
    from icarus_mj.policy.file import default_policy, load_policy

    args.policy = args.policy or default_policy()
    layers = [(Exported if args.policy.lower().endswith(".onnx") else load_policy)(args.policy).interface]
    if args.interface != "px4":
        camera = {key: getattr(AIGP_CAMERA, key) for key in ("width", "height", "intrinsics", "tilt_deg", "lens")}
        layers.append({"camera": camera | {"distortion": [0, 0], "position": [0, 0, 0]}})
        args.jpeg = args.jpeg or AIGP_JPEG
    cfg = load_config(EnvConfig, *layers, overrides=overrides)
    if cfg.beyond_rgb:
        raise InputError(f"{args.policy} is given {' and '.join(cfg.beyond_rgb)}, which no vehicle's link carries")
    world = args.map or ("track-medium" if cfg.task.name == "race" else "corridor-medium")
    trials = draw_trials(cfg, world, args.episodes, args.wind)
    if args.time_limit:
        trials = [each._replace(scene=dataclasses.replace(each.scene, time_limit=args.time_limit)) for each in trials]
    return cfg, trials


def steps(server: Server, lock_step: bool) -> Iterator[Result | None]:
    """Serves for ever, yielding after each step, and also while a client in lock-step is awaited."""
    ticks = clocks.real_time(1 / server.env.cfg.control_hz)
    while True:
        server.publish()
        while lock_step and not server.await_answer():
            yield None
        if not lock_step:
            next(ticks)
        yield server.step()


def fly_arguments(server: Server, link: Udp, frames: Udp, folder: Path, lock_step: bool) -> list[str]:
    addresses = ["--link", link.other_end, *(["--camera", frames.other_end] if server.env.cfg.images else [])]
    return [*addresses, *server.runner_options(folder), *["--lock-step"] * lock_step]


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(
        prog="python -m icarus_mj.deploy.serve",
        description=__doc__,
        epilog="key=value changes a setting.",
        settings=EnvConfig,
    )
    add_scenario_options(parser, episodes=20, wind_m_s=0.0)
    parser.add_argument("--link", default="udpin:127.0.0.1:14600", metavar="ADDRESS", help="default: %(default)s")
    parser.add_argument("--camera", default="udpin:127.0.0.1:5601", metavar="ADDRESS", help="default: %(default)s")
    parser.add_argument("--lock-step", action="store_true", help="step whenever the client has answered")
    with one_line_errors(), suppress(KeyboardInterrupt), ExitStack() as stack:
        args, overrides = parser.parse_with_overrides(argv)
        link, frames = (stack.enter_context(closing(open_udp(each, shared=True))) for each in (args.link, args.camera))
        cfg, trials = scenario(args, overrides)
        from icarus_mj.deploy.server import Server

        server = Server(cfg, trials, link, frames, args.interface, args.jpeg)
        folder, served = Path(stack.enter_context(tempfile.TemporaryDirectory())), steps(server, args.lock_step)
        model = args.policy if args.policy.lower().endswith(".onnx") else "POLICY.onnx"
        while True:
            words = [model, *fly_arguments(server, link, frames, folder, args.lock_step)]
            print(f"waiting at the start for:\n  python -m icarus_mj.deploy.fly {shlex.join(words)}", flush=True)
            result = next(filter(None, served))
            print(f"{result.outcome.name} after {result.time_s:.2f} s", flush=True)


if __name__ == "__main__":
    main()
