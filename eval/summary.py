"""The suite's figures as data: for the pool and for each of its parts, each with its interval."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eval.frozen import VERSION
from eval.journal import FORMAT
from eval.metrics import turns_deg
from eval.schedule import Job, Schedule
from eval.stats import Interval, bounded_interval, difference_interval, mean_interval, rate_interval
from icarus_mj.folders import versions
from icarus_mj.tasks.endings import ENDINGS, Outcome, rates

# A crash would flatter most means, so these are over successes.
OF_SUCCESSES = ("speed_m_s", "time_s", "path_efficiency", "min_clearance_m", "jerk_m_s3", "energy_j")
MEANS = {
    "navigate": (*OF_SUCCESSES, "progress"),
    "race": (*OF_SUCCESSES, "progress", "gates_passed", "lap_s", "gate_speed_m_s", "crossing_deg"),
}
TURN_EDGES_DEG = (0, 15, 30, 45, 60, 90, 180)
Summary = dict[str, Any]
Block = NDArray[np.void]  # (runs, maps, winds, seeds) of `journal.FIGURES`


def block_of(jobs: Sequence[Job], figures: NDArray[np.void]) -> Block:
    return np.stack([figures[job.rows.start : job.rows.stop].reshape(job.shape) for job in jobs])


def summarize(schedule: Schedule, figures: NDArray[np.void]) -> Summary:
    """The top level, `groups`, `winds`, `by_seed`, `maps` and `turns` are of the first team alone."""
    teams, means, request = schedule.teams, MEANS[schedule.task], schedule.request
    job = (pool := next(iter(teams.values())))[0]
    block, winds = block_of(pool, figures), list(enumerate(job.winds))

    def described(jobs: Sequence[Job]) -> Summary:
        flown = block_of(jobs, figures)
        groups = [label | _figures(flown[cell], means) for label, cell in _cells(job)]
        return _figures(flown, means) | {"groups": groups}

    renderer = job.cfg.quality if job.cfg.renderer == "builtin" else job.cfg.renderer
    return {
        "format": FORMAT,
        "suite": VERSION,
        "task": schedule.task,
        "standard": not (request.overrides or request.blind or schedule.departs) and renderer == "photo",
        "overrides": list(request.overrides),
        "renderer": renderer,
        "images": job.cfg.images,
        "blind": request.blind,
        "seeds": request.seeds,
        "notes": schedule.notes,
        **described(pool),
        "winds": [{"wind": wind, **_figures(block[:, :, [w]], means)} for w, wind in winds],
        "by_seed": [{"seed": seed, **_brief(block[..., [seed]])} for seed in range(job.seeds)],
        "maps": [
            {"group": group, "map": scene.name, "wind": wind, **_brief(block[:, m : m + 1, w : w + 1])}
            for m, (group, scene) in enumerate(job.maps)
            for w, wind in winds
        ],
        "policies": [_identity(each) | described([each]) for each in schedule.jobs],
        "teams": [{"team": name, "runs": len(jobs), **described(jobs)} for name, jobs in teams.items()],
        "comparisons": list(_comparisons(schedule, figures)),
        "turns": _turns(job, block) if schedule.task == "race" else [],
        "stress": list(_stress(schedule, figures)),
        "versions": versions(),
    }


def _identity(job: Job) -> Summary:
    """A run folder's best checkpoint changes as it trains, so a name does not say what flew."""
    entrant, cfg = job.entry.entrant, job.cfg
    file = {"file": entrant.path and str(entrant.path), "sha256": entrant.sha256}
    brought = {key: getattr(cfg, key) for key in ("airframe", "action", "control_hz", "physics_hz", "images")}
    brought["beyond_rgb"] = cfg.beyond_rgb
    return {
        "policy": job.entry.name,
        "team": job.entry.team,
        **file,
        **brought,
        "observations": [*cfg.task.observations],
    }


def _cells(job: Job) -> Iterator[tuple[Summary, Any]]:
    """The label of each group in each wind, and its place in a block. A group's maps are side by side."""
    begin = 0
    for group, members in itertools.groupby(group for group, _ in job.maps):
        end = begin + len(list(members))
        for w, wind in enumerate(job.winds):
            yield {"group": group, "wind": wind}, np.s_[:, begin:end, w : w + 1]
        begin = end


def _flat(block: Block, name: str) -> NDArray[Any]:
    return block[name].reshape(*block.shape[:2], -1)


