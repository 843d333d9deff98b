"""The report's pictures, as SVG that needs no other file."""

import base64
import html
import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from eval.journal import Record
from eval.stress import AXES
from eval.summary import Summary
from eval.tables import team_label
from icarus_mj.film.plan import Plan
from icarus_mj.scene.scene import Scene

# Okabe and Ito's colours, which most colour-blind readers tell apart.
TEAM_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
OUTCOME_COLORS = {"success": "#009e73", "collision": "#d55e00", "timeout": "#e69f00"}
OTHER_COLOR, TARGET_COLOR = "#cc79a7", "#0072b2"
PLAN_SIZE = 720, 300
SCALE_M = 5
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "report", "text.parse_math": False, "text.usetex": False}
_STYLE |= {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


@matplotlib.rc_context(_STYLE)
def success_by_group(summary: Summary) -> str:
    teams, count = summary["teams"], len(summary["groups"])
    figure = Figure((9, 1.1 + count * (0.14 + 0.07 * len(teams))), layout="constrained")
    axes = figure.subplots()
    for number, team in enumerate(teams):
        rate, low, high = _percentages(team["groups"])
        places = np.arange(count) + 0.6 * ((number + 0.5) / len(teams) - 0.5)
        axes.hlines(places, low, high, TEAM_COLORS[number], linewidth=1.2)
        axes.plot(rate, places, "o", color=TEAM_COLORS[number], markersize=4, clip_on=False)
    axes.set_yticks(range(count), [f"{_short(part['group'])}, {part['wind']:g} m/s" for part in summary["groups"]])
    axes.set(xlim=(0, 100), ylim=(count - 0.5, -0.5), xlabel="success, % (95% interval)")
    axes.grid(axis="x", alpha=0.3)
    return _svg(figure, axes, [team_label(summary, team["team"]) for team in teams])


@matplotlib.rc_context(_STYLE)
def stress_curves(summary: Summary) -> str:
    names, teams = list(dict.fromkeys(p["axis"] for p in summary["stress"])), [t["team"] for t in summary["teams"]]
    shown = [team for team in teams if any(point["team"] == team for point in summary["stress"])]
    figure = Figure((9, 0.4 + 2.4 * (rows := (len(names) + 2) // 3)), layout="constrained")
    for place, name in enumerate(names):
        axes = figure.add_subplot(rows, min(len(names), 3), place + 1)
        axes.axvspan(*AXES[name].usual, color="#e4e7ec")
        for team in shown:
            points = [point for point in summary["stress"] if (point["axis"], point["team"]) == (name, team)]
            values, (rate, low, high) = [point["value"] for point in points], _percentages(points)
            axes.fill_between(values, low, high, color=TEAM_COLORS[teams.index(team)], alpha=0.15, linewidth=0)
            axes.plot(values, rate, "o-", color=TEAM_COLORS[teams.index(team)], markersize=3)
        axes.set(ylim=(-2, 102), xlabel=AXES[name].label, ylabel="success, %")
    return _svg(figure, axes, [team_label(summary, team) for team in shown])


def paths_from_above(scene: Scene, records: Sequence[Record]) -> str:
    """Each flight in its outcome's colour. A cross marks a collision, and a ring any other failure."""
    traces = [np.array(record["trace"]) for record in records]
    guide = [scene.route] if scene.route is not None else []  # it gives the height past the last crash
    plan, picture = Plan(scene, np.vstack([*traces, *guide]), PLAN_SIZE), io.BytesIO()
    Image.fromarray(plan.image()).quantize(64).save(picture, "png")
    marks = [f'<image href="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"/>']

    def line(points: np.ndarray, color: str, width: float) -> str:
        corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        return f'<polyline points="{corners}" stroke="{color}" stroke-width="{width}"/>'

    def ring(point: np.ndarray, color: str, radius: float) -> str:
        return f'<circle cx="{point[0]:.1f}" cy="{point[1]:.1f}" r="{radius:.1f}" stroke="{color}" stroke-width="2"/>'

    if scene.bounds is not None:
        corners = scene.bounds[[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], [0, 1]]
        marks.append(f'<g stroke-dasharray="6 5">{line(plan.pixels(corners), OTHER_COLOR, 1)}</g>')
    for gate in scene.gates:
        marks.append(
            line(plan.pixels(gate["pos"] + np.outer([-1, 1], gate["half"][0] * gate["axes"][1])), TARGET_COLOR, 4)
        )
    if scene.goal is not None and scene.goal_normal is None:
        marks.append(ring(plan.pixels(scene.goal), TARGET_COLOR, max(scene.goal_radius / plan.pixel_m, 3)))
    ends = [ring(plan.pixels(traces[0][0]), "#111", 2)]
    for record, trace in zip(records, traces, strict=True):
        color, points = OUTCOME_COLORS.get(record["outcome"], OTHER_COLOR), plan.pixels(trace)
        marks.append(f'<g opacity=".7">{line(points, color, 1.3)}</g>')
        if record["outcome"] == "collision":
            ends += [line(points[-1] + np.array([[-5, -5 * way], [5, 5 * way]]), color, 2.5) for way in (1, -1)]
        elif record["outcome"] != "success":
            ends.append(ring(points[-1], color, 4))
    width, height = PLAN_SIZE
    ends.append(line(np.array([[10, height - 8], [10 + SCALE_M / plan.pixel_m, height - 8]]), "#111", 2))
    ends.append(f'<text x="10" y="{height - 14}" fill="#111" font-size="14">{SCALE_M} m</text>')
    label = html.escape(f"Paths on {scene.name}")
    return (
        f'<svg viewBox="0 0 {width} {height}" fill="none" role="img" aria-label="{label}">{"".join(marks + ends)}</svg>'
    )


def _percentages(parts: Sequence[Summary]) -> np.ndarray:
    return 100 * np.reshape([[part["success_rate"], *part["success_interval"]] for part in parts], (-1, 3)).T


def _short(name: str) -> str:
    """Also printable, since a file's name may hold anything."""
    name = "".join(char if char.isprintable() else "?" for char in name)
    return name if len(name) <= 40 else f"…{name[-39:]}"


def _svg(figure: Figure, axes: Axes, labels: Sequence[str]) -> str:
    figure.legend(list(axes.lines), list(map(_short, labels)), loc="outside upper center", ncols=3, frameon=False)
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]
