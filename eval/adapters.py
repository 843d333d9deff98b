"""Times each installed adapter beside the bare environment, on the very same flights."""

import gc
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import one_line_errors

# The name of a task, and settings. Without images a step is cheapest, and so an adapter's share is largest.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "corridor, photo": ("corridor", {}),
    "corridor, fast": ("corridor", {"quality": "fast"}),
    "corridor, state": ("corridor", {"images": False}),
    "race, state": ("race", {"images": False}),
    "race, bare, state": ("race", {"images": False, "world": {"track": {"venue": "bare"}}}),
}
# Each adapter, and the library without which it is left out.
BATCHED = {"Gymnasium vector": "gymnasium", "Stable-Baselines3": "stable_baselines3"}
SINGLE = {"Gymnasium": "gymnasium", "dm_env": "dm_env"}
SPREAD = 0.2  # of the actions, which run from −1 to 1. Episodes are as short as at the start of training.
WARM_UP_STEPS = 5
Stepper = Callable[[Any], object]


def _parser() -> Parser:
    parser = Parser(prog="python -m eval.adapters", description=__doc__)
    parser.add_argument(
        "--num-envs", type=whole_number(1, 65_536), default=512, metavar="N", help="of the batched ones"
    )
    parser.add_argument(
        "--steps", type=whole_number(1, 10**6), default=300, metavar="N", help="ten times as many for one"
    )
    parser.add_argument("--state-only", action="store_true", help="leave out the cases with images")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with one thread")
    return parser


def stepper(adapter: str, name: str, num_envs: int, config: dict[str, Any]) -> Stepper:
    """One of `BATCHED` or `SINGLE`, reset to seed 0."""
    from icarus_mj.adapters.gym import IcarusEnv, IcarusVectorEnv

    if adapter == "Gymnasium vector":
        (vector := IcarusVectorEnv(name, num_envs, seed=0, **config)).reset()
        return vector.step
    if adapter == "Gymnasium":
        (single := IcarusEnv(name, seed=0, **config)).reset()
        return lambda actions: any(single.step(actions[0])[2:4]) and single.reset()
    if adapter == "Stable-Baselines3":
        from icarus_mj.adapters.sb3 import IcarusVecEnv

        (sb3 := IcarusVecEnv(name, num_envs, seed=0, **config)).reset()
        return sb3.step
    from icarus_mj.adapters.dm import IcarusDmEnv

    (dm := IcarusDmEnv(name, seed=0, **config)).reset()
    return lambda actions: dm.step(actions[0]).last() and dm.reset()


def rates(
    name: str, num_envs: int | None, config: dict[str, Any], steps: int, clock: Callable[[], float]
) -> dict[str, float]:
    """Steps a second, resets included. They take turns at each step, so that the machine's moods fall on all alike."""
    import numpy as np
    import torch

    from icarus_mj.adapters.batch import Batch

    batch, rng = Batch(name, num_envs or 1, seed=0, **config), np.random.default_rng(0)
    batch.reset()
    contestants: dict[str, Stepper] = {"Env": batch.env.step}
    for adapter, library in (BATCHED if num_envs else SINGLE).items():
        if find_spec(library):
            contestants[adapter] = stepper(adapter, name, num_envs or 1, config)
    spent = dict.fromkeys(contestants, 0.0)
    gc.collect()  # or the full collection that setting up has made due, of about 0.15 s, falls on one of them
    for step in range(-WARM_UP_STEPS, steps):
        actions = rng.normal(0, SPREAD, batch.env.last_action.shape).astype(np.float32)
        command = torch.from_numpy(batch.command(actions))
        for label in rng.permutation(list(contestants)).tolist():
            began = clock()
            contestants[label](command if label == "Env" else actions)
            spent[label] += (clock() - began) * (step >= 0)
    return {label: steps * (num_envs or 1) / seconds for label, seconds in spent.items()}


def lines(num_envs: int, steps: int, state_only: bool, clock: Callable[[], float]) -> Iterator[str]:
    for label, (name, config) in CASES.items():
        if state_only and config.get("images", True):
            continue
        for worlds in (num_envs, None):
            (_, bare), *others = rates(name, worlds, config, steps if worlds else 10 * steps, clock).items()
            shares = "".join(f"   {adapter} {rate / bare:.0%}" for adapter, rate in others)
            yield f"{label:18}{worlds or 1:6} × {bare:9,.0f} steps/s{shares}"


def main(argv: Sequence[str] | None = None) -> None:
    with one_line_errors():
        args = _parser().parse_args(argv)
        clock = time.process_time if args.cpu_time else time.perf_counter
        for line in lines(args.num_envs, args.steps, args.state_only, clock):
            print(line, flush=True)


if __name__ == "__main__":
    main()
