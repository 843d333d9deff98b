import mujoco
import numpy as np
import pytest

from icarus_mj import InputError, generate, load_map, save_map
from icarus_mj.config import load_config
from icarus_mj.episodes import Layouts, elsewhere
from icarus_mj.flyable import require_flyable
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.config import WorldConfig
from icarus_mj.scene.geoms import PLANE
from icarus_mj.scene.worlds import Worlds
from randomization.roles import VARIANTS, look

GRAND_PRIX = {"opening_m": 1.5, "frame_m": 0.6, "depth_m": 0.26}
CASES = {
    "easy": ("track-easy", 30, {}),
    "medium": ("track-medium", 45, {"shape": "mix"}),
    "hard": ("track-hard", 90, {"shape": ["random", "slalom"]}),
    "loop": ("track-hard", 90, {"shape": "loop", "laps": 2, "climb_m": 0.4}),
    "tightest loop": ("track-medium", 45, {"shape": "loop", "gates": 8}),
    "long and twisted": ("track-hard", 130, {"gates": 40, "turn_deg": 130, "facing": [0, 0.4]}),
    "grand prix": ("track-hard", 90, GRAND_PRIX),
}


def tracks(name, count=60, **settings):
    return [generate(name, seed, **settings) for seed in range(count)]


def legs(scene):
    return np.diff(np.vstack([scene.start, scene.gates["pos"]]), axis=0)


def angles(a, b):
    """Degrees to the left from each of a to each of b, seen from above."""
    return np.degrees(np.angle((b[:, 0] + 1j * b[:, 1]) / (a[:, 0] + 1j * a[:, 1])))


@pytest.mark.parametrize(("name", "most", "settings"), CASES.values(), ids=CASES)
def test_tracks_keep_their_limits(name, most, settings):
    turns, climb = [], settings.get("climb_m", 1 if name == "track-easy" else 2)
    for scene in tracks(name, **settings):
        steps, closed = legs(scene), (scene.gates["pos"][0] == scene.gates["pos"][-1]).all()
        lengths = np.hypot(*steps[:, :2].T) * np.r_[2 if closed else 1, np.ones(len(steps) - 1)]
        assert lengths.min() > 4 - 1e-6 and lengths.max() < 8 + 1e-6
        assert np.abs(steps[:, 2]).max() <= climb + 1e-9 and 1 <= scene.gates["pos"][:, 2].min() <= 3
        assert abs(steps[0, 1]) < 1e-9 and scene.start_yaw == 0 and scene.goal is None
        assert np.allclose(scene.gates["axes"] @ scene.gates["axes"].mT, np.eye(3))
        assert np.abs(angles(steps, scene.gates["axes"][:, 0])).max() <= 0.65 * most + 1e-6
        turns += angles(steps[:-1], steps[1:]).tolist()
    assert 0.9 * most < -min(turns) <= most + 1e-5 and 0.9 * most < max(turns) <= most + 1e-5


@pytest.mark.parametrize(("name", "most", "settings"), CASES.values(), ids=CASES)
def test_the_start_the_gates_and_the_legs_between_them_are_clear(name, most, settings):
    scenes = tracks(name, 40, **settings)
    worlds = Worlds.of(scenes)
    for i, scene in enumerate(scenes):
        centres, normals, half = scene.gates["pos"], scene.gates["axes"][:, 0], scene.gates["half"][0, 0]
        ids = np.full(len(centres), i)
        assert swept_distance(worlds, ids[:1], scene.start[None, None])[0] >= 1 - 1e-3
        through = np.stack([centres - normals, centres + normals], 1)
        assert swept_distance(worlds, ids, through) == pytest.approx(half, abs=1e-3)
        steps = legs(scene)  # but for the stretches beside a leg's own gates
        inset = (2 * half + 0.7) * steps / np.linalg.norm(steps, axis=1, keepdims=True)
        between = np.stack([centres - steps + inset, centres - inset], 1)
        assert swept_distance(worlds, ids, between).min() > 0.4
        assert (centres > worlds.bounds[i, 0] + 5).all() and (centres < worlds.bounds[i, 1] - 5).all()


