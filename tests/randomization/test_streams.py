import numpy as np
from randomization.textures import texture_bank
from scipy import stats

from randomization.looks import LooksConfig, draw_looks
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


def test_looks_depend_on_neither_the_batch_nor_the_padding():
    keys = episode_keys(0, "train", WORLDS[:9], 0)
    many, one = draw_looks(LooksConfig(), keys, 40), draw_looks(LooksConfig(), keys[4:5], 7)
    assert (many.color[4, :7] == one.color[0]).all() and (many.sun_dir[4] == one.sun_dir[0]).all()


def test_splits_share_no_texture():
    banks = [{texture.tobytes() for texture in texture_bank(split)} for split in ("train", "validation", "test")]
    assert len(set.union(*banks)) == sum(map(len, banks)) == 3 * len(texture_bank("train"))
