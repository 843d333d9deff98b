import threading

import numpy as np
import pytest
import torch

from icarus_mj import Env, EnvConfig
from icarus_mj.config import load_config
from icarus_mj.episodes import endless
from icarus_mj.prefetch import Prefetcher
from icarus_mj.scene.config import WorldConfig


def test_threads_change_no_result_when_the_source_is_replaced_or_a_state_loaded():
    def flown(threads):
        env = Env(load_config(EnvConfig, {"num_envs": 20, "images": False, "world_threads": threads}))
        rows, saved = [env.reset()["privileged"]], env.state_dict()
        for step in range(90):
            if step == 30:
                env.source = endless(WorldConfig(difficulty="hard"), 1)
            if step == 60:
                assert env.episode.sum() > 20
                env.load_state_dict(saved)
            rows.append(env.step(torch.tensor([6.0, 2, 0, 0]).expand(20, -1)).obs["privileged"])
        return torch.stack(rows)

    assert torch.equal(flown(3), flown(0))


def test_the_next_episode_is_made_once_and_ahead_and_its_error_waits_for_its_turn():
    plain, made = endless(WorldConfig(), 0), []

    def episodes(worlds, numbers):
        made.append((worlds.tolist(), numbers.tolist(), threading.current_thread() is threading.main_thread()))
        if ((worlds == 1) & (numbers == 2)).any():
            raise KeyError("no such world")
        return plain.episodes(worlds, numbers)

    source, prefetcher, both = plain._replace(episodes=episodes), Prefetcher(1), np.arange(2)
    for number in (0, 1):
        found = prefetcher.episodes(source, both, np.full(2, number))
    assert made[:2] == [([0, 1], [0, 0], False), ([0, 1], [1, 1], False)] and "shapes" in vars(found.scenes[0])
    assert prefetcher.episodes(source, both[:1], np.array([2])).keys == plain.episodes(both[:1], np.array([2])).keys
    with pytest.raises(KeyError):
        prefetcher.episodes(source, both[1:], np.array([2]))
