"""Reruns Project ICARUS's ablations of its racing recipe, and sets the results beside its claims."""

import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from icarus_mj.cli import Parser, whole_number
from icarus_mj.errors import InputError, one_line_errors

FORMAT, PRESET = 1, "icarus-velocity"
# Each variant's changes to that preset, and what ICARUS reports of it.
VARIANTS = {
    "whole": ([], ""),
    "no-alignment": (["task.rewards.alignment=0"], "five-gate completion falls about 35%; gates are crossed sideways"),
    "no-passage": (["task.rewards.passage=0"], "gate speed falls about 40%"),
    "time-0.1": (["task.rewards.time=-0.1"], "teaches crashing"),
    "gate-100": (["task.rewards.gate=100"], "slows learning"),
    "axis-bonus": (["task.rewards.axis=0.2"], "teaches hovering"),
    "no-scaling": (["ppo.reward_scale=none"], "degrades on promotion"),
}
COLUMNS = {
    "five_gates": "5 gates %",
    "ten_gates": "10 gates %",
    "crashes": "Crashes %",
    "timeouts": "Time-outs %",
    "gate_speed": "Gate speed, m/s",
    "crossing": "Crossing, °",
    "stage_2": "Stage 2 at, k steps",
    "stage_3": "Stage 3 at, k steps",
    "after_promotion": "Success after promotion %",
}
EPISODES, FIVE_GATES = 200, 1  # of each run on each kind of track; the stage that has five gates
AFTER_PROMOTION_STEPS = 150_000


def main(argv: Sequence[str] | None = None) -> None:
    parser = Parser(prog="python -m eval.ablations", description=__doc__, epilog="key=value changes every run.")
    parser.add_argument("--seeds", type=whole_number(1, 100), default=5, metavar="N", help="of training (default: 5)")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS), metavar="NAME", help="variants")
    parser.add_argument("--out", type=Path, default=Path("results/ablations"), metavar="DIR", help="it goes on there")
    with one_line_errors():
        args, overrides = parser.parse_with_overrides(sys.argv[1:] if argv is None else argv)
        results = {name: [_result(name, seed, overrides, args.out) for seed in range(args.seeds)] for name in args.only}
        text = table(results)
        (args.out / "ablations.md").write_text(text + "\n", encoding="utf-8")
        print(text)


def table(results: dict[str, list[dict[str, float]]]) -> str:
    """Means over the seeds that have a figure, with their standard errors."""
    import numpy as np

    def cell(runs: list[dict[str, float]], key: str) -> str:
        values = [run[key] for run in runs if key in run]
        if not values:
            return "–"
        error = f" ± {np.std(values, ddof=1) / len(values) ** 0.5:.1f}" if len(values) > 1 else ""
        return f"{np.mean(values):.1f}{error}" + (f" ({len(values)} of {len(runs)})" * (len(values) < len(runs)))

    rows = [["Variant", *COLUMNS.values(), "ICARUS's claim"], ["---"] * (len(COLUMNS) + 2)]
    rows += [[name, *(cell(runs, key) for key in COLUMNS), VARIANTS[name][1]] for name, runs in results.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _result(name: str, seed: int, overrides: list[str], out: Path) -> dict[str, float]:
    """Trains and scores one run, or as much of that as is left."""
    from icarus_mj.policy.file import LAST
    from icarus_mj.storage import atomic
    from train import ppo, setup

    folder, quiet = out / f"{name}-seed{seed}", ["validation={video: false, episodes: 1, every_steps: 1000000000000}"]
    settings = [*quiet, *overrides, *VARIANTS[name][0], f"seed={seed}"]
    begun, scores = (folder / LAST).exists(), folder / "scores.json"
    if begun and setup.resumed(folder, []).cfg != setup.fresh(PRESET, settings, None).cfg:
        raise InputError(f"{folder} was trained with other settings; choose another --out")
    if not scores.exists():
        with redirect_stdout(sys.stderr):
            ppo.main(["--resume", str(folder)] if begun else [PRESET, *settings, "--out", str(folder)])
        with atomic(scores) as draft:
            draft.write_text(json.dumps({"format": FORMAT, **_score(folder)}), encoding="utf-8")
    return json.loads(scores.read_text(encoding="utf-8"))


def _score(folder: Path) -> dict[str, float]:
    """Of the last checkpoint, on validation tracks in calm air."""
    import numpy as np

    from icarus_mj.flights import fly
    from icarus_mj.policy.file import LAST, load_policy
    from icarus_mj.tasks.endings import Outcome
    from train import setup
    from train.config import stage_configs
    from train.validation import SPLIT, ValidationConfig, validation_trials

    plan, policy = setup.resumed(folder, []), load_policy(folder / LAST)
    stages, validation = stage_configs(plan.cfg), ValidationConfig(episodes=EPISODES, wind_m_s=0.0)
    five, ten = (
        list(fly(policy.actor.act, policy.env_config(), validation_trials(stage, validation), SPLIT))
        for stage in (stages[FIVE_GATES], stages[-1])
    )

    def share(flights: list[Any], *outcomes: Outcome) -> float:
        return 100 * float(np.mean([flight.outcome in outcomes for flight in flights]))

    scores = {"five_gates": share(five, Outcome.success), "ten_gates": share(ten, Outcome.success)}
    scores["crashes"] = share(five, Outcome.collision, Outcome.out_of_bounds, Outcome.diverged)
    scores["timeouts"] = share(five, Outcome.timeout)
    passes = np.concatenate([flight.passes for flight in five])
    if np.isfinite(passes).any():
        scores["gate_speed"], scores["crossing"] = np.nanmean(passes[:, 1:], axis=0).tolist()
    assert plan.checkpoint is not None
    history = plan.checkpoint["history"]
    for stage in (1, 2):
        if rows := [row for row in history if row["curriculum/stage"] >= stage]:
            began = rows[0]["steps"] - plan.cfg.rollout_steps
            scores[f"stage_{stage + 1}"] = began / 1000
            soon = [row for row in rows if row["steps"] <= began + AFTER_PROMOTION_STEPS and "episode/success" in row]
            if stage == 1 and soon:
                scores["after_promotion"] = 100 * float(np.mean([row["episode/success"] for row in soon]))
    return scores


if __name__ == "__main__":
    main()
