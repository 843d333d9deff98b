import numpy as np
import pytest

from icarus_mj import InputError, generate, load_map, render, save_map
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.geoms import BARE
from randomization.looks import LooksConfig


def assert_same_world(a, b):
    for name in ("pos", "rot", "half", "kind", "solid", "visible"):
        np.testing.assert_allclose(a.geoms[name], b.geoms[name], atol=1e-4)
    for name in ("start", "start_yaw", "goal", "goal_radius", "time_limit"):
        np.testing.assert_allclose(getattr(a, name), getattr(b, name), atol=1e-4)


def test_every_primitive_survives_writing_and_reading(clutter, tmp_path):
    scene = clutter(0, '<geom type="plane" size="0 0 1" group="3"/><geom size="1" contype="0" conaffinity="0"/>')[0]
    save_map(scene, tmp_path / "copy.xml")
    assert_same_world(scene, load_map(tmp_path / "copy.xml"))


def test_looks_survive_writing_and_reading(tmp_path, write_map):
    head = """<asset><texture name="t" builtin="gradient" width="16" rgb1="1 0 0" rgb2="0 0 1"/>
        <material name="m" texture="t" emission=".3"/></asset>"""
    own = load_map(write_map('<light pos="0 0 3" dir="1 0 -.5"/><geom size="1" pos="2 0 1" material="m"/>', head))
    for scene in (dressed(generate("corridor-medium", 0), LooksConfig(), "test", np.uint64(1)), own):
        save_map(scene, tmp_path / "copy.xml")
        views = [render(s, [scene.start], [[1, 0, 0, 0]]).rgb for s in (scene, load_map(tmp_path / "copy.xml"))]
        assert (np.abs(views[0].astype(int) - views[1]) <= 1).mean() > 0.99


def test_sites_bodies_and_materials_are_read(write_map):
    head = '<custom><numeric name="time_limit" data="7"/></custom><asset><material name="m" rgba="0 1 0 1"/></asset>'
    body = """<geom size="1" pos="0 9 0"/><geom size="1" pos="0 9 0" material="m"/>
        <geom size="1" pos="0 9 0" rgba="1 0 0 1"/>
        <body pos="1 2 3" euler="0 0 90"><geom type="capsule" fromto="1 0 0 3 0 0" size=".1"/></body>"""
    scene = load_map(write_map(body, head, start='pos="0 0 1" euler="0 0 90"', goal='pos="0 5 1" size=".3"'))
    assert (scene.time_limit, scene.goal_radius, scene.start_yaw) == pytest.approx((7, 0.3, np.pi / 2))
    assert scene.geoms["material"].tolist() == [BARE, 0, 1, BARE]
    assert [material.color for material in scene.materials] == [(0, 1, 0), (1, 0, 0)]
    np.testing.assert_allclose(scene.geoms[3]["pos"], [1, 4, 3], atol=1e-6)
    np.testing.assert_allclose(scene.geoms[3]["half"], [0.1, 0.1, 1.1], atol=1e-6)


def test_a_map_as_windows_saves_it_is_the_same(write_map, tmp_path):
    clean = write_map('\n<geom size="1" pos="3 2 0"/>\n')
    saved = tmp_path / "mön plan.XML"
    saved.write_text(clean.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert_same_world(load_map(clean), load_map(saved))


MESH = '<asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset>'


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"start": None}, 'no site named "start"'),
        ({"body": '\n\n<geom siz="1"/>'}, "line 3"),
        ({"body": '<geom size="1" pos="1e6 0 0"/>'}, "within 10000 m"),
        ({"body": "<light/>" * 65}, "65 lights; the limit is 64"),
        ({"head": '<custom><numeric name="time_limit" data="-1"/></custom>'}, "time_limit must be a positive"),
    ],
)
def test_bad_maps_get_one_line_with_the_file_and_the_cause(write_map, parts, message):
    with pytest.raises(InputError, match=f"map.xml: .*{message}") as error:
        load_map(write_map(**parts))
    assert "\n" not in str(error.value)
