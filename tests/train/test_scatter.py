import numpy as np
import pytest

from icarus_mj import generate
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.generators import KINDS
from icarus_mj.scene.worlds import Worlds
from randomization.streams import episode_keys
from train.scatter import scatter

IDS = np.arange(200)


def scattered(name):
    scenes = [generate(name, seed) for seed in range(20)]
    worlds = Worlds.of(scenes * 10)
    motion = np.hstack([worlds.start, np.tile([1, 0, 0, 0, 1, 0, 0, 0, 0, 0], (len(IDS), 1))])
    moved = scatter(worlds, episode_keys(0, "test", IDS, 0), 0.19, motion[None])[0]
    return worlds, moved[:, :3], moved[:, 7:10]


@pytest.mark.parametrize("kind", KINDS)
def test_views_are_clear_in_bounds_and_mostly_on_a_collision_course(kind):
    worlds, pos, vel = scattered(f"{kind}-medium")
    assert swept_distance(worlds, IDS, pos[:, None]).min() > 0.19
    assert ((pos > worlds.bounds[:, 0]) & (pos < worlds.bounds[:, 1])).all()
    assert (pos == worlds.start).all(1).mean() < 0.05
    assert (swept_distance(worlds, IDS, np.stack([pos, pos + 3.5 * vel], 1)) < 0.19).mean() > 0.55


def test_views_stay_inside_bent_corridors():
    worlds, pos, _ = scattered("corridor-hard")
    assert (swept_distance(worlds, IDS, np.stack([pos, pos + np.array([0, 0, 9])], 1)) < 0).all()
