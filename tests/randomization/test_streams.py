import numpy as np
from scipy import stats

from randomization.streams import episode_keys, fork, normal, uniform

WORLDS = np.arange(2000)


def test_seeds_splits_worlds_and_episodes_share_no_key():
    keys = [
        episode_keys(seed, split, WORLDS, episode)
        for seed in (1, 2)
        for split in ("train", "test")
        for episode in range(3)
    ]
    assert len(np.unique(keys)) == 12 * len(WORLDS)


def test_draws_have_their_distributions_and_forks_are_uncorrelated():
    keys = episode_keys(0, "train", WORLDS, 0)
    assert stats.kstest(uniform(keys, 10).ravel(), "uniform").pvalue > 0.01
    assert stats.kstest(normal(keys, 10).ravel(), "norm").pvalue > 0.01
    assert abs(np.corrcoef(uniform(fork(keys, "a"), 10).ravel(), uniform(fork(keys, "b"), 10).ravel())[0, 1]) < 0.03
