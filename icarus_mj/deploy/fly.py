"""Flies an exported policy over MAVLink, on PX4 or in the AI Grand Prix simulator.

It ends with status 0 at the goal or the last gate, 1 if it stopped for any other reason, and 2 if it refused to begin.
"""

import argparse
import dataclasses
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from icarus_mj.cli import Parser, number, whole_number
from icarus_mj.deploy import clocks
from icarus_mj.deploy.cameras import Camera, open_camera
from icarus_mj.deploy.channel import FORMS, open_channel
from icarus_mj.deploy.course import Gates, Goal, read_gates
from icarus_mj.deploy.exported import Exported
from icarus_mj.deploy.lens import AIGP_CAMERA, Calibration, Fit, load_calibration
from icarus_mj.deploy.link import Link
from icarus_mj.deploy.motion import flipped
from icarus_mj.deploy.recorder import Recorder
from icarus_mj.deploy.runner import Rules, Runner, require_flyable
from icarus_mj.errors import InputError, one_line_errors

GOAL_RADIUS_M, GATE_RADIUS_M = 0.5, 1.0
# By name, since systems differ. Each would otherwise leave the vehicle with its last command, Ctrl-Z included.
STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")


def _parser() -> Parser:
    parser = Parser(prog="python -m icarus_mj.deploy.fly", description=__doc__, allow_abbrev=False)
    parser.set_defaults(**dataclasses.asdict(Rules()))
    parser.add_argument("policy", type=Path, metavar="POLICY.onnx")

    add = parser.add_argument_group("the vehicle").add_argument
    add("--link", required=True, metavar="ADDRESS", help=FORMS)
    add("--interface", choices=("px4", "aigp"), default="px4", help="default: %(default)s")
    add("--system", type=whole_number(1, 255), metavar="ID", help="its MAVLink id (default: the only one)")
    add("--arm", action="store_true", help="arm it, once it is in offboard mode")
    add("--offboard", action="store_true", help="put it in offboard mode")
    add("--hover-thrust", type=number(0.01, 0.99), metavar="U", help="for body rates: the thrust at which it hovers")
    add("--thrust-curve", type=number(0, 1), metavar="C", help="force goes as (1 − C) U + C U² (default: 0)")
    add("--rate-scale", type=number(-10, 10), nargs=3, metavar=("X", "Y", "Z"), help="multiplies the rates sent")

    add = parser.add_argument_group("the camera").add_argument
    add("--camera", metavar="SOURCE", help="a UDP address of chunked frames, or a device or pipeline for OpenCV")
    add("--calibration", type=Path, metavar="FILE.json", help="the real camera's (default for aigp: its own)")
    add("--coverage", type=number(0, 1), default=0.98, help="the least share of the policy's view that it must see")

    group, far = parser.add_argument_group("the course"), number(-1e5, 1e5)
    add = group.add_mutually_exclusive_group().add_argument
    add("--goal", type=far, nargs=3, metavar=("FORWARD", "LEFT", "UP"), help="metres from where the flight begins")
    add("--goal-ned", type=far, nargs=3, metavar=("NORTH", "EAST", "DOWN"), help="in the vehicle's local frame")
    add("--gates", type=Path, metavar="FILE.csv", help="centres and normals, in the vehicle's local frame")
    radii = f"default: {GOAL_RADIUS_M:g} for a goal, {GATE_RADIUS_M:g} for a gate"
    group.add_argument("--radius", type=number(0.01, 1e3), metavar="M", help=f"how near counts ({radii})")

    add = parser.add_argument_group("limits and checks").add_argument
    add("--max-speed", type=number(0.1), metavar="M_S", help="default: %(default)s")
    add("--max-time", type=number(0.1), metavar="S", help="of flight (default: %(default)s)")
    add("--stale", type=number(0.01, 2), metavar="S", help="the age of an input that stops it (default: %(default)s)")
    add("--wait", type=number(0.1), metavar="S", help="for the inputs to come (default: %(default)s)")
    add("--hold", type=number(0, 600), metavar="S", help="of keeping still before it ends (default: %(default)s)")
    add("--dry-run", action="store_true", help="run the policy at once, print its actions, and send none")
    add("--log", type=Path, metavar="FILE.csv", help="a new file, for each step's state and action")
    add("--snapshot", type=Path, metavar="FILE.png", help="a new file, for the last image that the policy saw")
    add("--lock-step", action="store_true", help="keep the time of a simulator that is served with --lock-step")
    return parser


