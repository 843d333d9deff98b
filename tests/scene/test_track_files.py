import numpy as np
import pytest

from icarus_mj import InputError, load_map
from icarus_mj.flyable import require_flyable
from icarus_mj.paths import ROOT
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.files import load_maps
from icarus_mj.scene.worlds import Worlds

DATA = ROOT.parent / "shared/data"
FILES = {
    "agile.yaml": """start_pos: [0, 0, 2]
goal_pos: [5, 0.1, 2]
gates:
  Gate2: {position: [9, 4, 2], rotation: [0, 0, 0, 1]}
  Gate1: {position: [5, 0, 2], rotation: [0.7071068, 0, 0, 0.7071068]}
  Gate3: {position: [5, 8, 2], rotation: [0.7071068, 0, 0, -0.7071068]}
  N: 3
""",
    "togt.yml": """# café
initState: {pos: [0, 0, 2], rot: [0, 0, 0, 1]}
endState: {pos: [0, 0, 2]}
orders: [A, B, C]
A: {type: RectanglePrisma, position: [5, 0, 2], rpy: [0, -90, 0], width: 3, height: 2, marginW: 1, marginH: 0.6}
B: {type: SingleBall, position: [10, 0, 3], radius: 0.5, margin: 0.2}
C: {type: RectanglePrisma, position: [5, 0, 2], rpy: [0, -90, 0], width: 3, height: 2, marginW: 1, marginH: 0.6}
""",
    "lsy.toml": """[env.track]
gate_order = [1, 2, -1]
[[env.track.gates]]
pos = [1, 0, 1]
rpy = [0, 0, 0]
[[env.track.gates]]
pos = [2, 1, 0.7]
rpy = [0, 0, 1.5707963267949]
[[env.track.obstacles]]
pos = [0, 1, 1.5]
[[env.track.drones]]
pos = [-1, 0, 0.01]
[env.track.safety_limits]
pos_limit_low = [-3, -3, 0]
pos_limit_high = [3, 3, 2]
""",
}


@pytest.fixture
def write(tmp_path):
    def write(name, old="", new=""):
        assert old in FILES[name]
        (tmp_path / name).write_text(FILES[name].replace(old, new), "utf-8")
        return tmp_path / name

    return write


def room(scene, *points):
    return swept_distance(Worlds.of([scene]), np.zeros(len(points), np.int64), np.array(points, float)[:, None])


def test_an_agile_flight_lap_is_flown_in_the_order_of_its_numbers(write):
    scene = load_map(write("agile.yaml"))
    np.testing.assert_allclose(scene.gates["axes"][:, 0], [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [1, 0, 0]], atol=1e-6)
    assert len(scene.geoms) == 1 + 3 * 4
    assert room(scene, [9, 4, 2], [9.95, 4, 2], [0, 0, 0.5]) == pytest.approx([0.75, -0.05, 0.5], abs=1e-3)
    assert len(load_map(write("agile.yaml", "5, 0.1, 2", "0, 8, 2")).gates) == 3
    mirrored = FILES["agile.yaml"].replace("0, 0.7", "0, +0.7").replace("0, -0.7", "0, 0.7").replace("+", "-")
    other = load_map(write("agile.yaml", FILES["agile.yaml"], mirrored.replace("[0, 0, 0, 1]", "[1, 0, 0, 0]")))
    np.testing.assert_allclose(other.gates["axes"], scene.gates["axes"], atol=1e-6)


def test_togt_gates_lose_their_margins_and_face_the_way_they_are_flown(write):
    scene = load_map(write("togt.yml"))
    np.testing.assert_allclose(scene.gates["axes"][[0, 2]], [np.eye(3), np.diag([-1, -1, 1])], atol=1e-9)
    np.testing.assert_allclose(scene.gates["half"], [[1, 0.7], [0.4, 0.4], [1, 0.7]])
    assert scene.gates["round"].tolist() == [False, True, False] and len(scene.geoms) == 1 + 4
    assert room(scene, [5, 0.9, 2], [5, 0, 2.6]) == pytest.approx(0.1, abs=1e-3)
    assert abs(scene.start_yaw) == pytest.approx(np.pi)


