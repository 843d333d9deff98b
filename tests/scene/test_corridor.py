import numpy as np
import pytest

from icarus_mj import generate
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.geoms import BOX, CYLINDER, SPHERE
from icarus_mj.scene.worlds import Worlds
from randomization.roles import VARIANTS, look


def wearing(geoms, role):
    return geoms[geoms["look"] // VARIANTS == look(role) // VARIANTS]


def test_medium_corridors_are_half_straight_a_third_plain_and_hold_every_kind_of_obstacle():
    scenes = [generate("corridor-medium", seed) for seed in range(600)]
    plain = [scene for scene in scenes if scene.lamps is None]
    assert np.mean([scene.start_yaw == 0 for scene in scenes]) == pytest.approx(0.5, abs=0.06)
    assert len(plain) / len(scenes) == pytest.approx(1 / 3, abs=0.06)
    assert all(len(scene.geoms) == 6 + 2 + 22 and scene.geoms["solid"].all() for scene in plain)
    assert all(len(scene.lamps) == len(wearing(scene.geoms, "lamp")) > 3 for scene in scenes if scene not in plain)
    geoms = np.concatenate([scene.geoms for scene in scenes])
    for role, kind in (("pillar", CYLINDER), ("pipe", CYLINDER), ("crate", BOX), ("ball", SPHERE)):
        assert (wearing(geoms, role)["kind"] == kind).sum() > 2 * len(scenes)
    assert (geoms["half"][~geoms["solid"]].min(1) < 0.025).all() and not geoms["visible"].all()


def test_doorways_are_as_wide_as_they_say():
    scenes = [generate("corridor-hard", seed, obstacles=0) for seed in range(100)]
    doorways = np.array([scene.doorways[0] for scene in scenes])
    room = swept_distance(Worlds.of(scenes), np.arange(100), doorways[:, None, :3])
    assert room == pytest.approx(doorways[:, 6], abs=1e-3) and 0.9 <= 2 * room.min() < 0.91


def test_no_way_leads_out_through_a_bend_a_junction_or_a_window():
    scenes = [
        generate("corridor-hard", seed, obstacles=0, doorways=0, blocked=False, junctions=0.3, windows=0.3)
        for seed in range(50)
    ]
    rng, ids = np.random.default_rng(0), np.repeat(np.arange(50), 400)
    inside = np.array([scenes[i].route[rng.integers(190)] for i in ids])
    far = inside + rng.normal(size=inside.shape) * [300, 300, 60]
    far[np.linalg.norm(far - inside, axis=1) < 60, 2] = 60
    assert (swept_distance(Worlds.of(scenes), ids, np.stack([inside, far], 1)) <= 0.002).all()
