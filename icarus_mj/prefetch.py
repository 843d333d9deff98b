"""Making each world's next episode ahead: on other threads while a GPU flies the current one, or else in batches."""

from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from icarus_mj.episodes import Episodes, Source

Ids = NDArray[np.int64]
CHUNK = 16  # episodes a job: a large reset is shared among the threads
BATCH = 64  # without threads. Made one or two at a time between steps, a track takes twice as long.


class Prefetcher:
    """Gives what `source.episodes` gives. That is a pure function, so calling it early changes no result."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "icarus-worlds") if threads else None
        self._batch: _Batch | None = None
        self._source: Source | None = None
        self._ordered: dict[int, tuple[int, Future[Episodes], int]] = {}  # by world: episode, job, and row in it

    def episodes(self, source: Source, worlds: Ids, numbers: Ids) -> Episodes:
        if source is not self._source:
            for _, job, _ in self._ordered.values():
                job.cancel()
            self._source, self._ordered, self._batch = source, {}, None
        wanted = zip(worlds.tolist(), numbers.tolist(), strict=True)
        if any(unordered := [self._ordered.get(world, (-1,))[0] != number for world, number in wanted]):
            self._order(source, worlds[unordered], numbers[unordered])
        orders = [self._ordered[world] for world in worlds.tolist()]
        if any(job.exception() for _, job, _ in orders):  # it may be another world's, whose turn never comes
            found = source.episodes(worlds, numbers)
        else:
            found = _joined([(job.result(), row) for _, job, row in orders])
        self._order(source, worlds, numbers + 1)
        return found

    def _order(self, source: Source, worlds: Ids, numbers: Ids) -> None:
        if not self._pool:
            for world, number in zip(worlds.tolist(), numbers.tolist(), strict=True):
                if not self._batch or self._batch.done() or len(self._batch.orders) == BATCH:
                    self._batch = _Batch(source)
                self._ordered[world] = number, self._batch, len(self._batch.orders)
                self._batch.orders.append((world, number))
            return
        for start in range(0, len(worlds), CHUNK):
            some, theirs = worlds[start : start + CHUNK].copy(), numbers[start : start + CHUNK].copy()
            job = self._pool.submit(_prepare, source, some, theirs)
            self._ordered |= {int(world): (int(theirs[row]), job, row) for row, world in enumerate(some)}


class _Batch(Future[Episodes]):
    """Takes orders until it is first asked how it went."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source, self.orders = source, list[tuple[int, int]]()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        if not self.done():
            try:
                self.set_result(_prepare(self._source, *np.array(self.orders).T.copy()))
            except Exception as error:
                self.set_exception(error)
        return super().exception()


def _prepare(source: Source, worlds: Ids, numbers: Ids) -> Episodes:
    episodes = source.episodes(worlds, numbers)
    for scene in episodes.scenes:
        _ = scene.shapes, scene.extent  # the scene keeps them
    return episodes


def _joined(rows: list[tuple[Episodes, int]]) -> Episodes:
    winds = [each.wind_m_s[row] for each, row in rows if each.wind_m_s is not None]
    keys = np.array([each.keys[row] for each, row in rows], np.uint64)
    return Episodes(keys, [each.scenes[row] for each, row in rows], np.array(winds) if winds else None)
