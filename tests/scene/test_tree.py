import dataclasses

import numpy as np
import pytest

from icarus_mj import generate
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.geoms import BOX, GEOM
from icarus_mj.scene.tree import DEPTH, build_tree
from icarus_mj.scene.worlds import Worlds


def stack_needed(nodes, index=0):
    used = nodes[index]["low"][0] <= nodes[index]["high"][0]
    return used.sum() - 1 + max((stack_needed(nodes, k) for k in nodes[index]["child"][used] if k > 0), default=1)


@pytest.mark.parametrize("count", [17, 23, 150, 2000, 30_000])
def test_long_thin_parts_fit_the_stack_and_are_each_held_once(count):
    parts = np.zeros(count, GEOM)
    parts["kind"], parts["rot"], parts["half"] = BOX, np.eye(3), (0.01, 0.01, 3)
    parts["pos"][:, :2] = np.random.default_rng(0).uniform(-1, 1, (count, 2))
    nodes = build_tree(parts, np.zeros((0, 3), np.float32))
    assert stack_needed(nodes) < DEPTH / 2
    assert sorted(~nodes["child"][nodes["child"] < 0]) == list(range(count))


def test_joined_shapes_are_as_near_as_the_whole_scene():
    whole = generate("warehouse-easy")
    first, second = (dataclasses.replace(whole, geoms=half) for half in np.array_split(whole.geoms, 2))
    worlds, points = Worlds.of([whole, first]), np.random.default_rng(0).uniform(*whole.bounds, (200, 1, 3))
    worlds.put_shapes(1, first.shapes.joined(second.shapes))
    np.testing.assert_allclose(*(swept_distance(worlds, np.full(200, world), points) for world in (0, 1)), atol=1e-4)
