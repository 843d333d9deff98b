"""Seeded property tests: whatever is in a file or a setting, the result is sound or the message is one line."""

import dataclasses
import random
import re

import numpy as np
import pytest

from icarus_mj import InputError, generate, load_map
from icarus_mj.paths import ASSETS
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.scene.generators import LEVELS
from icarus_mj.scene.worlds import Worlds
from icarus_mj.vehicle.flight_log import read_log
from icarus_mj.vehicle.load import load_airframe

CASES = 60
WORDS = ["", "0", "-1", "3e-4", "1e99", "nan", "inf", "[]", "{}", "[1]", "{a: 1}", "null", "true", "é", "1,5", "${x}"]
GATE = "{type: RectanglePrisma, position: [5, 0, 2], rpy: [0, -90, 0], width: 3, height: 2, marginW: 1, marginH: 0.6}"
LOG_ROWS = "".join(f"{k / 50},{k},0,1,1,0,0,0,1,0,0,0.5,0.5,0.5,0.25,4\n" for k in range(3))
FILES = {
    "map.xml": """<mujoco><custom><numeric name="time_limit" data="9"/><numeric name="bounds" data="-1 -2 0 9 2 3"/>
<numeric name="path:b" data="0 0 0 0 1 0"/><numeric name="timing:b" data="1.5 0"/></custom>
<worldbody><light pos="0 0 3" dir="0 0 -1" cutoff="60"/>
<body name="b" mocap="true" pos="2 1 1"><geom size="0.4" rgba="1 0 0 1"/></body>
<geom type="box" size="0.1 1 1" pos="3 0 1" euler="0 0 30"/>
<site name="gate_0" type="box" size="0.01 0.5 0.5" pos="5 0 1.5"/>
<site name="start" pos="0 0 1.5"/><site name="goal" pos="6 0 1.5" size="0.5"/>
</worldbody></mujoco>""",
    "agile.yaml": """start_pos: [0, 0, 2]
goal_pos: [5, 0.1, 2]
gates:
  N: 2
  Gate1: {position: [5, 0, 2], rotation: [1, 0, 0, 1]}
  Gate2: {position: [9, 4, 2], rotation: [0, 0, 0, 1]}""",
    "togt.yaml": f"""initState: {{pos: [0, 0, 2], rot: [0, 0, 0, 1]}}
orders: [A, B]
A: {GATE}
B: {{type: SingleBall, position: [10, 0, 3], radius: 0.5, margin: 0.2}}""",
    "lsy.toml": """[env.track]
gate_order = [1, -1]
gates = [{pos = [1, 0, 1], rpy = [0, 0, 0]}]
obstacles = [{pos = [0, 1, 1.5]}]
drones = [{pos = [-1, 0, 0.01]}]
safety_limits = {pos_limit_low = [-3, -3, 0], pos_limit_high = [3, 3, 2]}""",
    "static_obstacles.csv": "box, 1, 2, 3, 1, 0, 0, 0, 0.5, 0.5, 0.5\nbox, -2, 0, 5, 1, 0, 0, 0, 4, 4, 4",
    "log.csv": "t,x,y,z,qw,qx,qy,qz,vx,vy,vz,m1,m2,m3,m4,vbat\n" + LOG_ROWS,
    "airframe.yaml": re.sub(" *#.*", "", (ASSETS / "airframes/kingfisher.yaml").read_text(encoding="utf-8")),
}


def numbers_in(path):
    if path.name == "log.csv":
        return list(vars(read_log(path)).values())
    if path.name == "airframe.yaml":
        return [(airframe := load_airframe(path)).inertia_b, airframe.hover_thrust_n, airframe.radius]
    return numbers_of(load_map(path.parent if path.suffix == ".csv" else path))


def numbers_of(scene):
    parts = [scene.geoms["pos"], scene.geoms["rot"], *(scene.gates[name] for name in ("pos", "axes", "half"))]
    return [*parts, scene.start, scene.start_yaw, scene.goal, scene.goal_radius, scene.time_limit, scene.extent]


def all_finite(arrays):
    return all(np.isfinite(array).all() for array in arrays if array is not None)


def mistyped(text, rng):
    """With another word for one, a line lost or doubled, or its end cut off."""
    lines = text.splitlines(keepends=True)
    at, word = rng.randrange(len(lines)), rng.choice(list(re.finditer(r"[\w.-]+|\[[^][]*\]", text)))
    changed = text[: word.start()] + rng.choice(WORDS) + text[word.end() :]
    others = ["".join(lines[:at] + lines[at + 1 :]), "".join(lines[: at + 1] + lines[at:]), text[: word.start()]]
    return changed if rng.random() < 0.75 else rng.choice(others)


@pytest.mark.parametrize("name", FILES)
def test_a_mistyped_file_gives_finite_numbers_or_names_itself(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)  # where MuJoCo logs its warnings
    path, rng, refused = tmp_path / name, random.Random(0), 0
    for case in range(CASES):
        path.write_text(text := mistyped(FILES[name], rng) if case else FILES[name], encoding="utf-8")
        try:
            assert all_finite(numbers_in(path)), text
        except InputError as error:
            refused += 1
            assert case and str(error).startswith(str(tmp_path)) and "\n" not in str(error), text
    assert refused > CASES / 4


@pytest.mark.parametrize("name", FILES)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name):
    (tmp_path / name).write_text(FILES[name], encoding="utf-8")
    other = tmp_path / "mön plan (2)" / name
    other.parent.mkdir()
    text = re.sub(r"(?<![\w.])0\.(\d)(?![\w.])", r"\1e-1", FILES[name]).replace("\n", " \n")
    other.write_text(text, encoding="utf-8-sig", newline="\r\n")
    np.testing.assert_equal(numbers_in(other), numbers_in(tmp_path / name))


@pytest.mark.parametrize("kind", LEVELS)
def test_any_allowed_setting_gives_a_sound_world_or_names_the_cause(kind):
    rng, made = random.Random(0), 0
    settings = [field for field in dataclasses.fields(LEVELS[kind]) if "min" in field.metadata]
    for field in rng.sample(settings, 4):
        low, high = field.metadata["min"], field.metadata["max"]
        value = rng.choice([low, round(low + (high - low) * rng.random() ** 3) or low])
        try:
            scene = generate(f"{kind}-easy", 1, **{field.name: [value] * 2 if "list" in str(field.type) else value})
        except InputError as error:
            assert field.name in str(error)
            continue
        made += 1
        assert all_finite(numbers_of(scene))
        assert swept_distance(Worlds.of([scene]), np.zeros(1, np.int64), scene.start[None, None]) > 0
    assert made


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('euler="0 0 30"', 'euler="0 nan 30"', "orientation of geom 0"),
        ('cutoff="60"', 'cutoff="inf"', "cutoff of light 0"),
    ],
)
def test_a_map_with_a_number_that_is_not_finite_is_refused(tmp_path, monkeypatch, old, new, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.xml").write_text(FILES["map.xml"].replace(old, new))
    with pytest.raises(InputError, match=message):
        load_map("map.xml")
