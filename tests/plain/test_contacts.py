import mujoco
import numpy as np
import pytest
import torch
import trimesh

from icarus_mj import Env, load_map
from icarus_mj.config import load_config
from icarus_mj.env_config import EnvConfig
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.plain.contacts import Arena, Contacts, Movers
from icarus_mj.scene.mjcf_custom import move_bodies
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks.endings import Outcome
from icarus_mj.vehicle.load import load_airframe

AIRFRAME = load_airframe("kingfisher")
SWINGS = '<custom><numeric name="path:m" data="0 0 0 0 4 0 1 4 0"/><numeric name="timing:m" data="{} .3"/></custom>'


def clearance(arena, point, time_s=0.0):
    return arena.clearance(np.array([point], float), np.array([time_s]))


def test_distances_equal_the_built_in_ones_near_and_far(clutter):
    worlds, ids = Worlds.of([clutter(0)[0]]), np.zeros(300, np.int64)
    points = np.random.default_rng(0).uniform([-9, -4, -3], [9, 4, 5], (300, 1, 3))
    ours, theirs = swept_distance(worlds, ids, points), Contacts(AIRFRAME)(worlds, ids, points)
    assert (ours < AIRFRAME.radius).sum() > 10 and (ours > 3).sum() > 10
    np.testing.assert_allclose(theirs.clip(0), ours.clip(0), atol=2e-4)


def test_what_is_not_solid_is_not_there(write_map):
    arena = Arena(load_map(write_map('<geom size="1" contype="0" conaffinity="0"/>')), AIRFRAME)
    assert clearance(arena, [0, 0, 0]) == np.inf


@pytest.mark.parametrize("moves", [False, True])
def test_a_concave_mesh_is_not_its_hull(write_map, tmp_path, moves):
    ring = trimesh.creation.torus(1.0, 0.2, 12, 6)
    ring.export(tmp_path / "ring.stl")
    geom, head = '<geom type="mesh" mesh="ring" pos="3 0 0" euler="0 90 0"/>', '<asset><mesh file="ring.stl"/></asset>'
    body = f'<body name="m" mocap="true" pos="0 0 1">{geom}</body>' if moves else geom
    arena = Arena(load_map(write_map(body, head + moves * SWINGS.format(1))), AIRFRAME)
    centre = np.array([3, 2, 1] if moves else [3, 0, 0])
    ring.apply_transform(trimesh.transformations.euler_matrix(0, np.pi / 2, 0)).apply_translation(centre)
    points = centre + np.vstack([np.zeros(3), np.random.default_rng(0).uniform(-1.3, 1.3, (60, 3))])
    expected = trimesh.proximity.closest_point(ring, points)[1] - AIRFRAME.radius
    assert expected[0] > 0.5 and expected.min() < 0
    np.testing.assert_allclose([clearance(arena, point, 0.2) for point in points], expected, atol=1e-4)


def test_movers_are_where_move_bodies_puts_them(write_map):
    path = write_map('<body name="m" mocap="true" pos="1 2 3"><geom size=".1"/></body>', SWINGS.format(0.7))
    model, times_s = mujoco.MjModel.from_xml_path(str(path)), np.linspace(0, 7, 31)
    data = mujoco.MjData(model)
    for time_s, places in zip(times_s, Movers(model).at(times_s), strict=True):
        move_bodies(model, data, time_s)
        np.testing.assert_allclose(places, data.mocap_pos, atol=1e-9)


def test_a_mover_that_passes_between_control_steps_is_a_touch(write_map):
    body = '<body name="m" mocap="true" pos="0 -2.5 1.5"><geom size=".1"/></body>'
    worlds, contacts = Worlds.of([load_map(write_map(body, SWINGS.format(0.12)))]), Contacts(AIRFRAME)
    worlds.time_s[:], hover = 0.28, np.tile([0, 0, 1.5], (1, 6, 1))  # it comes by at 0.255 s, at 33 m/s
    assert contacts(worlds, np.array([0]), hover[:, :2], 0.05) > 0.5
    assert contacts(worlds, np.array([0]), hover, 0.05) < AIRFRAME.radius


def test_an_episode_ends_at_mujocos_first_contact(write_map):
    world = {"mix": {str(write_map('<geom type="box" size=".01 9 9" pos="2 0 0"/>')): 1.0}}
    endings = []
    for renderer in ("builtin", "mujoco"):
        env = Env(load_config(EnvConfig, {"renderer": renderer, "images": False, "num_envs": 1, "world": world}))
        env.reset()
        while not len((ended := env.step(torch.tensor([[2.0, 0, 0, 0]])).ended).ids):
            pass
        endings.append([ended.outcome[0], ended.time_s[0], ended.min_clearance_m[0]])
    assert isinstance(env._distance, Contacts) and endings[1][0] == Outcome.collision
    np.testing.assert_allclose(*endings, atol=2e-4)