def _successes(block: Block) -> NDArray[np.bool_]:
    return _flat(block, "outcome") == Outcome.success


def _values(block: Block, name: str) -> NDArray[np.float64]:
    values = _flat(block, name).astype(float)
    values[np.isinf(values)] = np.nan  # the clearance on a map with nothing to hit
    return np.where(_successes(block), values, np.nan) if name in OF_SUCCESSES else values


def _mean(values: NDArray[np.float64]) -> float | None:
    return None if np.isnan(values).all() else float(np.nanmean(values))


def _brief(block: Block) -> Summary:
    shares = {f"{name}_rate": rate for name, rate in rates(block["outcome"]).items()}
    rest = {"success_interval": rate_interval(_successes(block)), "speed_m_s": _mean(_values(block, "speed_m_s"))}
    return {"episodes": block.size, **shares, **rest}


def _figures(block: Block, means: Sequence[str]) -> Summary:
    found = _brief(block)
    for ending in ENDINGS[1:]:
        found[f"{ending.name}_interval"] = rate_interval(_flat(block, "outcome") == ending)
    for name in means:
        values = _values(block, name)
        if name in ("progress", "gates_passed"):
            most = 1.0 if name == "progress" else float(block["gates"].max())
            interval: Interval | None = bounded_interval(np.nan_to_num(values), most)
        elif interval := mean_interval(values):
            interval = max(interval[0], 0.0), interval[1]  # none of these can be negative
        found[name], found[f"{name}_interval"] = _mean(values), interval
    return found


def _comparisons(schedule: Schedule, figures: NDArray[np.void]) -> Iterator[Summary]:
    """The first team against each other team, where either has several runs; and then every pair of pilots."""
    (first, pool), *others = schedule.teams.items()
    pairs = [((first, pool), (name, jobs)) for name, jobs in others if len(pool) + len(jobs) > 2]
    pairs += itertools.combinations([(job.entry.name, [job]) for job in schedule.jobs], 2)
    for (a, a_jobs), (b, b_jobs) in pairs:
        ours, theirs = block_of(a_jobs, figures), block_of(b_jobs, figures)
        groups = [label | _difference(ours[cell], theirs[cell]) for label, cell in _cells(pool[0])]
        yield {"a": a, "b": b, "runs": [len(a_jobs), len(b_jobs)], **_difference(ours, theirs), "groups": groups}


def _difference(ours: Block, theirs: Block) -> Summary:
    a, b = _successes(ours), _successes(theirs)
    found = {"success_difference": float(a.mean() - b.mean()), "success_interval": difference_interval(a, b)}
    if len(ours) == len(theirs) == 1:
        faster = _values(ours, "speed_m_s") - _values(theirs, "speed_m_s")
        found |= {"only_a": int((a & ~b).sum()), "only_b": int((b & ~a).sum())}
        found |= {"speed_difference_m_s": _mean(faster), "speed_interval": mean_interval(faster)}
    return found


def _turns(job: Job, block: Block) -> list[Summary]:
    """A flight attempts each gate up to the one before which it fails."""
    attempts, failures = np.zeros((2, len(TURN_EDGES_DEG) - 1), np.int64)
    for place, (_, scene) in enumerate(job.maps):
        bins, flights = np.digitize(turns_deg(scene), TURN_EDGES_DEG[1:-1], right=True), block[:, place].ravel()
        last = np.minimum(flights["gates_passed"].astype(int), len(bins) - 1)
        np.add.at(attempts, bins, np.bincount(last, minlength=len(bins))[::-1].cumsum()[::-1])
        np.add.at(failures, bins[last[flights["outcome"] != Outcome.success]], 1)
    return [
        {"from_deg": low, "to_deg": high, "attempts": tried, "failures": failed, "failure_rate": failed / tried}
        for (low, high), tried, failed in zip(
            itertools.pairwise(TURN_EDGES_DEG), attempts.tolist(), failures.tolist(), strict=True
        )
        if tried
    ]


def _stress(schedule: Schedule, figures: NDArray[np.void]) -> Iterator[Summary]:
    points: dict[tuple[Any, ...], list[Job]] = {}
    for job in schedule.stress_jobs:
        points.setdefault((*(job.stress or ()), job.entry.team), []).append(job)
    for (axis, value, team), jobs in points.items():
        label = {"axis": axis, "value": value, "team": team, "wind": jobs[0].winds[0]}
        yield label | _brief(block_of(jobs, figures))