@pytest.mark.parametrize("round_share", [0, 1])
def test_saved_tracks_load_alike_and_their_openings_are_mujocos(tmp_path, round_share):
    scene = generate("track-hard", 1, round_share=round_share, stands=True, venue="hall", shape="loop", **GRAND_PRIX)
    save_map(scene, tmp_path / "track.xml")
    loaded = load_map(tmp_path / "track.xml")
    for field in scene.gates.dtype.names:
        np.testing.assert_allclose(loaded.gates[field], scene.gates[field], atol=1e-9)
    assert (loaded.geoms["look"] == scene.geoms["look"]).all() and loaded.time_limit == 30

    model = mujoco.MjModel.from_xml_path(str(tmp_path / "track.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    for gate in scene.gates:
        for angle in np.linspace(0, 2 * np.pi, 23):
            ray = np.array([np.cos(angle), np.sin(angle)])
            edge = 0.75 if round_share else 0.75 / np.abs(ray).max()
            reach = mujoco.mj_ray(model, data, gate["pos"], ray @ gate["axes"][1:], None, True, -1, None)
            assert edge - 1e-4 < reach < edge * (1.02 if round_share else 1) + 1e-4
        normal, left, _ = gate["axes"]
        for aside, hits in ((1.34, True), (1.36, False)):  # 2.7 m outside, and 0.26 m deep
            reach = mujoco.mj_ray(model, data, gate["pos"] + aside * left - normal, normal, None, True, -1, None)
            assert (abs(reach - 0.87) < 0.003) == hits


def test_shapes_are_what_their_names_say():
    stage = generate("track-easy", 0, shape="straight", gates=3, spacing_m=5, climb_m=0)
    np.testing.assert_allclose(legs(stage), [[5, 0, 0]] * 3, atol=1e-12)
    for scene in tracks("track-medium", 10, shape="slalom", facing=0.5, head_on_share=0):
        steps = legs(scene)
        turns = angles(steps[:-1], steps[1:])
        assert (turns[:-1] * turns[1:] < 0).all() and np.abs(turns).min() >= 22.5
        np.testing.assert_allclose(angles(steps, scene.gates["axes"][:, 0])[:-1], turns / 2, atol=1e-6)
    for scene in tracks("track-hard", 10, shape="loop", gates=7, laps=3, venue="bare", stands=0, round_share=0):
        assert len(scene.gates) == 22 and (scene.gates[7:] == scene.gates[:-7]).all()
        assert len(scene.geoms) == 1 + 4 * 7 and scene.time_limit == 90


def test_shares_and_weights_hold():
    scenes = tracks("track-medium", 600, venue={"bare": 2, "hall": 1, "outdoors": 1})
    roles = [set((scene.geoms["look"] // VARIANTS * VARIANTS).tolist()) for scene in scenes]
    head_on = [np.abs(angles(legs(scene), scene.gates["axes"][:, 0])).max() < 1e-6 for scene in scenes]
    for share, cases in (
        (0.2, [scene.gates["round"][0] for scene in scenes]),
        (0.4, head_on),
        (0.25, [len(scene.lamps) > 0 for scene in scenes]),
        (0.25, [look("field") in each for each in roles]),
        (0.25, [each == {look("floor"), look("gate")} for each in roles]),
        (0.3, [look("stripe") in each for each in roles]),
    ):
        assert np.mean(cases) == pytest.approx(share, abs=0.06)
    assert generate("track-medium", 3).gates.tobytes() == generate("track-medium", 3).gates.tobytes()


def test_a_field_has_nothing_but_gates_within_its_bounds():
    for scene in tracks("track-hard", 30, venue="outdoors", stands=0, markings=0, spacing_m=[4, 20]):
        others = scene.geoms[(scene.geoms["kind"] != PLANE) & (scene.geoms["look"] // VARIANTS != look("gate") // 4)]
        away = np.linalg.norm(others["pos"] - others["pos"].clip(*scene.bounds), axis=1)
        assert len(others) > 20 and (away > others["half"][:, :2].max(1)).all()


def test_blindness_shows_a_track_another_track(write_map):
    mine = load_map(write_map('<site name="gate_0" size="0.5" pos="4 0 1.5"/>', goal=None))
    for scene, name in ((generate("track-hard", 0), "track-hard"), (mine, "track-medium")):
        other = elsewhere(scene, np.uint64(1))
        assert other.name == name and not np.allclose(other.gates["pos"][0], scene.gates["pos"][0])
        require_flyable(other, 0.19)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("shape=zigzag", "shape must be straight, slalom, random, loop, mix"),
        ("venue={hall:0}", "venue must be"),
        ("shape=loop gates=5", "5 × 45"),
        ("laps=2", "laps needs shape=loop"),
        ("spacing_m=[8,4]", r"\[least, most\]"),
        ("spacing_m=1", "outer width"),
        ("gates=0", "at least 1"),
        ("opening_m=0.3", "too small"),
        ("turn=3", "did you mean 'turn_deg'"),
    ],
)
def test_impossible_settings_get_one_line(overrides, message):
    words = ["kind=track", *(f"track.{word}".replace(":", ": ") for word in overrides.split())]
    with pytest.raises(InputError, match=message) as error:
        Layouts(load_config(WorldConfig, overrides=words), 0.19)
    assert "\n" not in str(error.value)
