"""Breaks a training run again and again, resumes it each time, and compares its weights with an unbroken run's.

Exits with status 1 if a run does not resume, a checkpoint is harmed, or the weights differ. It needs Linux or macOS.
"""

import itertools
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import InputError, one_line_errors

# A small run from state, which validates and so saves after every fourth update.
DEFAULT_RUN = ["race", "num_envs=64", "steps=40960", "validation={every_steps: 4096, episodes: 2, video: false}"]
WRITING, TRAINING, TERMINATED, STARTING, FULL = BREAKS = (
    "SIGKILL while a checkpoint is written",
    "SIGKILL while it trains",
    "SIGTERM",
    "SIGKILL while it starts",
    "a full disk",
)
POLL_S = 2e-4


class Lost(Exception):
    """The run did not keep a promise."""


class Victim:
    """A run's folder, and the processes that train in it one after another."""

    def __init__(self, words: Sequence[str], folder: Path) -> None:
        self.folder, self.last, self._words = folder, folder / "last.pt", [*words, "device=cpu"]

    def start(self, most_bytes: int | None = None) -> subprocess.Popen[str]:
        words = ["--resume", str(self.folder)] if self.last.exists() else [*self._words, "--out", str(self.folder)]
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most_bytes, most_bytes)) if most_bytes else None
        command = [sys.executable, "-m", "train.ppo", *words]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, preexec_fn=limit)

    def finish(self) -> tuple[float, float]:
        """The seconds that it took to start, and then to train."""
        began, process = time.monotonic(), self.start()
        said, started = _await_training(process), time.monotonic()
        said += process.communicate()[0]
        if process.returncode:
            raise Lost(f"training ended with status {process.returncode}:\n{said}")
        return started - began, time.monotonic() - started

    def suffer(self, how: str, start_s: float, train_s: float) -> bool:
        """Breaks it after so long a start, or so much training. False if it finished first."""
        before = self.last.read_bytes() if self.last.exists() else b""
        process = self.start(len(before) // 2 or 1000 if how == FULL else None)
        said = "" if how == STARTING else _await_training(process)
        if how != FULL:
            time.sleep(start_s if how == STARTING else train_s)
            while how == WRITING and process.poll() is None and not any(self.folder.glob(f".last.{process.pid}.*")):
                time.sleep(POLL_S)
            process.send_signal(signal.SIGTERM if how == TERMINATED else signal.SIGKILL)
        said += process.communicate()[0]
        if how == FULL and before and self.last.read_bytes() != before:
            raise Lost("a full disk changed the last checkpoint")
        expected = {FULL: 2, TERMINATED: 128 + signal.SIGTERM}.get(how, -signal.SIGKILL)
        if process.returncode != expected and "score it with" not in said:
            raise Lost(f"after {how}, training ended with status {process.returncode}:\n{said}")
        if process.returncode == 128 + signal.SIGTERM and f"saved at {_steps_in(self.last):,} steps" not in said:
            raise Lost(f"SIGTERM did not save the last update:\n{said}")
        return "score it with" not in said


def _steps_in(checkpoint: Path) -> int:
    from icarus_mj import storage

    return storage.load(checkpoint)["notes"]["steps"]


def _await_training(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    return "".join(itertools.takewhile(lambda line: "steps of imitation" not in line, process.stdout))


def _compare(whole: Path, broken: Path) -> None:
    import torch

    from icarus_mj import storage

    for file in sorted(whole.glob("*.pt")):
        ours, theirs = (storage.load(folder / file.name)["weights"] for folder in (whole, broken))
        if not all(torch.equal(ours[name], theirs[name]) for name in ours):
            raise Lost(f"the weights of {file.name} differ from the unbroken run's")
    if left := {path.name for path in broken.iterdir()} - {path.name for path in whole.iterdir()}:
        raise Lost(f"the broken run left {', '.join(sorted(left))} behind")


def torment(words: Sequence[str], kills: int, seed: int, scratch: Path) -> None:
    whole, rng, done = Victim(words, scratch / "whole"), random.Random(seed), 0
    try:
        start_s, train_s = whole.finish()
    except Lost as error:
        raise InputError(f"the unbroken run failed: {str(error).splitlines()[-1]}") from None
    print(f"the unbroken run starts in {start_s:.1f} s and trains for {train_s:.1f} s", flush=True)
    for number in itertools.count(1):  # one may finish before it has had its share
        victim, share_s = Victim(words, scratch / f"broken-{number}"), train_s / kills
        while done < kills:
            how = BREAKS[done % len(BREAKS)]
            if not victim.suffer(how, rng.uniform(0, start_s), rng.uniform(0.2, 1.5) * share_s):
                break
            done += 1
            drafts = sum(1 for _ in victim.folder.glob(".*.pt"))
            print(f"{done} of {kills}: {how}" + ", which left a part of one" * bool(drafts), flush=True)
        victim.finish()
        _compare(whole.folder, victim.folder)
        print("it ended with the unbroken run's weights", flush=True)
        if done == kills:
            return


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(prog="python -m eval.kills", description=__doc__, epilog="key=value changes a setting of the run.")
    parser.add_argument("preset", nargs="?", metavar="PRESET|FILE.yaml", help="default: a small race from state")
    parser.add_argument("--kills", type=whole_number(2, 1000), default=20, metavar="N", help="default: %(default)s")
    parser.add_argument("--seed", type=whole_number(0, 2**63 - 1), default=0, metavar="N", help="of the moments")
    with one_line_errors(), tempfile.TemporaryDirectory() as scratch:
        args, overrides = parser.parse_with_overrides(argv)
        try:
            torment(
                [*([args.preset] if args.preset else DEFAULT_RUN), *overrides], args.kills, args.seed, Path(scratch)
            )
        except Lost as error:
            sys.exit(f"failed: {error}")


if __name__ == "__main__":
    main()
