import numpy as np
import pytest

from icarus_mj import load_map
from icarus_mj.rendering.wardrobe import Wardrobe
from icarus_mj.scene.worlds import Worlds
from randomization.looks import LooksConfig
from randomization.streams import episode_keys


@pytest.mark.parametrize(("count", "different"), [(0, 32), (1, 1), (3, 3)])
def test_the_count_limits_how_many_looks_there_are(write_map, count, different):
    ids, scene = np.arange(32), load_map(write_map('<geom type="plane" size="9 9 1"/>'))
    wardrobe = Wardrobe(Worlds.of([scene] * 32), LooksConfig(count=count), "train", photo=True)
    wardrobe.dress(ids, episode_keys(0, "train", ids, 0))
    assert len({wardrobe.looks[n].tobytes() + wardrobe.lighting[n].tobytes() for n in ids}) == different
