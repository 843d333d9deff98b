"""`report.html`: one page that needs no other file, no script and no network."""

import warnings
from collections.abc import Iterator
from html import escape
from urllib.parse import quote

import numpy as np

from eval import report_figures as figures
from eval import tables
from eval.journal import Journal
from eval.picks import Pool
from eval.schedule import Schedule
from eval.summary import Summary

PLANS, PATHS_A_PLAN, WORST, CHARTED_GROUPS = 12, 40, 20, 60
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b2230; max-width: 1150px; margin: 2em auto; padding: 0 1em }
h1 { margin-bottom: .2em; overflow-wrap: anywhere } h2 { margin: 1.6em 0 .2em; font-size: 1.25em }
.note, small, figcaption { color: #5a6475 } .note { margin: .2em 0 .6em }
.warning { background: #fff3d6; padding: .5em .8em; border-radius: 4px; overflow-wrap: anywhere }
.cards { display: flex; flex-wrap: wrap; gap: 1em; margin: 1.2em 0 }
.cards div { background: #f2f4f8; border-radius: 6px; padding: .7em 1.1em } .cards b { font-size: 1.5em }
.scroll { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .22em .7em; text-align: right; white-space: nowrap } .label { text-align: left }
th { border-bottom: 1.5px solid; white-space: normal } tbody tr:nth-child(even) { background: #f5f6f9 }
svg { width: 100%; height: auto } .chart { max-width: 900px; margin: 1em 0 }
.plans { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(460px, 100%), 1fr)); gap: 1em }
figure { margin: 0; overflow-wrap: anywhere } .plans svg { border: 1px solid #d5d9e0; display: block }
code { display: block; background: #f2f4f8; padding: .3em .6em; margin: .15em 0 .6em; font-size: .85em;
  white-space: pre-wrap; overflow-wrap: anywhere; user-select: all }
summary { cursor: pointer; font-weight: 600; margin: .5em 0 }
"""


def page(schedule: Schedule, journal: Journal, summary: Summary) -> str:
    title = escape(tables.team_label(summary, summary["teams"][0]["team"]))
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    with warnings.catch_warnings():  # the browser's fonts draw the text, so matplotlib's need not have every glyph
        warnings.filterwarnings("ignore", "Glyph")
        body = "\n".join(_body(schedule, journal, summary))
    return (
        f'<!doctype html>\n<html lang="en"><head>{head}<title>{title}: icarus-mj suite</title>'
        f"<style>{STYLE}</style></head>\n<body><h1>{title}</h1>\n{body}\n</body></html>"
    )


def _body(schedule: Schedule, journal: Journal, summary: Summary) -> Iterator[str]:
    first, *warned = tables.conditions(summary)
    yield f'<p class="note">{escape(first)}</p>'
    yield from (f'<p class="warning">{escape(line)}</p>' for line in warned)
    cards = {f"{name}, %": tables.rate(summary, name) for name in ("success", "collision", "timeout")}
    cards["speed, m/s"] = tables.figure(summary["speed_m_s"], summary["speed_m_s_interval"], 2)
    cards["episodes"] = f"{summary['episodes']:,}"
    parts = ((name, *text.partition(" ")[::2]) for name, text in cards.items())
    yield '<div class="cards">{}</div>'.format(
        "".join(f"<div>{name}<br><b>{value}</b> <small>{interval}</small></div>" for name, value, interval in parts)
    )
    if len(summary["groups"]) <= CHARTED_GROUPS:
        yield f'<div class="chart">{figures.success_by_group(summary)}</div>'
    found, pool = tables.tables(summary), Pool(schedule, journal.figures)
    folded = [table for table in found if table.detail or table.title.startswith("Stress")]
    yield from (f"<h2>{table.title}</h2>{tables.as_html(table)}" for table in found if table not in folded)
    if summary["stress"]:
        yield '<h2>Stress</h2><p class="note">Bands are 95% intervals. Grey marks what default training draws.</p>'
        yield f'<div class="chart">{figures.stress_curves(summary)}</div>'
    yield from _plans(pool, journal)
    yield from _worst(schedule, pool, journal)
    if summary["videos"]:
        links = (
            f'<li><a href="{quote(video["file"])}">{escape(video["file"])}</a></li>' for video in summary["videos"]
        )
        yield f"<h2>Videos</h2><ul>{''.join(links)}</ul>"
    yield "<h2>More tables</h2>"
    yield from (f"<details><summary>{table.title}</summary>{tables.as_html(table)}</details>" for table in folded)
    versions = ", ".join(f"{name} {version}" for name, version in summary["versions"].items())
    yield f'<p class="note">{escape(versions)}</p>'


def _plans(pool: Pool, journal: Journal) -> Iterator[str]:
    colors = figures.OUTCOME_COLORS | {"out of bounds or diverged": figures.OTHER_COLOR}
    key = ", ".join(f'<b style="color: {color}">{name}</b>' for name, color in colors.items())
    yield (
        f'<h2>Paths and crash sites</h2><p class="note">The maps of each group with most failures: {key}. '
        "Crosses are crashes, and dashes the bounds. Dark is solid at the flights' height, blue lies below it and "
        'tan just above. What moves is where it starts.</p><div class="plans">'
    )
    for place in pool.hardest_maps(PLANS):
        scene, rows = pool.jobs[0].maps[place][1], pool.rows[place]
        shown = rows[np.linspace(0, len(rows) - 1, min(len(rows), PATHS_A_PLAN)).astype(int)]
        caption = f"{scene.name}: {pool.failed[place].sum()} of {len(rows)} flights failed"
        caption += f"; {len(shown)} are drawn" * (len(shown) < len(rows))
        picture = figures.paths_from_above(scene, [journal[row] for row in shown])
        yield f"<figure>{picture}<figcaption>{escape(caption)}</figcaption></figure>"
    yield "</div>"


def _worst(schedule: Schedule, pool: Pool, journal: Journal) -> Iterator[str]:
    yield (
        '<h2>Worst episodes</h2><p class="note">One a map: the failures that got least far, then the closest shaves. '
        "Run a command in the folder where the suite ran, to film that same flight.</p><ol>"
    )
    for job, row in pool.worst(WORST):
        case, record = job.case(row), journal[row]
        what = f"{record['outcome'].replace('_', ' ')} after {record['time_s']:.2f} s, "
        if record["outcome"] == "success":
            room_cm = 100 * record["min_clearance_m"]
            what += f"with {room_cm:.1f} cm to spare" if room_cm < np.inf else "with nothing to hit"
        elif "gates" in record:
            what += f"with {record['gates_passed']} of {record['gates']} gates passed"
        else:
            what += f"{record['progress']:.0%} of the way"
        where = f"{case.scene.name}, seed {case.seed}, wind {case.wind:g} m/s"
        yield f"<li>{escape(where)}: {what}<code>{escape(schedule.replay(job, row))}</code></li>"
    yield "</ol>"
