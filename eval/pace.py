"""Times a whole suite, from reading its maps to its report, beside the bare environment on the same episodes."""

import contextlib
import csv
import io
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eval.request import Request
from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import one_line_errors

BARE_STEPS = 1000  # of each world, at most: several episodes, so that the mix of places is the suite's


def _clocks() -> NDArray[np.float64]:
    return np.array([time.perf_counter(), time.process_time()])


def measure(request: Request) -> str:
    # These take seconds to import, which --help should not wait for.
    from eval.conduct import conduct
    from eval.maps import SPLIT
    from eval.schedule import Schedule
    from icarus_mj.env import Env
    from icarus_mj.episodes import assigned
    from icarus_mj.flights import Privileged
    from train.allocator import keep_freed_memory

    keep_freed_memory()
    (job,) = Schedule(request).jobs
    trials = [job.trial(row) for row in np.random.default_rng(0).permutation(job.rows)]
    job.cfg.num_envs = worlds = min(job.cfg.num_envs, len(trials))
    env, pilot = Env(job.cfg, assigned(trials, worlds, SPLIT)), job.entry.entrant.pilot
    obs, act = env.reset(), pilot.board(env) if isinstance(pilot, Privileged) else pilot
    idle = obs["first"] & False
    obs = env.step(act(obs | {"idle": idle})).obs  # loads the kernels

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        began = _clocks()
        conduct(Schedule(request), Path(folder))
        suite_s = _clocks() - began
        with Path(folder, "episodes.csv").open(encoding="utf-8", errors="replace", newline="") as file:
            steps = round(sum(float(row["time_s"]) for row in csv.DictReader(file)) * job.cfg.control_hz)

    rounds, bare_s, pilot_s = min(steps // worlds, BARE_STEPS), np.zeros(2), np.zeros(2)
    for _ in range(rounds):
        began = _clocks()
        action = act(obs | {"idle": idle})
        decided = _clocks()
        obs = env.step(action).obs
        pilot_s, bare_s = pilot_s + decided - began, bare_s + _clocks() - decided

    lines = [f"{len(trials):,} episodes of {job.entry.name}, {steps:,} steps, in {suite_s[0]:.0f} s"]
    for k, clock in enumerate(("a second", "a CPU second")):
        ours = steps / suite_s[k]
        bare, piloted = (rounds * worlds / spent[k] for spent in (bare_s, bare_s + pilot_s))
        lines.append(
            f"steps {clock}: {ours:,.0f}, which is {ours / bare:.0%} of the bare environment's {bare:,.0f}, "
            f"and {ours / piloted:.0%} of its {piloted:,.0f} with the pilot"
        )
    return "\n".join(lines)


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(prog="python -m eval.pace", description=__doc__, epilog="Options and key=value are the suite's.")
    parser.add_argument("--policy", default="navigator")
    parser.add_argument("--maps", nargs="+", default=())
    parser.add_argument("--seeds", type=whole_number(1, 10_000), default=Request.seeds)
    with one_line_errors():
        args, overrides = parser.parse_with_overrides(argv)
        print(measure(Request([args.policy], args.maps, args.seeds, overrides=overrides)))


if __name__ == "__main__":
    main()
