"""Intervals on rates, for episodes that share maps and training runs."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

TAIL = 0.025  # on each side of a 95% interval


def rate_interval(hits: NDArray[np.bool_]) -> tuple[float, float]:
    """The 95% interval on the mean of `hits` (runs, maps, episodes).

    Episodes on one map, or of one run, tend to end alike, so the maps are the sample. With one map or one run, the
    interval holds for that map or run alone.
    """
    runs, maps, _ = hits.shape
    between_runs = 0.0
    if runs > 1:
        doubt = stats.t.ppf(TAIL, runs - 1) / stats.norm.ppf(TAIL)
        between_runs = doubt**2 * hits.mean((1, 2)).var(ddof=1) / runs
    samples = [hits.ravel().astype(float), *([hits.mean((0, 2))] if maps > 1 else [])]
    low = min(1 - _upper_limit(1 - sample, between_runs) for sample in samples)
    return low, max(_upper_limit(sample, between_runs) for sample in samples)


def _upper_limit(sample: NDArray[np.float64], extra_variance: float) -> float:
    """Of the mean of values from 0 to 1: a Bayesian bootstrap, with a 1 added for the rare map that was not drawn.

    A beta distribution of the same moments stands in for resampling. On zeros and ones, this is Clopper-Pearson.
    """
    values = np.append(sample, 1.0)
    mean, variance = values.mean(), values.var() / (len(values) + 1) + extra_variance
    if mean == 1 or variance >= mean * (1 - mean):
        return 1.0
    weight = mean * (1 - mean) / variance - 1
    return float(stats.beta.ppf(1 - TAIL, mean * weight, (1 - mean) * weight))
