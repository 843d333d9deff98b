"""Flies the same episodes twice: in one process, and through export, the runner and MAVLink on loopback."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from icarus_mj.cli import Parser
from icarus_mj.deploy.channel import open_udp
from icarus_mj.deploy.export import export
from icarus_mj.deploy.serve import add_scenario_options, fly_arguments, scenario, steps
from icarus_mj.env_config import EnvConfig
from icarus_mj.errors import InputError, one_line_errors

if TYPE_CHECKING:
    from icarus_mj.deploy.server import Result
    from icarus_mj.episodes import Trial

RUNNER = (sys.executable, "-m", "icarus_mj.deploy.fly")


def over_mavlink(
    command: Sequence[str],
    cfg: EnvConfig,
    trials: Sequence[Trial],
    lock_step: bool = True,
    interface: str = "px4",
    jpeg: int | None = None,
) -> Iterator[tuple[Result, str]]:
    """Each trial's result and the runner's last words. `command` starts a runner: a new process for each trial."""
    from icarus_mj.deploy.server import Server

    with ExitStack() as stack:
        link, frames = (stack.enter_context(closing(open_udp("udpin:127.0.0.1:0"))) for _ in range(2))
        server, folder = (
            Server(cfg, trials, link, frames, interface, jpeg),
            stack.enter_context(tempfile.TemporaryDirectory()),
        )
        for _ in trials:
            words, result = [*command, *fly_arguments(server, link, frames, Path(folder), lock_step)], None
            with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as runner:
                try:
                    for ended in steps(server, lock_step):
                        result = result or ended
                        if runner.poll() is not None:
                            break
                finally:
                    runner.kill()
                last_words = (runner.communicate()[0].strip().splitlines() or ["it said nothing"])[-1]
            for channel in (link, frames):
                channel.receive()
                channel.peers = []
            if not (result or server.autopilot.airborne):
                raise InputError(f"the runner did not fly: {last_words.removeprefix('error: ')}")
            while not result:  # the runner gave up, and the vehicle holds until its time is up
                result = server.step()
            yield result, last_words


def main(argv: Sequence[str] | None = None) -> None:
    epilog = "key=value changes a setting. Those of the camera change only the served one, which the runner must fit."
    parser = Parser(
        prog="python -m icarus_mj.deploy.rehearse",
        description=__doc__,
        epilog=epilog,
        settings=EnvConfig,
    )
    add_scenario_options(parser, episodes=50, wind_m_s=5.0)
    parser.add_argument("--real-time", action="store_true", help="not in lock-step; it needs an idle machine")
    with one_line_errors(), tempfile.TemporaryDirectory() as folder:
        args, overrides = parser.parse_with_overrides(argv)
        if (args.policy or "").lower().endswith(".onnx"):
            raise InputError(f"{args.policy}: name the run or checkpoint, which is flown beside its export")
        cfg, trials = scenario(args, overrides)
        from icarus_mj.deploy.server import SPLIT
        from icarus_mj.flights import fly
        from icarus_mj.policy.file import load_policy
        from icarus_mj.tasks.endings import Outcome

        policy, model = load_policy(args.policy), Path(folder) / "policy.onnx"
        own = policy.env_config(word for word in overrides if not word.startswith("camera"))
        print(f"policy: {args.policy}\nepisode  in one process         over MAVLink", flush=True)
        direct = sorted(fly(policy.actor.act, own, trials, SPLIT), key=lambda flight: flight.trial)
        export(args.policy, model)
        command, pairs = [*RUNNER, str(model), "--max-time", "inf", "--max-speed", "inf"], []
        linked = over_mavlink(command, cfg, trials, not args.real_time, args.interface, args.jpeg)
        for flight, (result, last_words) in zip(direct, linked, strict=True):
            pairs.append([each.outcome == Outcome.success for each in (flight, result)])
            columns = "".join(f"  {each.outcome.name:13}{each.time_s:6.2f} s" for each in (flight, result))
            note = f"  {last_words}" if result.outcome == Outcome.timeout else ""
            print(f"{flight.trial:7}{columns}{note}", flush=True)
        for name, successes in zip(("in one process", "over MAVLink"), zip(*pairs, strict=True), strict=True):
            print(f"success {name}: {sum(successes)} of {len(pairs)} ({sum(successes) / len(pairs):.0%})")
        print(f"episodes that only one of them won: {sum(first != second for first, second in pairs)}")


if __name__ == "__main__":
    main()
