"""95% intervals for episodes that share maps and training runs. Every array is (runs, maps, episodes).

Episodes on one map, or of one run, tend to end alike, so the maps and the runs are the samples. With one map or one
run, an interval holds for that map or run alone.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri, stdtrit

TAIL = 0.025  # on each side
Interval = tuple[float, float]
Values = NDArray[np.float64]


def rate_interval(hits: NDArray[np.bool_]) -> Interval:
    """On the mean of `hits`."""
    return bounded_interval(hits.astype(float), 1.0)


def bounded_interval(values: Values, most: float) -> Interval:
    """On the mean of values from 0 to `most`. Unlike Student's, it has a width even if they are all the same."""
    low, high = _bounded(values / most, _between_runs(values.mean((1, 2)) / most))
    return most * low, most * high


def difference_interval(ours: NDArray[np.bool_], theirs: NDArray[np.bool_]) -> Interval:
    """On the mean of `ours` less that of `theirs`, which flew the same episodes. Each may have any number of runs."""
    between_runs = _between_runs(ours.mean((1, 2))) + _between_runs(theirs.mean((1, 2)))
    low, high = _bounded((1 + ours.mean(0) - theirs.mean(0))[None] / 2, between_runs / 4)
    return 2 * low - 1, 2 * high - 1


def mean_interval(values: Values) -> Interval | None:
    """On the mean of those that are not NaN: Student's, with errors clustered by map. None if too few are left."""
    known = ~np.isnan(values)
    if known.sum() < 2:
        return None
    mean = values[known].mean()
    errors = np.where(known, values - mean, 0.0)
    by_map = errors.sum((0, 2))[known.any((0, 2))] if values.shape[1] > 1 else errors[known]
    if (count := len(by_map)) < 2:
        return None
    variance = _doubt(count) * count / (count - 1) * np.square(by_map).sum() / known.sum() ** 2
    runs = known.any((1, 2))
    reach = -ndtri(TAIL) * math.sqrt(variance + _between_runs(errors.sum((1, 2))[runs] / known.sum((1, 2))[runs]))
    return float(mean - reach), float(mean + reach)


def _doubt(count: int) -> float:
    """What a variance from so few must be multiplied by, for normal quantiles to hold."""
    return float(stdtrit(count - 1, TAIL) / ndtri(TAIL)) ** 2


def _between_runs(means: Values) -> float:
    return _doubt(len(means)) * float(means.var(ddof=1)) / len(means) if len(means) > 1 else 0.0


def _bounded(values: Values, between_runs: float) -> Interval:
    """On the mean of values from 0 to 1. It is never narrower than if the episodes were independent."""
    samples = [values.ravel(), *([values.mean((0, 2))] if values.shape[1] > 1 else [])]
    low = min(1 - _upper_limit(1 - sample, between_runs) for sample in samples)
    return low, max(_upper_limit(sample, between_runs) for sample in samples)


def _upper_limit(sample: Values, extra_variance: float) -> float:
    """A Bayesian bootstrap, with a 1 added for the rare map that was not drawn.

    A beta distribution of the same moments stands in for resampling. On zeros and ones, this is Clopper-Pearson.
    """
    values = np.append(sample, 1.0)
    mean, variance = values.mean(), values.var() / (len(values) + 1) + extra_variance
    if mean == 1 or variance >= mean * (1 - mean):
        return 1.0
    weight = mean * (1 - mean) / variance - 1
    return float(betaincinv(mean * weight, (1 - mean) * weight, 1 - TAIL))