def _course(args: argparse.Namespace, policy: Exported) -> Goal | Gates | None:
    if args.gates:
        told = policy.inputs.get("gates", {"shape": [1, 1], "run_out_m": 0.0})
        return Gates(read_gates(args.gates), args.radius or GATE_RADIUS_M, told["shape"][1], told["run_out_m"])
    if args.goal or args.goal_ned:
        return Goal(args.goal or flipped(args.goal_ned), args.radius or GOAL_RADIUS_M, relative=bool(args.goal))
    return None


def _eye(args: argparse.Namespace, policy: Exported, stack: ExitStack) -> tuple[Camera, Fit] | None:
    if "image" not in policy.inputs:
        return None
    if policy.inputs["image"]["shape"][-1] != 3:
        raise InputError(f"{policy.path}: it flies by depth, and this runner reads only colour cameras")
    if not (args.camera and (args.calibration or args.interface == "aigp")):
        raise InputError(f"{policy.path}: it flies by a camera; give --camera and --calibration")
    real = load_calibration(args.calibration) if args.calibration else AIGP_CAMERA
    fit = Fit(real, Calibration(**policy.about["camera"]))
    if fit.coverage < args.coverage:
        raise InputError(
            f"the camera sees only {fit.coverage:.0%} of the view that {policy.path} was trained on; "
            "use a wider lens, match its tilt, or train with this camera"
        )
    return stack.enter_context(closing(open_camera(args.camera, (real.width, real.height)))), fit


def _say(news: str) -> None:
    with suppress(OSError):  # a terminal that has gone must not end the hold
        print(news, flush=True)


def run(runner: Runner, ticks: Iterator[float], paused: bool = False) -> None:
    """A signal to end makes the runner stop the vehicle first, unless that is `paused` without it.

    Another Ctrl-C cuts the hold short.
    """
    caught: list[str] = []

    def catch(kind: int, _: Any) -> None:
        if paused or runner.phase == "listening" or (runner.phase == "holding" and caught and kind == signal.SIGINT):
            raise SystemExit(1)
        caught.append(signal.Signals(kind).name)

    with ExitStack() as stack:
        for kind in signal.Signals:
            if kind.name in STOP_SIGNALS:
                stack.callback(signal.signal, kind, signal.signal(kind, catch))
        while runner.phase != "done":
            now_s = next(ticks)
            if caught:
                runner.stop(f"interrupted by {caught[0]}")
            runner.tick(now_s)


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors(), ExitStack() as stack:
        args = _parser().parse_args(argv)
        rules = Rules(**{field.name: getattr(args, field.name) for field in dataclasses.fields(Rules)})
        policy, px4 = Exported(args.policy), args.interface == "px4"
        course = _course(args, policy)
        require_flyable(policy, rules, px4, course)
        eye = _eye(args, policy, stack)
        link = Link(stack.enter_context(closing(open_channel(args.link))), px4, args.system, _say)
        if args.lock_step and not link.channel.local:
            raise InputError("--lock-step is for the served simulator, at a loopback address")
        recorder = Recorder(policy.about["action"]["names"], args.log, args.snapshot, _say if args.dry_run else None)
        runner = Runner(policy, link, rules, course, eye, _say, stack.enter_context(closing(recorder)))
        _say(f"listening on {args.link}")
        ticks = clocks.lock_step(link) if args.lock_step else clocks.real_time(1 / policy.about["rate_hz"])
        run(runner, ticks, paused=args.lock_step)
    raise SystemExit(0 if runner.arrived else 1)


if __name__ == "__main__":
    main()
