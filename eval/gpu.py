"""Runs every test that needs a GPU, and then the GPU's benchmarks. Leave the GPU idle meanwhile."""

import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Sequence

from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import InputError, one_line_errors
from icarus_mj.paths import ROOT

PARTS = ("tests", "physics", "render", "env", "ppo", "imitation", "race")
GPU_WORLDS, CPU_WORLDS = 4096, 16
TEST_PROCESSES = 4  # most of the tests' time goes on compiling


def _parser() -> Parser:
    parser = Parser(prog="python -m eval.gpu", description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda (default), cuda:N, or cpu for a brief rehearsal")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--worlds", type=whole_number(2, 65_536), metavar="N", help=f"default: {GPU_WORLDS}, or {CPU_WORLDS} on the CPU"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    began, failed = time.perf_counter(), False
    with one_line_errors():
        args = _parser().parse_args(argv)
        # These take seconds to import, which --help should not wait for.
        from eval.gpu_speeds import DeviceSpeeds
        from icarus_mj.devices import describe, resolve

        device = resolve(args.device)
        real = device.type == "cuda"
        worlds = args.worlds or (GPU_WORLDS if real else CPU_WORLDS)
        print(f"{describe(args.device)}; {worlds} worlds", flush=True)
        if not real:
            print("A rehearsal: the tests are skipped, and the figures say nothing of a GPU.", flush=True)
        if "tests" in args.only:
            failed = not _tests_pass(device.index if real else None)
        speeds = DeviceSpeeds(device, worlds)
        for part in (part for part in args.only if part != "tests"):
            for what, rate, target in getattr(speeds, part)():
                against = f"   {rate / target:.2f}× the target for an H100 ({target:,})" if target and real else ""
                print(f"{what:44}{rate:13,.0f}{against}", flush=True)
    print(f"took {time.perf_counter() - began:.0f} s" + "; TESTS FAILED" * failed)
    if failed:
        raise SystemExit(1)


def _tests_pass(gpu: int | None) -> bool:
    if not ((ROOT / "tests/conftest.py").is_file() and importlib.util.find_spec("xdist")):
        raise InputError("the tests need a clone of the repository with the dev extra; leave them out with --only")
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "-n", str(0 if gpu is None else TEST_PROCESSES)]
    # To the tests, as under torchrun, `cuda` means the GPU numbered LOCAL_RANK.
    choice = {"CUDA_VISIBLE_DEVICES": ""} if gpu is None else {"LOCAL_RANK": str(gpu)}
    return not subprocess.run(command, cwd=ROOT, env=os.environ | choice).returncode


if __name__ == "__main__":
    main()
