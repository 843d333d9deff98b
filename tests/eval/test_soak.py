import numpy as np

from eval import ordeals


def ordeal():
    cfg = next(ordeals.configs(False, ["num_envs=4"]))
    return cfg, ordeals.Ordeal(cfg)


def test_an_ordeal_ends_episodes_and_notices_what_is_not_finite():
    _, flown = ordeal()
    assert not any(flown.step() for _ in range(100)) and flown.endings
    flown._env.task.goal[0] = np.nan
    assert flown.step().endswith("is nan")


def test_a_layout_lasts_for_some_episodes_whose_keys_all_differ():
    count = 2 * ordeals.LAYOUT_EPISODES
    keys, scenes, _ = ordeals._lasting_layouts(ordeal()[0]).episodes(np.zeros(count, np.int64), np.arange(count))
    assert len(set(keys)) == count and len(set(scenes)) == 2