def test_an_lsy_level_has_its_order_poles_and_limits(write):
    scene = load_map(write("lsy.toml"))
    require_flyable(scene, 0.07)
    np.testing.assert_allclose(scene.gates["axes"][:, 0], [[1, 0, 0], [0, 1, 0], [-1, 0, 0]], atol=1e-9)
    assert scene.start.tolist() == [-1, 0, 0.3] and scene.bounds.tolist() == [[-3, -3, 0], [3, 3, 2]]
    beside = [1, 0, 1], [1, 0.46, 1], [0.115, 1, 1], [0, 1, 1.6], [1.125, 0, 0.4]
    assert room(scene, *beside) == pytest.approx([0.2, 0.1, 0.1, 0.1, 0.1], abs=1e-3)
    with pytest.raises(InputError, match="gate_0 is blocked or too small"):
        require_flyable(scene, 0.25)


def test_a_folder_gives_its_tracks_however_they_were_saved(tmp_path, write):
    folder = tmp_path / "mes pistes à moi"
    folder.mkdir()
    (folder / "quad.yaml").write_text("mass: 1\n")
    for name, text in FILES.items():
        (folder / name.upper()).write_text(text, "utf-8-sig", newline="\r\n")
    for scene, name in zip(load_maps(folder), sorted(FILES), strict=True):
        assert (scene.gates == load_map(write(name)).gates).all()
    for name, text in FILES.items():
        (wide := folder / f"wide {name}").write_text(text, "utf-16")
        with pytest.raises(InputError, match=r"wide .*not UTF-8"):
            load_maps(folder)
        wide.unlink()


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("agile.yaml", "N: 3", "N: 4", "Gate4 is missing"),
        ("agile.yaml", "N: 3", "N: 0", "at least 1"),
        ("agile.yaml", "[9, 4, 2]", "[9, 4]", "line 4: it needs 3 numbers"),
        ("agile.yaml", "[9, 4, 2]", "[9, 4, .nan]", "line 4: '.nan' is not a number"),
        ("agile.yaml", "[0, 0, 0, 1]", "[0, 0, 0, 0]", "must not be zero"),
        ("agile.yaml", "gates:", "doors:", "not a track"),
        ("togt.yml", "[A, B, C]", "[A, D]", "D is missing"),
        ("togt.yml", "[A, B, C]", "[]", "names no gate"),
        ("togt.yml", "SingleBall", "HexagonPrisma", "line 6: gates are RectanglePrisma or SingleBall"),
        ("togt.yml", "marginW: 1", "marginW: 3", "width less marginW"),
        ("togt.yml", "marginW: 1", "length: 4", "tunnels"),
        ("lsy.toml", "pos = [1, 0, 1]", "pos = [1, 0, 1", "not TOML.*line 5"),
        ("lsy.toml", "pos = [1, 0, 1]", "pos = 1", r"gates\[0\].pos must be a list"),
        ("lsy.toml", "-1]", "3]", "from 1 to 2"),
        ("lsy.toml", "gate_order", "randomize = true\ngate_order", "randomize"),
        ("lsy.toml", "env.track", "tool", r"\[\[env.track.gates\]\]"),
    ],
)
def test_bad_files_get_one_line(write, name, old, new, message):
    with pytest.raises(InputError, match=f"{name}.*{message}") as error:
        load_map(write(name, old, new))
    assert "\n" not in str(error.value)


@pytest.mark.skipif(not DATA.exists(), reason="the published tracks are not in ../shared/data")
def test_the_published_optimum_passes_split_s_the_way_that_its_gates_face():
    scene = load_map(DATA / "split_s/racetrack/race_uzh_19g.yaml")
    path = np.loadtxt(DATA / "split_s/aos_refined_traj.csv", delimiter=",", skiprows=1)[:, 1:4]
    assert len(scene.gates) == 19 and len(scene.geoms) == 1 + 7 * 4
    for gate in scene.gates:
        local = (path - gate["pos"]) @ gate["axes"].T
        passes = (local[:-1, 0] < 0) & (local[1:, 0] >= 0) & (np.abs(local[1:, 1:]) < gate["half"]).all(1)
        path = path[np.flatnonzero(passes)[0] :]
    for other in (*load_maps(DATA / "agile_flight/tracks"), *load_maps(DATA / "lsy")):
        require_flyable(other, 0.07)
        if "agile" in other.name:  # the same hall, measured on another day
            assert ((other.gates["axes"][:, 0] * scene.gates["axes"][:8, 0]).sum(1) > 0.9).all()
