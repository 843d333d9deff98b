"""A sweep's results: a row for each arm, with means and spreads over its seeds."""

import csv
import io
import json
import statistics
from pathlib import Path
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from icarus_mj.storage import write_text
from icarus_mj.text_tables import Table, as_markdown, as_text, markdown_text
from train import sweep_folder
from train.sweep_file import Arm, Sweep
from train.sweep_study import FORMAT, Study, outcome

# Each figure's heading, scale and decimals. The last two are of races alone.
SHOWN = {
    "success": ("success, %", 100, 1),
    "collision": ("collision, %", 100, 1),
    "timeout": ("time-out, %", 100, 1),
    "speed_m_s": ("speed, m/s", 1, 2),
    "time_s": ("time, s", 1, 1),
    "return": ("return", 1, 2),
    "gate_speed_m_s": ("gate speed, m/s", 1, 2),
    "crossing_deg": ("crossing, deg", 1, 1),
}
ALWAYS = list(SHOWN)[:6]
STATISTICS = ("mean", "sd", "sem", "n")
Row = dict[str, Any]


def write(sweep: Sweep, study: Study, out: Path) -> str:
    """Writes the results so far, and returns their table for the terminal."""
    with sweep_folder.lock(out):  # or an older reading could replace a newer one
        attempts, cfg = study.runs(), sweep.cfg
        arms = [_arm(sweep, study, arm, [attempts[arm.run(seed)] for seed in cfg.seeds]) for arm in sweep.arms]
        if sweep.space:
            arms = sorted((arm for arm in arms if arm["begun"]), key=lambda arm: _rank(arm, cfg.objective))
        conditions: Row = {"episodes": cfg.score.episodes, "wind_m_s": sweep.scorer.wind_m_s}
        conditions |= {"worlds": sweep.scorer.conditions.world.weights, "overrides": cfg.score.overrides}
        summary = {"format": FORMAT, "name": cfg.name, "overrides": sweep.shared, "score": conditions, "arms": arms}
        table = _table(summary, len(cfg.seeds), bool(sweep.space))
        files = {
            "summary.json": json.dumps(summary, indent=1),
            "summary.md": as_markdown(table._replace(title=markdown_text(table.title))),
        }
        for name, text in (files | _sheets(arms)).items():
            write_text(out / name, text)
    return as_text(table)


def spread(values: list[float]) -> Row:
    """The sample standard deviation and the mean's standard error, which one value does not have."""
    sd = statistics.stdev(values) if len(values) > 1 else None
    return {"mean": statistics.fmean(values), "sd": sd, "sem": sd and sd / len(values) ** 0.5, "n": len(values)}


def _arm(sweep: Sweep, study: Study, arm: Arm, attempts: list[list[FrozenTrial]]) -> Row:
    runs = [_run(arm, seed, each) for seed, each in zip(sweep.cfg.seeds, attempts, strict=True)]
    if runs[0]["state"] == "pruned":
        runs = [run for run in runs if run["state"] != "waiting"]
    scored = [run["scores"] for run in runs if run["scores"]]
    names = dict.fromkeys(name for scores in scored for name in scores)
    drawn = next((study.drawn(each[0].params) for each in attempts if each), [])
    return {
        "arm": arm.name,
        "preset": arm.preset,
        "overrides": [*arm.words, *drawn],
        "begun": any(attempts),
        "seeds": len(scored),
        "scores": {name: spread([scores[name] for scores in scored if name in scores]) for name in names},
        "runs": runs,
    }


def _run(arm: Arm, seed: int, attempts: list[FrozenTrial]) -> Row:
    state, notes = "waiting", {}
    if counted := outcome(attempts):
        state, notes = "pruned" if counted.state == TrialState.PRUNED else "finished", counted.user_attrs["result"]
    elif attempts:
        notes = {"error": attempts[-1].user_attrs.get("error")}
        state = "running" if attempts[-1].state == TrialState.RUNNING else "failed" if notes["error"] else "stopped"
    host = (counted or attempts[-1]).user_attrs["place"][0] if attempts else None
    row = {"seed": seed, "state": state, "folder": arm.run(seed), "host": host}
    return row | {"steps": None, "error": None, "scores": {}} | notes


def _rank(arm: Row, objective: str) -> tuple[int, float]:
    """The best first, but one lucky seed does not outrank a mean of several."""
    return -arm["seeds"], -arm["scores"].get(objective, {"mean": 0.0})["mean"]


def _table(summary: Row, seeds: int, searched: bool) -> Table:
    arms, score = summary["arms"], summary["score"]
    names = [name for name in SHOWN if name in ALWAYS or any(name in arm["scores"] for arm in arms)]
    rows = []
    for arm in arms:
        states = [run["state"] for run in arm["runs"]]
        others = [f", {states.count(state)} {state}" for state in ("running", "stopped", "failed") if state in states]
        count = "pruned" if "pruned" in states else f"{arm['seeds']} of {seeds}{''.join(others)}"
        steps = max((run["steps"] or 0 for run in arm["runs"]), default=0)
        labels = [arm["arm"], *[" ".join(arm["overrides"])] * searched]
        rows.append([*labels, count, f"{steps:,}" if steps else "–", *(_cell(arm, name) for name in names)])
    header = ["arm", *["settings"] * searched, "seeds", "steps", *(SHOWN[name][0] for name in names)]
    note = (
        f"Mean ± standard deviation over seeds. Each run's last policy flew the same {score['episodes']:,} validation "
        f"episodes of {', '.join(score['worlds'])} in {score['wind_m_s']:g} m/s wind"
        + (f", under {' '.join(score['overrides'])}" if score["overrides"] else "")
        + ". Speed and time are of successes."
    )
    return Table(f"Sweep {summary['name']}", note, 1 + searched, header, rows)


def _cell(arm: Row, name: str) -> str:
    if not (figure := arm["scores"].get(name)):
        return "–"
    _, scale, decimals = SHOWN[name]
    text = " ± ".join(f"{scale * figure[key]:.{decimals}f}" for key in ("mean", "sd") if figure[key] is not None)
    return text + f" ({figure['n']} of {arm['seeds']})" * (figure["n"] < arm["seeds"])


def _sheets(arms: list[Row]) -> dict[str, str]:
    """Every text in them begins with a letter or a digit, so none is a spreadsheet's formula."""
    names = list(dict.fromkeys([*ALWAYS, *(name for arm in arms for name in arm["scores"])]))
    keys = ("seed", "state", "steps", "folder", "error")
    summary = [["format", "arm", "overrides", "seeds", *(f"{name}_{key}" for name in names for key in STATISTICS)]]
    runs = [["format", "arm", *keys, *names]]
    for arm in arms:
        figures = (arm["scores"].get(name, {}).get(key) for name in names for key in STATISTICS)
        summary.append([str(FORMAT), arm["arm"], " ".join(arm["overrides"]), arm["seeds"], *figures])
        runs += [[str(FORMAT), arm["arm"], *map(run.get, keys), *map(run["scores"].get, names)] for run in arm["runs"]]
    sheets = {"summary.csv": io.StringIO(), "runs.csv": io.StringIO()}
    for sheet, rows in zip(sheets.values(), (summary, runs), strict=True):
        csv.writer(sheet).writerows(rows)
    return {name: sheet.getvalue() for name, sheet in sheets.items()}
