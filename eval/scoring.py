"""Flying a schedule, in one process or in each of torchrun's."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from eval.journal import Journal, Record
from eval.maps import SPLIT
from eval.metrics import RECORDED, measure
from eval.request import Request
from eval.results import draws_of, write_trajectory
from eval.schedule import Schedule
from eval.summary import summarize
from icarus_mj import ranks
from icarus_mj.flights import fly
from icarus_mj.vehicle.load import load_airframe

GATHER_S = 2.0  # how often the ranks hand their episodes to the first
TRACE_POINTS = 64  # of a path, for the report


def score(policies: Sequence[str], maps: Sequence[str] = (), **options: Any) -> dict[str, Any]:
    """What `summary.json` would hold, without writing anything. `options` are fields of `Request`."""
    schedule = Schedule(Request(policies, maps, **options))
    with tempfile.TemporaryDirectory() as scratch, closing(Journal(Path(scratch, "j"), "", schedule.total)) as journal:
        run(schedule, journal if ranks.rank() == 0 else None)
        return ranks.gathered(summarize(schedule, journal.figures) if ranks.rank() == 0 else {})[0]


def run(schedule: Schedule, journal: Journal | None, folder: Path | None = None) -> None:
    """Flies what the journal lacks. Only the first rank has one, so the machines need share no disk."""
    done = ranks.gathered(journal and journal.done)[0]
    assert isinstance(done, np.ndarray)
    records = _records(schedule, np.flatnonzero(~done)[ranks.rank() :: ranks.count()])
    quiet = None if journal else True  # None shows it on a terminal
    with tqdm(total=len(done), initial=int(done.sum()), unit="episode", leave=False, disable=quiet) as bar:
        while batch := [record for share in ranks.gathered(_some(records)) for record in share]:
            for record in batch if journal else ():
                if (poses := record.pop("poses", None)) is not None and folder:
                    write_trajectory(folder, record["row"], poses)
                journal.add(record)  # type: ignore[union-attr]
            bar.update(len(batch))


def _some(records: Iterator[Record]) -> list[Record]:
    until, some = time.monotonic() + GATHER_S, []
    for record in records:
        some.append(record)
        if ranks.count() == 1 or time.monotonic() > until:
            break
    return some


def _records(schedule: Schedule, wanted: NDArray[np.int64]) -> Iterator[Record]:
    for job in schedule.jobs + schedule.stress_jobs:
        rows = wanted[slice(*np.searchsorted(wanted, [job.rows.start, job.rows.stop]))]
        propeller_radius_m = load_airframe(job.cfg.airframe).propeller_radius_m
        for flight in fly(job.entry.entrant.pilot, job.cfg, map(job.trial, rows), SPLIT, job.entry.blind, RECORDED):
            row, poses = int(rows[flight.trial]), flight.track["pose"]
            found = measure(flight, job.case(row).scene, schedule.task, propeller_radius_m) | {
                "draws": draws_of(flight.draws)
            }
            record = {"row": row, "outcome": flight.outcome.name, **{k: _rounded(v) for k, v in found.items()}}
            if job.stress is None:
                points = TRACE_POINTS * (1 + len(flight.passes) // 8)
                record["trace"] = poses[np.linspace(0, len(poses) - 1, points).astype(int), 1:4].round(2).tolist()
                record |= {"poses": poses} if schedule.request.trajectories else {}
            yield record


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return value if value is None or isinstance(value, int) else float(f"{value:.6g}")
