"""A folder of results: who may write there, and its CSV, JSON, Markdown and LaTeX files."""

import csv
import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eval import tables
from eval.journal import Journal, digest_in
from eval.metrics import COMMON, RACING, lap_lines
from eval.schedule import Job, Schedule
from eval.summary import Summary
from icarus_mj.errors import InputError
from icarus_mj.flights import POSE_COLUMNS
from icarus_mj.folders import LOCK, locked
from icarus_mj.physics.config import GROUPS
from icarus_mj.storage import atomic, write_text
from icarus_mj.tasks.endings import ENDINGS
from icarus_mj.text_tables import as_markdown, markdown_text
from randomization.grammar import record_of
from randomization.imaging import ImagingConfig

JOURNAL = "progress.jsonl"
_ROW = "[0-9]" * 6
# All that a suite writes. Nothing else in the folder is ever touched.
WRITTEN = ["summary.json", "episodes.csv", "stress.csv", "tables.md", "tables.tex", "report.html", JOURNAL]
WRITTEN += [f"trajectories/{_ROW}.csv", *(f"videos/{_ROW}-*-{ending.name}.mp4" for ending in ENDINGS)]
_RECORDS = {name: record_of(group) for name, group in (GROUPS | {"imaging": ImagingConfig}).items()}
# The shape of each randomised value, by its config key.
DRAWS = {f"{group}.{name}": record[name].shape for group, record in _RECORDS.items() for name in record.names or ()}


@contextmanager
def claimed(folder: Path, digest: str, total: int, overwrite: bool) -> Iterator[Journal]:
    """The folder's journal, for this process alone. It is kept only if it holds part of a suite."""
    with locked(folder, f"{folder}: another suite, or a training run, is writing there"):
        journal, finished = None, False
        try:
            _make_room(folder, digest, overwrite)
            with closing(journal := Journal(folder / JOURNAL, digest, total)):
                yield journal
            finished = True
        finally:
            if journal and (finished or not journal.done.any()):
                (folder / JOURNAL).unlink()
            (folder / LOCK).unlink(missing_ok=True)


def _make_room(folder: Path, digest: str, overwrite: bool) -> None:
    found = [path for pattern in WRITTEN for path in folder.glob(pattern)]
    unfinished = (folder / JOURNAL).exists() and (folder / JOURNAL).stat().st_size > 0
    if not (taken := [path for path in found if path.stat().st_size]):
        return
    if not (held := digest_in(folder / (JOURNAL if unfinished else "summary.json"))):
        raise InputError(f"{taken[0]} would be replaced, and is not part of a suite's results; move it or change --out")
    if overwrite:
        for path in sorted(
            found, key=lambda path: path.name in (JOURNAL, "summary.json")
        ):  # they mark the rest as ours
            path.unlink()
    elif held != digest:
        what = "an unfinished suite" if unfinished else "results"
        raise InputError(f"{folder} holds {what} of other policies, maps or settings; change --out or add --overwrite")
    elif not unfinished:
        print(f"{folder} holds the results of this same suite, which are now flown again and replaced", flush=True)


def draws_of(draws: dict[str, NDArray[np.float64]]) -> list[float | None]:
    """An episode's values of DRAWS, end to end. One without a camera has none of `imaging`."""
    parts = (
        draws[key].ravel().tolist() if key in draws else [None] * sum(shape or [1]) for key, shape in DRAWS.items()
    )
    return [value for part in parts for value in part]


def trajectory_name(row: int) -> str:
    return f"trajectories/{row:06d}.csv"


def write_trajectory(folder: Path, row: int, poses: NDArray[np.float64]) -> None:
    path = folder / trajectory_name(row)
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, poses, "%.6f", ",", header=",".join(POSE_COLUMNS), comments="")


def write(folder: Path, schedule: Schedule, journal: Journal, summary: Summary) -> None:
    _write_episodes(folder / "episodes.csv", schedule.jobs, journal, schedule.request.trajectories)
    if schedule.stress_jobs:
        _write_episodes(folder / "stress.csv", schedule.stress_jobs, journal, trajectories=False)
    found, conditions = tables.tables(summary), tables.conditions(summary)
    markdown = ["# Results", *map(markdown_text, conditions), *map(as_markdown, found)]
    latex = [r"% \usepackage{booktabs,longtable}", *map(tables.latex_text, conditions), *map(tables.as_latex, found)]
    write_text(folder / "tables.md", "\n\n".join(markdown))
    write_text(folder / "tables.tex", "\n\n".join(latex))
    write_text(folder / "summary.json", json.dumps(summary, indent=1, allow_nan=False))


def _write_episodes(path: Path, jobs: Sequence[Job], journal: Journal, trajectories: bool) -> None:
    racing = jobs[0].cfg.task.name == "race"
    laps = max(len(lap_lines(scene)) - 1 for _, scene in jobs[0].maps) if racing else 0
    metrics = COMMON + RACING * racing
    header = [
        *("stress", "value") * bool(jobs[0].stress),
        "policy",
        "group",
        "map",
        "seed",
        "wind",
        "outcome",
        *metrics,
    ]
    header += [*(f"lap_{n + 1}_s" for n in range(laps)), *["trajectory"] * trajectories]
    header += [f"{key}.{i}" if shape else key for key, shape in DRAWS.items() for i in range(sum(shape or [1]))]
    with atomic(path) as draft, draft.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for job, row in ((each, row) for each in jobs for row in each.rows):
            case, record = job.case(row), journal[row]
            cells: list[Any] = [*(job.stress or ()), *map(_inert, (job.entry.name, case.group, case.scene.name))]
            cells += [case.seed, case.wind, record["outcome"], *map(record.get, metrics)]
            cells += [*(record.get("laps", []) + [None] * laps)[:laps], *[trajectory_name(row)] * trajectories]
            writer.writerow(cells + record["draws"])


def _inert(path: str) -> str:
    """A path that a spreadsheet would run as a formula is the same path after ./"""
    return f"./{path}" if path.lstrip().startswith(("=", "+", "-", "@")) else path
