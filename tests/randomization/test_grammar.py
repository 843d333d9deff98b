from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from randomization.config import Draw, Group, quantity
from randomization.grammar import Sampler, draw_rows, make_rules, redraw
from randomization.streams import episode_keys

N = 4000
IDS = np.arange(N)
KEYS, LATER_KEYS = (episode_keys(0, "test", IDS, episode) for episode in (0, 1))


@dataclass
class Thing(Group):
    size: Draw = quantity(Draw([1.0, 2.0]), 2, high=100)  # noqa: RUF009
    offset: Draw = quantity(Draw([0.0, 1.0]), nominal=0.0)  # noqa: RUF009


def draw(*settings):
    rules = make_rules(load_config(Thing, overrides=settings), {"size": [10.0, 20.0]}, 0.1)
    sampler = Sampler(Thing, N)
    sampler.reset(rules, IDS, KEYS)
    return sampler, rules


@pytest.mark.parametrize(
    ("settings", "law"),
    [
        (["size.values=[2,5]"], stats.uniform(2, 3)),
        (["size.values=[2,5]", "size.relative=true"], stats.uniform(20, 30)),
        (["size.values=[0.1,10]", "size.dist=log_uniform"], stats.loguniform(0.1, 10)),
        (["size.values=[20,3]", "size.dist=normal"], stats.norm(20, 3)),
        (["size.values=[2,14]", "strength=0.5"], stats.uniform(6, 6)),
    ],
)
def test_draws_follow_their_law(settings, law):
    assert stats.kstest(draw(*settings)[0].values["size"][:, 0], law.cdf).pvalue > 1e-3


def test_choices_are_even_and_one_value_is_fixed():
    values = draw("size.dist=choice", "size.values=[1,7,7,9]", "offset.dist=normal", "offset.values=[3]")[0].values
    found, counts = np.unique(values["size"], return_counts=True)
    assert found.tolist() == [1, 7, 9]
    np.testing.assert_allclose(counts / (2 * N), [0.25, 0.5, 0.25], atol=0.02)
    assert (values["offset"] == 3).all()


def test_strength_zero_is_nominal_and_tails_are_clipped():
    assert (draw("strength=0")[0].table == [10, 20, 0]).all()
    sizes = draw("size.dist=normal", "size.values=[50,60]")[0].values["size"]
    assert (sizes.min(), sizes.max()) == (0, 100)


def test_numbers_are_independent_of_each_other_and_of_other_settings():
    table = draw()[0].table
    assert np.abs(np.corrcoef(table.T) - np.eye(3)).max() < 0.06
    np.testing.assert_array_equal(draw("size.dist=choice")[0].table[:, 2], table[:, 2])


def test_start_up_draws_stay_and_reset_draws_do_not_compound():
    sampler, rules = draw("offset.when=startup", "size.relative=true")
    before = sampler.table.copy()
    draw_rows(rules, sampler.table, IDS, LATER_KEYS, KEYS)
    assert (sampler.table[:, 2] == before[:, 2]).all() and (sampler.table[:, :2] != before[:, :2]).all()
    sampler.reset(rules, IDS, KEYS)
    np.testing.assert_array_equal(sampler.table, before)


def test_interval_draws_come_on_time():
    sampler, rules = draw("offset.when=interval", "offset.every_s=0.3")
    history = []
    for step in range(8):
        sampler.table[0] = [redraw(*each, KEYS[0], step) for each in zip(rules, sampler.table[0], strict=True)]
        history.append(sampler.table[0].copy())
    assert np.argwhere(np.diff(history, axis=0)).tolist() == [[2, 2], [5, 2]]  # at steps 3 and 6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["size.values=[2,1]"], r"size.values must be \[low, high\]"),
        (["size.values=[]"], "size.values must hold 1 to 2"),
        (["size.values=[1,2,3]"], "size.values must hold 1 to 2"),
        (["size.values=[.nan]"], "size.values must be finite"),
        (["size.dist=normal", "size.values=[1,-1]"], "negative deviation"),
        (["size.dist=log_uniform", "size.values=[0,1]"], "above 0"),
        (["size.dist=gauss"], "size.dist must be one of"),
        (["size.when=never"], "size.when must be one of"),
    ],
)
def test_bad_draws_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        draw(*settings)
