import dataclasses

import numpy as np
import pytest
import torch

from icarus_mj import InputError, load_map, render
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Trial
from icarus_mj.flights import fly
from icarus_mj.flyable import require_flyable
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.agile_flight import MOVING, RULES, STATIC
from icarus_mj.scene.files import load_maps
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tasks.endings import Outcome
from icarus_mj.tasks.observations import GOAL_H

TRACK = "csvtrajs/sway.csv"
FILES = {
    STATIC: "box, 1, 2, 3, 1, 0, 0, 0, 0.5, 0.5, 0.5\n"
    "box, 1000.0, 1000.0, 1000.0, 1, 0, 0, 0, 1, 1, 1\n"
    "box, -2, 0, 5, 1, 0, 0, 0, 4, 4, 4\n",
    MOVING: "N: 1\nObject1:\n  csvtraj: sway\n  scale: [1, 1, 1]\nObject2:\n  csvtraj: unused\n",
    TRACK: "# header\n0,-2,6,2,1,0,0,0\n5,-2,6.5,2,1,0,0,0\n9,-2,7,2,1,0,0,0\n",
    RULES: "target: 2\ntimeout: 4\nbounding_box: [-5, 25, -15, 15, 0, 15]\n",
}


@pytest.fixture
def write_folder(tmp_path):
    def write(name="easy/environment_0", changes=None, encoding="utf-8", newline="\n"):
        for file, text in (FILES | (changes or {})).items():
            if text is not None:
                path = tmp_path / file if file == RULES else tmp_path / name / file
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding, newline=newline)
        return tmp_path / name

    return write


def test_obstacles_and_rules_are_read(write_folder):
    scene = load_map(write_folder())
    balls = scene.geoms[scene.geoms["solid"]]
    assert balls["pos"].tolist() == [[1, 2, 3], [-2, 0, 5], [-2, 6, 2]]
    assert balls["half"][:, 0].tolist() == [0.25, 2, 0.5]
    assert (scene.goal[0], scene.time_limit, scene.bounds.tolist()) == (2, 4, [[-5, -10, 0], [25, 10, 10]])
    times = [0, 0.02, 0.03, 0.04, 0.06, 0.08]  # a row every 0.02 s, there and back
    depth = render(scene, [[-2, 0, 2]] * 6, [[1, 0, 0, 1]] * 6, 9, 9, time_s=times).depth[:, 4, 4]
    np.testing.assert_allclose(depth, [5.5, 6, 6.25, 6.5, 6, 5.5], atol=1e-3)


def test_without_a_file_of_rules_dodgedrones_hold(write_folder):
    scene = load_map(write_folder(changes={RULES: None}))
    assert (scene.goal[0], scene.time_limit, scene.bounds[1, 0]) == (60, 30, 65)


def test_starts_fill_their_window_and_stay_clear(write_folder):
    scene = load_map(write_folder())
    np.testing.assert_equal([scene.starts.min(0), scene.starts.max(0)], [[-2, -9, 1], [-2, 9, 9]])
    worlds = Worlds.of([scene])
    for worlds.time_s[0] in (0, 0.02, 0.04):
        assert swept_distance(worlds, np.zeros(len(scene.starts), np.int64), scene.starts[:, None]).min() > 0.59


def test_each_episode_has_its_own_start_and_finishes_anywhere_on_the_plane(write_folder):
    scene = load_map(write_folder(changes={STATIC: "", MOVING: "N: 0"}))
    trials, seen = [Trial(scene, np.uint64(key), 0.0) for key in range(6)], []

    def askew(obs):
        seen.append(obs["state"])
        return torch.tensor([[2.0, 0.4, 0, 0]]).expand(len(obs["state"]), 4)

    flights = list(fly(askew, EnvConfig(quality="fast"), trials, "test", record=["pose"]))
    first, last = np.array([flight.track["pose"][[0, -1], 1:4] for flight in flights]).swapaxes(0, 1)
    assert {flight.outcome for flight in flights} == {Outcome.success} and len(np.unique(first, axis=0)) == 6
    assert (
        (last[:, 0] >= 2).all() and (last[:, 0] < 2.15).all() and (last[:, 1] - first[:, 1] > scene.goal_radius).all()
    )
    np.testing.assert_allclose(seen[0][:, GOAL_H], [[1, 0, 0]] * 6, atol=0.1)


