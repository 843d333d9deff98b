"""What holds for every kind of world."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import mujoco
import numpy as np
import pytest

from icarus_mj import generate, save_map
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.config import DIFFICULTIES
from icarus_mj.scene.generators import KINDS, generator
from icarus_mj.scene.worlds import Worlds
from randomization.roles import look

NAMES = [f"{kind}-{difficulty}" for kind in KINDS for difficulty in DIFFICULTIES]


@cache
def sample(name):
    scenes = [generate(name, seed) for seed in range(200 if name.startswith("corridor") else 40)]
    return scenes, Worlds.of(scenes)


@pytest.mark.parametrize("name", NAMES)
def test_every_world_has_a_clear_route_that_can_be_flown_in_time(name):
    (scenes, worlds), clearance = sample(name), generator(name, {}).level.route_clearance_m
    for i, scene in enumerate(scenes):
        assert (scene.route[[0, -1]] == [scene.start, scene.goal]).all()
        steps = np.stack([scene.route[:-1], scene.route[1:]], 1)
        assert swept_distance(worlds, np.full(len(steps), i), steps).min() >= clearance - 1e-3
        assert (scene.route > worlds.bounds[i, 0]).all() and (scene.route < worlds.bounds[i, 1]).all()
        assert np.linalg.norm(np.diff(scene.route[::20], axis=0), axis=1).sum() < 2.5 * scene.time_limit
    assert len({scene.geoms["pos"].tobytes() for scene in scenes}) == len(scenes)
    assert generate(name, 3).geoms.tobytes() == scenes[3].geoms.tobytes()


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith("easy")])
def test_the_straight_line_is_blocked(name):
    worlds = sample(name)[1]
    assert (swept_distance(worlds, np.arange(len(worlds)), np.stack([worlds.start, worlds.goal], 1)) <= 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_route_touches_nothing_in_plain_mujoco(tmp_path, kind):
    scene = generate(f"{kind}-hard", 3)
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
        for point in np.concatenate([np.linspace(a, b, 2000 // len(path)) for a, b in pairwise(path)]):
            data.qpos[:3] = point
            mujoco.mj_forward(model, data)
            total += data.ncon
        return total

    assert contacts(scene.route) == 0 and contacts(scene.route[[0, -1]]) > 0


@pytest.mark.parametrize("kind", KINDS)
def test_movers_cross_the_route_but_spare_the_ends_and_change_nothing_else(kind):
    scenes = [generate(f"{kind}-medium", seed, movers=6) for seed in range(10)]
    for scene, still in zip(scenes, sample(f"{kind}-medium")[0], strict=False):
        assert scene.geoms[:-6].tobytes() == still.geoms.tobytes() and (scene.geoms["keys"][-6:] == 2).all()
    worlds, ids = Worlds.of([replace(scene, geoms=scene.geoms[-6:]) for scene in scenes]), np.arange(10)
    on_route = []
    for worlds.time_s[:] in np.arange(0, 20, 0.2):
        assert min(swept_distance(worlds, ids, end[:, None]).min() for end in (worlds.start, worlds.goal)) > 1.49
        on_route.append(swept_distance(worlds, ids[:1], scenes[0].route[None])[0])
    assert min(on_route) < 0 and np.ptp(on_route) > 0.1


@pytest.mark.parametrize("name", ["forest-medium", "warehouse-medium", "spheres-medium"])
def test_the_bounds_leave_no_free_way_over_or_around(name):
    worlds = sample(name)[1]
    (low, high), ids = worlds.bounds.swapaxes(0, 1), np.arange(len(worlds))
    for y, z in ((0.0, high[:, 2]), (low[:, 1], 2.0), (high[:, 1], 2.0)):
        lines = np.stack([worlds.start, worlds.goal], 1)
        lines.T[1], lines.T[2] = y, z
        assert (swept_distance(worlds, ids, lines) < 0.19).mean() > 0.7


def test_a_forests_ground_is_uneven_and_its_start_stays_above_it():
    scenes, worlds = sample("forest-medium")
    mounds = np.concatenate([scene.geoms[scene.geoms["look"] == look("ground")][1:] for scene in scenes])
    assert 0.8 < (mounds["pos"][:, 2] + mounds["half"][:, 2]).max() <= 0.9
    assert swept_distance(worlds, np.arange(len(worlds)), worlds.start[:, None]).min() >= 0.6
