"""A summary as tables, and tables as LaTeX and HTML. Names that users chose stay plain text."""

import html
import re
from collections.abc import Sequence

from eval.request import OURS
from eval.stress import AXES
from eval.summary import Summary
from icarus_mj.tasks.endings import ENDINGS
from icarus_mj.text_tables import Table

# Each mean's heading and decimals.
FLIGHT = {
    "speed_m_s": ("speed, m/s", 2),
    "time_s": ("time, s", 1),
    "path_efficiency": ("path efficiency", 3),
    "min_clearance_m": ("least clearance, m", 2),
    "jerk_m_s3": ("jerk, m/s³", 1),
    "energy_j": ("energy, J", 0),
}
RACING = {
    "gates_passed": ("gates passed", 2),
    "lap_s": ("lap, s", 2),
    "gate_speed_m_s": ("gate speed, m/s", 2),
    "crossing_deg": ("crossing angle, deg", 1),
}
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "−": "$-$"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "³": "$^3$"}
Part = tuple[list[str], Summary]  # a row's labels, and its figures


def team_label(summary: Summary, team: str) -> str:
    names = [part["policy"] for part in summary["policies"] if part["team"] == team]
    return names[0] if len(names) == 1 else f"{'--policy' if team == OURS else team}, {len(names)} runs"


def tables(summary: Summary) -> list[Table]:
    groups: list[Part] = [([part["group"], f"{part['wind']:g}"], part) for part in summary["groups"]]
    if len(groups) > len(summary["winds"]) > 1:
        groups += [(["all", f"{part['wind']:g}"], part) for part in summary["winds"]]
    groups += [(["all", "all"], summary)] * (len(groups) > 1)
    pilots: list[Part] = [([part["policy"]], part) for part in summary["policies"]]
    pilots += [([team_label(summary, part["team"])], part) for part in summary["teams"] if part["runs"] > 1]
    pilots = pilots if len(pilots) > 1 else []
    where, pool = ["maps", "wind, m/s"], f"Of {team_label(summary, summary['teams'][0]['team'])}."
    over_successes, seeds = "Means over successes.", [([str(part["seed"])], part) for part in summary["by_seed"]]
    found = [
        _rates("Outcomes", pool, where, groups),
        _means("Racing", pool, where, groups if summary["task"] == "race" else [], RACING),
        _turns(summary),
        _rates("Each pilot", "On all maps, in all winds.", ["pilot"], pilots),
        _comparisons(summary),
        *(_stress(summary, axis) for axis in AXES),
    ]
    details = [
        _means("Flight", f"{pool} {over_successes}", where, groups, FLIGHT),
        _means("Each pilot's flight", over_successes, ["pilot"], pilots, FLIGHT),
        _means("Each pilot's racing", "", ["pilot"], pilots if summary["task"] == "race" else [], RACING),
        _side_by_side(summary),
        _rates("Each seed", f"{pool} A seed picks each map's look, vehicle and gusts.", ["seed"], seeds),
        _rates("Each map", pool, ["map", where[1]], [([p["map"], f"{p['wind']:g}"], p) for p in summary["maps"]]),
    ]
    return [table for table in found + [table._replace(detail=True) for table in details] if table.rows]


def figure(value: float | None, interval: Sequence[float] | None, decimals: int = 1, scale: float = 1.0) -> str:
    if value is None:
        return "–"
    middle, *ends = (f"{scale * each:z.{decimals}f}".replace("-", "−") for each in (value, *(interval or ())))
    return f"{middle} ({(' to ' if ends[0][0] == '−' else '–').join(ends)})" if ends else middle


def rate(part: Summary, name: str = "success") -> str:
    return figure(part[f"{name}_rate"], part.get(f"{name}_interval"), scale=100)


def _rates(title: str, note: str, labels: list[str], parts: Sequence[Part]) -> Table:
    """Leaving bounds and diverging get a column only when they occur."""
    names = [end.name for n, end in enumerate(ENDINGS) if n < 3 or any(part[f"{end.name}_rate"] for _, part in parts)]
    header = [*labels, "episodes", *(f"{name.replace('_', ' ')}, %" for name in names), "speed, m/s"]
    rows = [
        [*label, str(part["episodes"]), *(rate(part, name) for name in names), figure(part["speed_m_s"], None, 2)]
        for label, part in parts
    ]
    return Table(title, note, len(labels), header, rows)


def _means(title: str, note: str, labels: list[str], parts: Sequence[Part], means: dict[str, tuple[str, int]]) -> Table:
    rows = [
        [*label, *(figure(part[name], part[f"{name}_interval"], decimals) for name, (_, decimals) in means.items())]
        for label, part in parts
    ]
    return Table(title, note, len(labels), [*labels, *(heading for heading, _ in means.values())], rows)


