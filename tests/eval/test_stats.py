import numpy as np
import pytest
from scipy import stats

from eval.coverage import World, simulate
from eval.stats import bounded_interval, difference_interval, mean_interval, rate_interval


def test_one_map_gives_the_exact_binomial_interval():
    hits = (np.arange(50) < 41).reshape(1, 1, 50)
    assert rate_interval(hits) == pytest.approx(tuple(stats.binomtest(41, 50).proportion_ci()))


def test_a_few_perfect_flights_leave_doubt_about_the_gates_passed():
    assert bounded_interval(np.full((1, 1, 4), 10.0), 10) == pytest.approx((10 * 0.025**0.25, 10))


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


@pytest.mark.parametrize("rate", [0.002, 0.8, 0.99])
@pytest.mark.parametrize(("shape", "run_spread"), [((1, 40, 25), 0.0), ((3, 60, 5), 0.5)])
def test_rates_and_differences_are_covered_when_runs_differ_too(rate, shape, run_spread):
    found = simulate(World(rate, shape, 4.0, run_spread), trials=200)
    assert min(found.rate, found.difference) >= 0.93 > found.binomial and found.width < 0.3


def test_pairing_finds_a_difference_that_separate_intervals_would_not():
    rng = np.random.default_rng(0)
    ours = np.broadcast_to(rng.random((1, 100, 1)) < 0.5, (1, 100, 10))
    theirs = ours & (rng.random(ours.shape) < 0.8)
    low, high = difference_interval(ours, theirs)
    assert 0 < low < ours.mean() - theirs.mean() < high and rate_interval(ours)[0] < rate_interval(theirs)[1]
    assert difference_interval(theirs, ours) == pytest.approx((-high, -low))


def test_a_means_interval_is_students_over_the_maps():
    values = np.random.default_rng(0).normal(size=(1, 12, 5))
    assert mean_interval(values) == pytest.approx(
        tuple(stats.ttest_1samp(values.mean((0, 2)), 0).confidence_interval())
    )
    assert mean_interval(values[:, :1]) == pytest.approx(
        tuple(stats.ttest_1samp(values[0, 0], 0).confidence_interval())
    )
    values[:, 1:] = np.nan
    assert mean_interval(values) is None
