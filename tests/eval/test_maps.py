import numpy as np
import pytest

from eval import frozen
from eval.checksums import checksums
from eval.maps import checksum, default_maps, denser_name, find_maps, trial
from eval.request import Request
from icarus_mj import load_map, save_map
from icarus_mj.errors import InputError


def one(name):
    (scene,) = find_maps([name])[name]
    return scene


def test_the_suite_is_frozen():
    assert checksums() == frozen.CHECKSUMS, "undo the change, or raise VERSION and run python -m eval.frozen"


def test_a_checksum_notices_two_millimetres():
    scene = one("forest-easy/3")
    before = checksum(scene)
    scene.geoms["half"][-1, 0] += 0.002
    assert checksum(scene) != before == checksum(one("forest-easy/3"))


@pytest.mark.parametrize(("task", "groups"), [("navigate", 12), ("race", 3)])
def test_the_default_suites_have_two_thousand_episodes_and_a_group_a_thousand(task, groups):
    found = find_maps(default_maps(task))
    assert len(found) == groups and sum(map(len, found.values())) * Request.seeds * len(Request.winds) >= 2000
    name, scenes = next(iter(found.items()))
    (whole,) = find_maps([name.partition("/")[0]]).values()
    assert 5 * len(whole) == 1000 and [checksum(s) for s in scenes] == [checksum(s) for s in whole[: len(scenes)]]


def test_names_give_moving_and_denser_maps():
    usual, moving = one("spheres-easy/7"), one("spheres-easy/moving/7")
    assert (usual.geoms["keys"] > 0).sum() == 0 and (moving.geoms["keys"] > 0).sum() == 6
    assert denser_name(usual, 1.5) == "spheres-easy/x1.5/7" and denser_name(moving, 1.5) is None
    balls = [(scene.geoms["kind"] == 2).sum() for scene in (usual, one("spheres-easy/x1.5/7"))]
    assert balls[1] - balls[0] == pytest.approx(50, abs=10)
    for name in ("track-easy/moving", "forest-easy/x0", "forest-easy/5-3", "forest-easy/", ""):
        with pytest.raises(InputError):
            find_maps([name])


def test_a_trial_follows_the_layout_and_not_the_name(tmp_path):
    save_map(one("corridor-easy/0"), tmp_path / "a.xml")
    (tmp_path / "b.xml").write_bytes((tmp_path / "a.xml").read_bytes())
    a, b = (trial(load_map(tmp_path / name), 1, 5.0, 0).key for name in ("a.xml", "b.xml"))
    others = [trial(one(f"corridor-easy/{n}"), seed, 5.0, 0).key for n, seed in ((0, 0), (1, 1))]
    assert a == b and len(np.unique([a, *others])) == 3
