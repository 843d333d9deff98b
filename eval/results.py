"""Summaries of the suite's episodes: as data, as a table, and as files."""

import csv
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eval.stats import rate_interval
from icarus_mj.storage import atomic
from icarus_mj.tasks.endings import Outcome

FORMAT = 1
ENDINGS = [outcome.name for outcome in Outcome if outcome != Outcome.flying]
SHOWN = ENDINGS[:3]  # the others get a column only when they occur


class Episode(NamedTuple):
    """A row of episodes.csv."""

    policy: str
    group: str
    map: str
    seed: int
    wind: float
    outcome: str
    time_s: float
    path_m: float
    min_clearance_m: float
    distance_m: float  # straight from start to goal
    trajectory: str  # empty unless it was written
    draws: np.void  # from `draws_record`: a column for each field


def draws_record(draws: dict[str, NDArray[np.float64]]) -> np.void:
    """An episode's draws as one flat record. Axes and rotors are numbered: `dynamics.inertia.2`."""
    names = tuple(
        f"{key}.{i}" if np.ndim(value) else key for key, value in draws.items() for i in range(np.size(value))
    )
    return np.hstack(list(draws.values())).view(_record_type(names))[0]


@cache
def _record_type(names: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype([(name, np.float64) for name in names])


def summarize(episodes: Sequence[Episode]) -> dict[str, Any]:
    """The pooled figures, and under `groups` and `policies` the same for each part."""
    parts = dict.fromkeys((episode.group, episode.wind) for episode in episodes)
    policies = dict.fromkeys(episode.policy for episode in episodes)
    return {
        **_figures(episodes),
        "groups": [
            {"group": group, "wind": wind, **_figures([e for e in episodes if (e.group, e.wind) == (group, wind)])}
            for group, wind in parts
        ],
        "policies": [{"policy": name, **_figures([e for e in episodes if e.policy == name])} for name in policies],
    }


def table(summary: dict[str, Any]) -> str:
    endings = [name for name in ENDINGS if name in SHOWN or summary[f"{name}_rate"]]
    parts = [(part["group"], f"{part['wind']:g}", part) for part in summary["groups"]]
    if len(summary["policies"]) > 1:
        parts += [(f"policy {part['policy']}", "all", part) for part in summary["policies"]]
    if len(parts) > 1:
        parts.append(("all", "all", summary))
    rows = [["maps", "wind m/s", "episodes", *(f"{name} % (95%)" for name in endings), "speed m/s"]]
    for label, wind, part in parts:
        rates = [
            "{:5.1f} ({:.1f}-{:.1f})".format(*np.multiply(100, [part[f"{name}_rate"], *part[f"{name}_interval"]]))
            for name in endings
        ]
        speed = "-" if part["speed_m_s"] is None else f"{part['speed_m_s']:.2f}"
        rows.append([label, wind, str(part["episodes"]), *rates, speed])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def write(folder: Path, episodes: Sequence[Episode], summary: dict[str, Any]) -> None:
    columns = [name for name in Episode._fields[:-1] if name != "trajectory" or episodes[0].trajectory]
    with atomic(folder / "episodes.csv") as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*columns, *(episodes[0].draws.dtype.names or ())])
        for episode in episodes:
            writer.writerow(map(_cell, [*(getattr(episode, name) for name in columns), *episode.draws.item()]))
    with atomic(folder / "summary.json") as draft:
        draft.write_text(json.dumps({"format": FORMAT, **summary}, indent=2) + "\n", encoding="utf-8")


def _cell(value: str | float) -> str | float:
    if isinstance(value, str):  # a path that a spreadsheet would run as a formula is the same path after ./
        return f"./{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return value if isinstance(value, int) else float(f"{value:.6g}")


def _figures(episodes: Sequence[Episode]) -> dict[str, Any]:
    ordered = sorted(episodes, key=lambda episode: (episode.policy, episode.map))
    shape = len({episode.policy for episode in episodes}), len({episode.map for episode in episodes}), -1
    outcomes = np.array([episode.outcome for episode in ordered]).reshape(shape)
    figures: dict[str, Any] = {"episodes": len(episodes)}
    for name in ENDINGS:
        figures[f"{name}_rate"] = float((outcomes == name).mean())
        figures[f"{name}_interval"] = rate_interval(outcomes == name)
    speeds = [episode.distance_m / episode.time_s for episode in episodes if episode.outcome == "success"]
    return {**figures, "speed_m_s": float(np.mean(speeds)) if speeds else None}