def test_files_as_people_save_them_give_the_same_map(write_folder):
    clean = load_map(write_folder())
    spaced = {name: "\n" + text.replace(",", " ,  ").replace("\n", " \n\n") for name, text in FILES.items()}
    spaced[STATIC] += ",,,,,,,,,,\n"
    spaced[TRACK] = FILES[TRACK].replace(",", ";").replace("\n", ";\n")
    saved = load_map(write_folder("mön plan", spaced, "utf-8-sig", "\r\n"))
    for name in ("geoms", "keys", "starts", "goal", "bounds", "time_limit"):
        np.testing.assert_array_equal(getattr(clean, name), getattr(saved, name))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (STATIC, "-2, 0", "-2, nan", ", line 3: 'nan' is not a number"),
        (STATIC, "box, 1, 2, 3,", "box, 1, 2,", ", line 1: it has 10 columns"),
        (STATIC, "4, 4, 4", "4, 4, 1", ", line 3: obstacles are spheres"),
        (TRACK, "6.5", "#REF!", ", line 3: '#REF!' is not a number"),
        (TRACK, FILES[TRACK], "# header\n", ": it has no row"),
        (TRACK, "# header\n", "", ", line 1: it must be a header"),
        (TRACK, "# header", "t,qw,qx,qy,qz,x,y,z", ", line 1: the columns must be in the order"),
        (MOVING, "N: 1", "N: 1.5", ", line 1: N must be a whole number"),
        (MOVING, "N: 1", "N: 2", ", line 6: no such file as .*unused.csv"),
        (MOVING, "Object1", "Object3", ", line 1: Object1 is missing"),
        (MOVING, "[1, 1, 1]", "[1, 1]", ", line 4: it needs 3 numbers"),
        (MOVING, "  scale", "\tscale", ", line 4: "),
        (RULES, "target: 2", "target: 30", ", line 1: bounding_box must hold"),
        (RULES, "timeout: 4", "timeout: 0", ", line 2: timeout must be"),
    ],
)
def test_broken_files_get_one_line_with_the_file_and_the_line(write_folder, file, old, new, message):
    with pytest.raises(InputError, match=file + message) as error:
        load_map(write_folder(changes={file: FILES[file].replace(old, new)}))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("file", [STATIC, MOVING])
def test_a_missing_file_is_named(write_folder, file):
    with pytest.raises(InputError, match=f"{file}: [Nn]o such file"):
        load_maps(write_folder(changes={file: None}))


def test_an_empty_list_is_no_map(tmp_path):
    (tmp_path / STATIC).touch()
    with pytest.raises(InputError, match="lists no obstacle"):
        load_map(tmp_path)


def test_a_folder_gives_its_maps_of_both_kinds(write_folder, write_map, tmp_path):
    wanted = [write_map(name="a.XML"), write_folder(), write_folder("hard/environment_0")]
    write_map(name="._a.xml"), write_map(name="parts/wall.xml"), write_folder(".trash/environment_0")
    assert [scene.name for scene in load_maps(tmp_path)] == [str(path) for path in wanted]
    assert len(load_maps(wanted[0])) == len(load_maps(wanted[1])) == 1
    with pytest.raises(InputError, match=r"csvtrajs: the folder holds no \.xml"):
        load_maps(wanted[1] / "csvtrajs")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"starts": np.array([[-2.0, -8, 5], [-2, 2.1, 5]])}, "0.10 m from a geom"),
        ({"starts": np.array([[-2.0, -8, 11]])}, "outside the bounds"),
        ({"goal_normal": np.array([-1.0, 0, 0])}, "past the finish"),
    ],
)
def test_the_suite_checks_every_start(write_folder, change, message):
    scene = load_map(write_folder())
    require_flyable(scene, 0.39)
    with pytest.raises(InputError, match=message):
        require_flyable(dataclasses.replace(scene, **change), 0.19)


def test_upper_case_extensions_give_the_same_map(write_folder, tmp_path):
    expected = load_map(write_folder())
    for file in [file for file in tmp_path.rglob("*.*") if file.is_file()]:
        file.rename(file.with_suffix(file.suffix.upper()))
    (scene,) = load_maps(tmp_path / "easy")
    assert (scene.geoms == expected.geoms).all() and scene.time_limit == 4


@pytest.mark.parametrize("limit, file", [(2, STATIC), (3, MOVING)])
def test_too_many_obstacles_are_refused(write_folder, monkeypatch, limit, file):
    monkeypatch.setattr("icarus_mj.scene.agile_flight.MAX_GEOMS", limit)
    with pytest.raises(InputError, match=f"{file}.*the limit is {limit}"):
        load_map(write_folder(changes={MOVING: "N: 2"}))
