import numpy as np
import torch

from icarus_mj import EnvConfig, load_map
from icarus_mj.episodes import Trial
from icarus_mj.flights import fly
from icarus_mj.rendering.renderer import Renderer


def ahead(obs):
    return torch.where(obs["idle"][:, None], torch.nan, torch.tensor([4.0, 0, 0, 0]))


def trials(write_map):
    goals = [f'pos="{x} 0 1.5" size="1"' for x in (6, 2, 3, 2)]
    return [Trial(load_map(write_map(goal=goal)), np.uint64(key), 3.0) for key, goal in enumerate(goals)]


def test_records_end_on_the_episodes_own_last_step_in_any_batch(write_map):
    record, given = ("pose", "path", "wind", "thrust", "image"), trials(write_map)
    flights = {f.trial: f for f in fly(ahead, EnvConfig(quality="fast", num_envs=2), given, "test", record=record)}
    alone = list(fly(ahead, EnvConfig(quality="fast", num_envs=1), given, "test", record=record))
    assert len(flights) == len(alone) == 4
    for flight in alone:
        pose, path, wind = (flight.track[name] for name in record[:3])
        assert pose[-1, 0] == flight.time_s and len(pose) == len(wind) == len(flight.track["image"])
        np.testing.assert_array_equal(path[::5], pose[:, 1:4])
        np.testing.assert_allclose(np.linalg.norm(np.diff(path, axis=0), axis=1).sum(), flight.path_m)
        assert 0 < np.abs(np.diff(wind, axis=0)).max() < 1.2  # gusts, and no jump to the next episode's wind
        for name in record:
            np.testing.assert_array_equal(flight.track[name], flights[flight.trial].track[name])


def test_worlds_with_nothing_left_to_fly_are_not_drawn(write_map, monkeypatch):
    drawn, draw = [], Renderer.draw

    def counted(renderer, camera, ids, *rest, **options):
        drawn.append(len(ids))
        return draw(renderer, camera, ids, *rest, **options)

    monkeypatch.setattr(Renderer, "draw", counted)
    steps = [round(20 * flight.time_s) for flight in fly(ahead, EnvConfig(quality="fast"), trials(write_map), "test")]
    assert sum(drawn) <= sum(steps) + 2 * len(steps) < len(steps) * max(steps)
