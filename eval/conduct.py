"""One run of the suite, from its schedule to its folder of results."""

import re
import shlex
import sys
from pathlib import Path

from eval import report, results, scoring, tables
from eval.journal import Journal
from eval.maps import SPLIT
from eval.picks import Pick, Pool
from eval.schedule import Schedule
from eval.summary import summarize
from icarus_mj import devices, ranks
from icarus_mj.errors import InputError
from icarus_mj.film import film
from icarus_mj.folders import new_folder
from icarus_mj.storage import write_text
from icarus_mj.tasks.endings import Outcome
from icarus_mj.text_tables import as_text

INTERRUPTED = 130  # the shell's status for Ctrl-C


def conduct(schedule: Schedule, out: Path | None, videos: int = 0, overwrite: bool = False) -> None:
    """Every rank calls it, and the first alone prints and writes."""
    device, digest = devices.describe(schedule.jobs[0].cfg.device), schedule.digest()
    digests = ranks.gathered(digest)
    if len(set(digests)) > 1:
        raise InputError("the ranks have different policies, maps, settings or versions")
    if ranks.rank():
        scoring.run(schedule, None)
        return
    out = out or new_folder(Path("results"))
    with results.claimed(out, digest, schedule.total, overwrite) as journal:
        for entry in (job.entry for job in schedule.jobs):
            print(f"policy: {entry.name} ({entry.entrant.path or 'a baseline'})")
        print(device + f", in each of {ranks.count()} processes" * (ranks.count() > 1))
        kept = f", of which {journal.done.sum()} were flown before" * bool(journal.done.any())
        print(f"{schedule.total} episodes on {len(schedule.jobs[0].maps)} maps{kept}; results go in {out}", flush=True)
        try:
            scoring.run(schedule, journal, out)
            _publish(schedule, journal, out, videos, digest)
        except KeyboardInterrupt:
            again = f"the same command with --out {shlex.quote(str(out))}" + ", without --overwrite" * overwrite
            print(
                f"\n{journal.done.sum()} of {schedule.total} episodes are kept. To go on, run {again}", file=sys.stderr
            )
            raise SystemExit(INTERRUPTED) from None


def _publish(schedule: Schedule, journal: Journal, out: Path, videos: int, digest: str) -> None:
    films = {_video_name(pick, journal): pick for pick in Pool(schedule, journal.figures).samples(videos)}
    listed = [{"file": name, "replay": schedule.replay(*pick)} for name, pick in films.items()]
    summary = summarize(schedule, journal.figures) | {"videos": listed, "digest": digest}
    results.write(out, schedule, journal, summary)
    write_text(out / "report.html", report.page(schedule, journal, summary))
    shown = [as_text(table) for table in tables.tables(summary) if not table.detail]
    # A pipe or an old console may not take every character.
    text = "\n\n".join(["", *shown, "\n".join(tables.conditions(summary))])[1:]
    print(text.translate(str.maketrans({"–": "-", "−": "-"})), flush=True)
    print(f"wrote report.html, summary.json, episodes.csv and tables in {out}", flush=True)
    for number, (name, (job, row)) in enumerate(films.items(), 1):
        print(f"filming {number} of {len(films)}: {name}", flush=True)
        film(job.entry.entrant.pilot, job.cfg, job.trial(row), SPLIT, out / name, blind=job.entry.blind)


def _video_name(pick: Pick, journal: Journal) -> str:
    place = re.sub(r"[^A-Za-z0-9]+", "-", pick.job.case(pick.row).scene.name)[-40:].strip("-")
    return f"videos/{pick.row:06d}-{place}-{Outcome(journal.figures['outcome'][pick.row]).name}.mp4"
