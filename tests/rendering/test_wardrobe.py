import numpy as np
import pytest

from icarus_mj import Env, EnvConfig, load_config, load_map
from icarus_mj.rendering.wardrobe import Wardrobe, _limited, dressed
from icarus_mj.scene.worlds import Worlds
from randomization.config import LooksConfig
from randomization.streams import episode_keys


@pytest.mark.parametrize(("count", "different"), [(0, 32), (1, 1), (3, 3)])
def test_the_count_limits_how_many_looks_there_are(write_map, count, different):
    ids, scene = np.arange(32), load_map(write_map('<geom type="plane" size="9 9 1"/>'))
    wardrobe = Wardrobe(Worlds.of([scene] * 32), LooksConfig(count=count), "train", photo=True)
    wardrobe.dress(ids, episode_keys(0, "train", ids, 0))
    assert len({wardrobe.looks[n].tobytes() + wardrobe.lighting[n].tobytes() for n in ids}) == different


def test_a_fixed_look_follows_the_seed_and_the_split(write_map):
    path, looks = write_map('<geom type="plane" size="9 9 1"/>'), LooksConfig(count=1)

    def lamp_color(seed, split):
        return dressed(load_map(path), looks, split, np.uint64(5), seed).lighting.lights["color"].tobytes()

    settings = {"num_envs": 1, "seed": 1, "looks": {"count": 1}, "world": {"mix": {str(path): 1}}}
    env = Env(load_config(EnvConfig, settings))
    env.reset()
    worn = env.renderer._wardrobe
    assert worn.lights[0, : worn.lighting[0]["count"]]["color"].tobytes() == lamp_color(1, "train")
    assert lamp_color(1, "train") != lamp_color(0, "train")
    one = np.zeros(1, np.uint64)
    assert _limited(one, looks, "train", 1) != _limited(one, looks, "validation", 1)  # the banks differ in any case
