import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

from eval import suite
from eval.metrics import measure, turns_deg
from icarus_mj import load_map
from icarus_mj.flights import Flight
from icarus_mj.tasks.endings import Outcome

SQUARE = [(3, 0, 0), (6, 3, 90), (3, 6, 180), (0, 3, 270)]  # each gate's x, y and yaw


@pytest.fixture
def write_track(write_map):
    def write(gates, body="", name="track.xml"):
        sites = (
            f'<site name="gate_{n}" type="box" size=".01 1 1" pos="{x} {y} 1.5" euler="0 0 {yaw}"/>'
            for n, (x, y, yaw) in enumerate(gates)
        )
        limit = '<custom><numeric name="time_limit" data="30"/></custom>'
        return write_map('<geom type="plane" size="0 0 1"/>' + body + "".join(sites), limit, name, goal=None)

    return write


def flight(outcome, hz=20, passes=()):
    """x = t³ for 2 s, on a thrust of 2 N a rotor."""
    t = np.arange(2 * hz + 1) / hz
    track = {"pose": np.column_stack([t, t**3, 0 * t, 0 * t + 1.5]), "thrust": np.full((len(t), 4), 2.0)}
    return Flight(0, outcome, 2.0, 10.0, 0.3, np.reshape(passes, (-1, 3)).astype(float), {}, track)


@pytest.mark.parametrize("hz", [20, 50])
def test_metrics_match_closed_forms_at_any_rate(write_map, hz):
    scene = load_map(write_map(goal='pos="8.4 0 1.5" size=".5"'))
    found = measure(flight(Outcome.success, hz), scene, "navigate", 0.1)
    induced_m_s = math.sqrt(2 / (2 * 1.225 * math.pi * 0.1**2))
    expected = {"speed_m_s": 4.2, "path_efficiency": 0.8, "jerk_m_s3": 6, "energy_j": 4 * 2 * induced_m_s * 2}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    crash = measure(flight(Outcome.collision, hz), scene, "navigate", 0.1)
    assert crash["progress"] == pytest.approx(8 / 8.4) and "speed_m_s" not in crash


def test_laps_run_from_the_first_gate_to_the_first_gate(write_track):
    scene = load_map(write_track(SQUARE * 2 + SQUARE[:2]))
    np.testing.assert_allclose(turns_deg(scene), [0, 45] + [90] * 8, atol=1e-6)
    passes = np.column_stack([[0.1, 0.3, 0.5, 0.7, 1.0, 1.2, 1.4, 1.6, 1.7, 1.99], np.arange(10), [4] * 10])
    found = measure(flight(Outcome.success, passes=passes), scene, "race", 0.1)
    assert found["laps"] == pytest.approx([0.9, 0.7]) and found["lap_s"] == pytest.approx(0.8)
    assert found["speed_m_s"] == pytest.approx((3 + 9 * math.hypot(3, 3)) / 2)
    assert (found["gates_passed"], found["gate_speed_m_s"], found["crossing_deg"]) == (10, 4.5, 4)
    touched = measure(flight(Outcome.collision, passes=passes), scene, "race", 0.1)  # in the last gate's frame
    assert touched["gates_passed"] == 9 and touched["failed_turn_deg"] == pytest.approx(90) and "lap_s" not in touched


def test_the_suite_races_on_the_maps_that_have_gates(write_track, write_map, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_track(SQUARE + SQUARE[:1], name="maps/a.xml")
    write_track([(3, 0, 0), (6, 1, 18), (9, 5, 53)], '<geom size=".5" pos="7.5 3 1.5"/>', "maps/b.xml")
    write_map(name="maps/c.xml")
    suite.main(["--policy", "straight", "--maps", "maps", "--wind", "0", "--seeds", "2", "--out", "out"])
    summary = json.loads(Path("out/summary.json").read_text())
    with Path("out/episodes.csv").open() as file:
        lapped, _, crashed, _ = csv.DictReader(file)
    assert (summary["task"], summary["success_rate"], summary["gates_passed"]) == ("race", 0.5, 3.5)
    low, high = summary["groups"][0]["gates_passed_interval"]  # Student's would run from −15 to 23
    assert 0 < low < 3.5 < high <= 5 and 0 < summary["progress_interval"][0] < summary["progress_interval"][1] <= 1
    assert summary["notes"] == ["Left out 1 of 3 maps, which have no gates."] and summary["standard"]
    assert 4 * math.hypot(3, 3) / 3.6 < float(lapped["lap_1_s"]) == float(lapped["lap_s"]) < float(lapped["time_s"])
    assert not crashed["lap_1_s"] and float(crashed["failed_turn_deg"]) == pytest.approx(34.7, abs=0.1)
    turns = {part["to_deg"]: (part["attempts"], part["failures"]) for part in summary["turns"]}
    assert turns == {15: (4, 0), 30: (2, 0), 45: (4, 2), 90: (6, 0)}
    assert "task.name=race</code>" in Path("out/report.html").read_text(encoding="utf-8")
