import numpy as np
import pytest
from scipy import stats

from eval.stats import rate_interval


def test_one_map_gives_the_exact_binomial_interval():
    hits = (np.arange(50) < 41).reshape(1, 1, 50)
    assert rate_interval(hits) == pytest.approx(tuple(stats.binomtest(41, 50).proportion_ci()))


@pytest.mark.parametrize("rate", [0.02, 0.5, 0.9, 0.995])
@pytest.mark.parametrize("likeness", [1.0, 50.0])  # the lower, the more that maps differ
def test_intervals_cover_the_truth_when_maps_differ(rate, likeness):
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        by_map = rng.beta(rate * likeness, (1 - rate) * likeness, (1, 40, 1))
        low, high = rate_interval(rng.random((1, 40, 25)) < by_map)
        covered.append(low <= rate <= high and high - low < 0.33)
    assert np.mean(covered) >= 0.93


def test_runs_that_disagree_widen_the_interval():
    draws = np.random.default_rng(0).random((3, 100, 5))
    alike, unlike = (
        np.diff(rate_interval(draws < np.reshape(rates, (3, 1, 1)))) for rates in ([0.7] * 3, [0.5, 0.7, 0.9])
    )
    assert unlike > 3 * alike
