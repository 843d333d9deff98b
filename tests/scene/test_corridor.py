from itertools import pairwise

import mujoco
import numpy as np
import pytest

from icarus_mj import corridor, save_map
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.corridor import LEVELS
from icarus_mj.scene.geoms import BOX, CYLINDER, SPHERE
from icarus_mj.scene.worlds import Worlds


@pytest.mark.parametrize("difficulty", LEVELS)
def test_every_corridor_has_a_clear_route_and_harder_ones_no_straight_line(difficulty):
    scenes, level = [corridor(key, difficulty) for key in range(1000)], LEVELS[difficulty]
    worlds, ids = Worlds.of(scenes), np.arange(len(scenes))
    routes = np.array([scene.route for scene in scenes])
    assert (routes[:, 0] == worlds.start).all() and (routes[:, -1] == worlds.goal).all()
    assert swept_distance(worlds, ids, routes).min() >= level.route_clearance_m - 1e-3
    assert (swept_distance(worlds, ids, routes[:, [0, -1]]) <= 0).all() == (difficulty != "easy")
    assert len({scene.geoms["pos"].tobytes() for scene in scenes}) == len(scenes)


def test_all_kinds_of_obstacle_occur_and_doorways_are_as_wide_as_they_say():
    scenes = [corridor(key) for key in range(50)]
    obstacles = np.concatenate([scene.geoms[8:] for scene in scenes])
    upright = obstacles["rot"][:, 2, 2] > 0.5
    kinds = [(CYLINDER, upright), (CYLINDER, ~upright), (BOX, upright), (SPHERE, upright)]
    assert min(((obstacles["kind"] == kind) & which).mean() for kind, which in kinds) > 0.08
    for scene in scenes:
        right, left = scene.geoms[6:8]
        gap = (left["pos"][1] - left["half"][0]) - (right["pos"][1] + right["half"][0])
        assert gap == pytest.approx(2 * scene.doorways[0, 6], abs=1e-5) and gap <= 1.2


def test_the_route_touches_nothing_in_plain_mujoco(tmp_path):
    scene = corridor(3, "hard")
    save_map(scene, tmp_path / "map.xml")
    assert [path.name for path in tmp_path.iterdir()] == ["map.xml"]
    spec = mujoco.MjSpec.from_file(str(tmp_path / "map.xml"))
    ball = spec.worldbody.add_body()
    ball.add_freejoint()
    ball.add_geom(size=[0.32, 0, 0])
    model = spec.compile()
    data = mujoco.MjData(model)

    def contacts(path):
        total = 0
        for point in np.concatenate([np.linspace(a, b, 4000 // len(path)) for a, b in pairwise(path)]):
            data.qpos[:3] = point
            mujoco.mj_forward(model, data)
            total += data.ncon
        return total

    assert contacts(scene.route) == 0 and contacts(scene.route[[0, -1]]) > 0