def _turns(summary: Summary) -> Table:
    rows = [
        [f"{p['from_deg']}–{p['to_deg']}", str(p["attempts"]), str(p["failures"]), f"{100 * p['failure_rate']:.2f}"]
        for p in summary["turns"]
    ]
    note = "By how far the leg to a gate turns from the one before."
    return Table("Failures by turn", note, 1, ["turn, deg", "gates attempted", "failures", "failures, %"], rows)


def _comparisons(summary: Summary) -> Table:
    rows = []
    for part in summary["comparisons"]:
        names = [part[side] if part["runs"] == [1, 1] else team_label(summary, part[side]) for side in "ab"]
        success = figure(part["success_difference"], part["success_interval"], scale=100)
        speed = figure(part.get("speed_difference_m_s"), part.get("speed_interval"), 2)
        rows.append([*names, success, str(part.get("only_a", "–")), str(part.get("only_b", "–")), speed])
    header = ["A", "B", "success A − B, points", "only A succeeds", "only B succeeds", "speed A − B, m/s"]
    return Table("Pairs", "On the same episodes. Speed is compared where both succeed.", 2, header, rows)


def _side_by_side(summary: Summary) -> Table:
    teams = summary["teams"] if len(summary["teams"]) > 1 else []
    rows = [
        [parts[0]["group"], f"{parts[0]['wind']:g}", *map(rate, parts)]
        for parts in zip(*(team["groups"] for team in teams), strict=True)
    ]
    header = ["maps", "wind, m/s", *(team_label(summary, team["team"]) for team in teams)]
    return Table("Success side by side", "In %.", 2, header, rows)


def _stress(summary: Summary, axis: str) -> Table:
    points = {(part["value"], part["team"]): part for part in summary["stress"] if part["axis"] == axis}
    values, teams = (dict.fromkeys(key[k] for key in points) for k in range(2))
    rows = [[f"{value:g}", *(rate(points[value, team]) for team in teams)] for value in values]
    header = [AXES[axis].label, *(team_label(summary, team) for team in teams)]
    first = next(iter(points.values()), {"episodes": 0, "wind": 0})
    note = f"Success in %, of {first['episodes']} episodes a point" + f", in {first['wind']:g} m/s wind" * (
        axis != "wind"
    )
    return Table(f"Stress: {axis}", f"{note}.", 1, header, rows)


def latex_text(text: str) -> str:
    return " ".join(text.splitlines()).replace("--", "-\0-").translate(str.maketrans(_LATEX)).replace("\0", "{}")


def as_latex(table: Table) -> str:
    """With booktabs' rules, in a longtable, which may run over pages."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in [table.header, *table.rows])
    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    top = [rf"\begin{{longtable}}{{{columns}}}", rf"\caption{{{latex_text(f'{table.title}. {table.note}')}}} \\"]
    return "\n".join([*top, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{longtable}"])


def as_html(table: Table) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        texts = [html.escape(cell) for cell in cells]
        figures = (re.sub(r" (\(.*\))$", r" <small>\1</small>", text) for text in texts[table.labels :])
        labels = (f'<{tag} class="label">{text}</{tag}>' for text in texts[: table.labels])
        return f"<tr>{''.join(labels)}{''.join(f'<{tag}>{text}</{tag}>' for text in figures)}</tr>"

    body = "\n".join(row(cells, "td") for cells in table.rows)
    head = f'<p class="note">{html.escape(table.note)}</p><div class="scroll"><table>'
    return f"{head}<thead>{row(table.header, 'th')}</thead><tbody>{body}</tbody></table></div>"


def conditions(summary: Summary) -> list[str]:
    """What a reader of any of the tables must know."""
    renderer = f", renderer {summary['renderer']}" * (summary["images"] or not summary["standard"])
    renderer += ", without images" * (not summary["images"])
    lines = [f"Suite version {summary['suite']}{renderer}. Brackets hold 95% intervals."]
    if summary["blind"]:
        lines.append("Blind: every vehicle saw another world's images.")
    if summary["overrides"]:
        lines.append(f"Non-standard conditions: {' '.join(summary['overrides'])}")
    least = 200 if summary["renderer"] == "filament" else 1000
    if summary["episodes"] < least:
        lines.append(f"To quote a rate, add maps or raise --seeds until it rests on {least} episodes.")
    elif min(part["episodes"] for part in summary["groups"]) < least:
        lines.append(f"Quote only the rows that rest on {least} episodes or more.")
    return lines + summary["notes"]
