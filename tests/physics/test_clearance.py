from itertools import pairwise

import mujoco
import numpy as np
import pytest

from icarus_mj import load_map
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.worlds import Worlds

PROBE = '<body mocap="true"><geom name="probe" size="0.01" contype="0" conaffinity="0"/></body>'


def distances(scene, paths):
    return swept_distance(Worlds.of([scene]), np.zeros(len(paths), np.int64), np.array(paths, float))


def mujocos(model, data, point):
    data.mocap_pos[0] = point
    mujoco.mj_kinematics(model, data)
    probe = model.geom("probe").id
    return 0.01 + min(mujoco.mj_geomDistance(model, data, g, probe, 20.0, None) for g in range(probe))


@pytest.mark.parametrize("seed", range(3))
def test_points_equal_mujocos_distances(clutter, seed):
    scene, model, data = clutter(seed, PROBE)
    points = np.random.default_rng(seed).uniform(-4, 4, (400, 3))
    ours, theirs = distances(scene, points[:, None]), np.array([mujocos(model, data, p) for p in points])
    outside = theirs > 0
    assert 0.5 < outside.mean() < 1 and ((ours > 0) == outside).all()
    np.testing.assert_allclose(ours[outside], theirs[outside], atol=2e-4)


def test_paths_equal_the_least_of_mujocos_distances_along_them(clutter):
    scene, model, data = clutter(7, PROBE)
    rng = np.random.default_rng(0)
    paths = rng.uniform(-2.5, 3, (40, 1, 3)) + rng.normal(0, 0.25, (40, 3, 3)).cumsum(1)
    for path, ours in zip(paths, distances(scene, paths), strict=True):
        dense = np.concatenate([np.linspace(a, b, 150) for a, b in pairwise(path)])
        assert max(ours, 0) == pytest.approx(max(min(mujocos(model, data, p) for p in dense), 0), abs=2e-3)


def test_a_wire_between_samples_is_met_and_ghosts_are_not(write_map):
    wire = '<geom type="cylinder" size="0.002 2" pos="1.13 0.1 1.5"/>'
    ghost = '<geom size="1" pos="1 0 1.5" contype="0" conaffinity="0"/>'
    scene = load_map(write_map(wire + ghost))
    assert distances(scene, [[[-3, 0, 1.5], [4, 0, 1.5]]])[0] == pytest.approx(0.098, abs=1e-4)


def test_an_empty_world_is_infinitely_clear(write_map):
    assert distances(load_map(write_map()), [[[0, 0, 0], [1, 0, 0]]])[0] == np.inf
