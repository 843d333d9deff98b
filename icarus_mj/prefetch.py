"""Making each world's next episode on other threads, while a GPU flies the current one."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from icarus_mj.episodes import Episodes, Source

Ids = NDArray[np.int64]
CHUNK = 16  # episodes a job: a large reset is shared among the threads


class Prefetcher:
    """Gives what `source.episodes` gives. That is a pure function, so calling it early changes no result."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "icarus-worlds")
        self._source: Source | None = None
        self._ordered: dict[int, tuple[int, Future[Episodes], int]] = {}  # by world: episode, job, and row in it

    def episodes(self, source: Source, worlds: Ids, numbers: Ids) -> Episodes:
        if source is not self._source:
            for _, job, _ in self._ordered.values():
                job.cancel()
            self._source, self._ordered = source, {}
        wanted = zip(worlds.tolist(), numbers.tolist(), strict=True)
        unordered = np.array([self._ordered.get(world, (-1,))[0] != number for world, number in wanted])
        self._order(source, worlds[unordered], numbers[unordered])
        orders = [self._ordered[world] for world in worlds.tolist()]
        if any(job.exception() for _, job, _ in orders):  # it may be another world's, whose turn never comes
            found = source.episodes(worlds, numbers)
        else:
            found = _joined([(job.result(), row) for _, job, row in orders])
        self._order(source, worlds, numbers + 1)
        return found

    def _order(self, source: Source, worlds: Ids, numbers: Ids) -> None:
        for start in range(0, len(worlds), CHUNK):
            some, theirs = worlds[start : start + CHUNK].copy(), numbers[start : start + CHUNK].copy()
            job = self._pool.submit(_prepare, source, some, theirs)
            self._ordered |= {int(world): (int(theirs[row]), job, row) for row, world in enumerate(some)}


def _prepare(source: Source, worlds: Ids, numbers: Ids) -> Episodes:
    episodes = source.episodes(worlds, numbers)
    for scene in episodes.scenes:
        _ = scene.shapes, scene.extent  # the scene keeps them
    return episodes


def _joined(rows: list[tuple[Episodes, int]]) -> Episodes:
    winds = [each.wind_m_s[row] for each, row in rows if each.wind_m_s is not None]
    keys = np.array([each.keys[row] for each, row in rows], np.uint64)
    return Episodes(keys, [each.scenes[row] for each, row in rows], np.array(winds) if winds else None)
