"""How every benchmark is timed."""

import statistics
import time
from collections.abc import Callable


def rate(work: Callable[[], object], items: int, rounds: int = 5, seconds: float = 0.8) -> float:
    """Items a second: the median of some rounds, after one call that is not timed."""
    work()
    rates = []
    for _ in range(rounds):
        began, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - began < seconds:
            work()
            calls += 1
        rates.append(calls * items / (time.perf_counter() - began))
    return statistics.median(rates)
