"""The few episodes and maps that are worth a look."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eval.schedule import Job, Schedule
from icarus_mj.tasks.endings import Outcome


class Pick(NamedTuple):
    job: Job
    row: int


class Pool:
    """The first team's episodes. `rows` is (maps, episodes), and `groups` holds the places of each group's maps."""

    def __init__(self, schedule: Schedule, figures: NDArray[np.void]) -> None:
        self.jobs, self._figures = next(iter(schedule.teams.values())), figures
        self.rows = np.hstack([np.reshape(np.arange(j.rows.start, j.rows.stop), (j.shape[0], -1)) for j in self.jobs])
        self.failed = figures["outcome"][self.rows] != Outcome.success
        self.groups: dict[str, list[int]] = {}
        for place, (group, _) in enumerate(self.jobs[0].maps):
            self.groups.setdefault(group, []).append(place)

    def pick(self, row: int) -> Pick:
        return Pick(next(job for job in self.jobs if int(row) in job.rows), int(row))

    def hardest_maps(self, count: int) -> list[int]:
        """Those with the most failures, from each group in turn."""
        failures = self.failed.sum(1)
        ranked = [sorted(places, key=lambda place: -failures[place]) for places in self.groups.values()]
        return sorted(_in_turn(ranked, count))

    def worst(self, count: int) -> list[Pick]:
        """One a map: the failures that got least far, from each group in turn; then the successes with least room."""
        flown = self._figures[self.rows]
        merit = np.where(self.failed, flown["progress"], 2 + flown["min_clearance_m"])
        each, least = self.rows[np.arange(len(merit)), merit.argmin(1)], merit.min(1)
        ranked = [sorted(places, key=lambda place: least[place]) for places in self.groups.values()]
        failing = _in_turn([[place for place in places if least[place] <= 1] for places in ranked], count)
        places = failing + [place for place in np.argsort(least, kind="stable") if least[place] > 1]
        return [self.pick(each[place]) for place in sorted(places[:count], key=lambda place: least[place])]

    def samples(self, count: int) -> Iterator[Pick]:
        """Of each group, so many successes and so many failures, on as many maps as can be."""
        for places in self.groups.values():
            for wanted in (False, True):
                by_map = [self.rows[place][self.failed[place] == wanted][:count].tolist() for place in places]
                yield from map(self.pick, _in_turn(by_map, count))


def _in_turn(lists: list[list[int]], count: int) -> list[int]:
    return [items[rank] for rank in range(count) for items in lists if rank < len(items)][:count]
