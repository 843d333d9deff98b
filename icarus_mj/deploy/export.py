"""Writes a policy as one ONNX file, from raw measurements to limited actions, and times it on one core."""

import time
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from icarus_mj.cli import Parser
from icarus_mj.errors import InputError, one_line_errors

TIMED_STEPS = 300


def export(policy: str | PathLike[str], out: Path) -> None:
    """`policy` is a run folder, a checkpoint or a shipped policy's name. `out` is whole or untouched."""
    if out.suffix.lower() != ".onnx":
        raise InputError(f"{out}: the name of an exported policy must end in .onnx")
    # These take seconds to import, which --help should not wait for.
    from icarus_mj import storage
    from icarus_mj.deploy.graph import to_onnx
    from icarus_mj.policy.file import load_policy

    loaded = load_policy(policy)
    out.parent.mkdir(parents=True, exist_ok=True)
    with storage.atomic(out) as draft:
        draft.write_bytes(to_onnx(loaded).SerializeToString())


def _report(path: Path) -> str:
    import numpy as np

    from icarus_mj.deploy.exported import Exported

    policy, rng = Exported(path), np.random.default_rng(0)
    inputs = {
        name: rng.uniform(0, 255 if name == "image" else 1, entry["shape"][1:]).astype(entry["dtype"])
        for name, entry in policy.inputs.items()
    }
    times_ms = []
    for _ in range(TIMED_STEPS):
        began = time.perf_counter()
        policy.step(inputs)
        times_ms.append(1e3 * (time.perf_counter() - began))
    median, slow = np.percentile(times_ms, [50, 99])
    return (
        f"inputs: {', '.join(policy.inputs)}\n"
        f"action: {', '.join(policy.about['action']['names'])}, at {policy.about['rate_hz']} Hz\n"
        f"a step on one core: {median:.2f} ms (median), {slow:.2f} ms (99th percentile)\n"
        f"wrote {path} ({path.stat().st_size / 1e3:.0f} kB)"
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(prog="python -m icarus_mj.deploy.export", description=__doc__)
    parser.add_argument("--policy", metavar="RUN_DIR|NAME", help="default: the newest run in runs/, else navigator")
    parser.add_argument("--out", type=Path, metavar="FILE.onnx", help="default: the policy's name, in this folder")
    with one_line_errors():
        args = parser.parse_args(argv)
        from icarus_mj.policy.file import default_policy

        name = args.policy or default_policy()
        out = args.out or Path(Path(name).resolve().name.removesuffix(".pt") + ".onnx")
        print(f"policy: {name}", flush=True)
        export(name, out)
        print(_report(out))


if __name__ == "__main__":
    main()
