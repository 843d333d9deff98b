"""Intervals on rates, for episodes that share maps and training runs."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

TAIL = 0.025  # on each side of a 95% interval


def rate_interval(hits: NDArray[np.bool_]) -> tuple[float, float]:
    """The 95% interval on the mean of `hits` (runs, maps, episodes).

    Episodes on one map, or of one run, tend to end alike, so they are worth fewer independent ones. This is
    the Clopper-Pearson interval at that effective number, which comes from the spread between maps and
    between runs, and is lowered further where that spread rests on few of them. With one map or one run,
    it holds for that map or run alone.
    """
    rate, effective = hits.mean(), float(hits.size)
    variance = 0.0
    for means in (hits.mean((0, 2)), hits.mean((1, 2))):
        if len(means) > 1:
            doubt = stats.t.ppf(TAIL, len(means) - 1) / stats.norm.ppf(TAIL)
            variance += doubt**2 * means.var(ddof=1) / len(means)
    if variance > 0:
        effective = min(effective, rate * (1 - rate) / variance)
    elif rate in (0, 1) and hits.shape[1] > 1:
        effective = hits.shape[1]  # no spread was seen, yet a map that goes the other way may exist
    yes, no = rate * effective, (1 - rate) * effective
    low = stats.beta.ppf(TAIL, yes, no + 1) if yes else 0.0
    high = stats.beta.ppf(1 - TAIL, yes + 1, no) if no else 1.0
    return float(low), float(high)
