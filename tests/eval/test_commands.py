import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from imageio_ffmpeg import read_frames

from eval import bench, suite, video
from icarus_mj import generate, load_policy, save_map

SOME_MAPS = [f"corridor-medium/{n}" for n in range(4)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def score(*words):
    suite.main([*words, "--out", "out"])
    with Path("out/episodes.csv").open(encoding="utf-8") as file:
        return json.loads(Path("out/summary.json").read_text()), list(csv.DictReader(file))


def test_the_shipped_policy_flies_by_sight(capsys):
    words = ["--maps", *(f"corridor-medium/{n}" for n in range(100)), "--seeds", "1", "--wind", "5"]
    (seeing, _), (blind, _) = score(*words), score(*words, "--blind")
    assert seeing["episodes"] == 100 and seeing["success_rate"] > 0.7 and blind["success_rate"] < 0.1
    assert seeing["success_interval"][0] < seeing["success_rate"] < seeing["success_interval"][1]
    assert "policy: navigator" in capsys.readouterr().out


def test_files_hold_every_episode_and_its_whole_path():
    Path("=my maps").mkdir()
    for key in range(2):
        save_map(generate("corridor-easy", key, straight=1), f"=my maps/é,{key}.xml")
    summary, rows = score("--maps", "=my maps", "--seeds", "2", "--wind", "0", "5", "--trajectories")
    assert summary["standard"] and [(part["wind"], part["episodes"]) for part in summary["groups"]] == [(0, 4), (5, 4)]
    assert summary["success_rate"] == np.mean([row["outcome"] == "success" for row in rows]) > 0
    assert len({(row["map"], row["seed"], row["wind"]) for row in rows}) == 8
    assert len({row["dynamics.mass"] for row in rows}) == 4  # each map and seed has its vehicle, in every wind
    for row in rows:
        assert row["map"].startswith("./=my maps/") and Path(row["map"]).is_file() and row["wind.speed"] == row["wind"]
        path = np.genfromtxt(Path("out") / row["trajectory"], delimiter=",", names=True)
        np.testing.assert_allclose(path["t"], np.arange(round(20 * float(row["time_s"])) + 1) / 20, atol=1e-6)
        points = np.column_stack([path["x"], path["y"], path["z"]])
        assert path["x"][0] == 0 and path["qw"][0] == 1
        assert np.linalg.norm(np.diff(points, axis=0), axis=1).sum() == pytest.approx(float(row["path_m"]), rel=1e-3)


def test_results_depend_on_neither_order_nor_batch_size():
    _, rows = score("--maps", *SOME_MAPS, "--seeds", "2")
    summary, others = score("--maps", *reversed(SOME_MAPS), "--seeds", "2", "num_envs=3")
    assert sorted(tuple(row.values()) for row in rows) == sorted(tuple(row.values()) for row in others)
    assert not summary["standard"] and summary["overrides"] == ["num_envs=3"]


def test_several_policies_fly_the_same_episodes():
    shutil.copy(load_policy().path, "lr=1.pt")
    summary, rows = score("--policy", "navigator", "lr=1.pt", "--maps", SOME_MAPS[0], "--seeds", "1")
    assert [part["policy"] for part in summary["policies"]] == ["navigator", "lr=1.pt"]
    assert [row["path_m"] for row in rows[:2]] == [row["path_m"] for row in rows[2:]]


@pytest.mark.parametrize("name", ["a.mp4", "b c.GIF"])
def test_the_video_is_the_suites_flight_in_simulated_time(write_map, capsys, name):
    path = str(
        write_map('<geom type="plane" size="0 0 1"/>', '<custom><numeric name="time_limit" data="1.5"/></custom>')
    )
    _, rows = score("--maps", path, "--seeds", "2", "--wind", "5")
    video.main(["--maps", path, "--seed", "1", "--out", name])
    assert f"{rows[1]['outcome']} after {float(rows[1]['time_s']):.2f} s" in capsys.readouterr().out
    about, *raw = read_frames(name)
    frames = [np.frombuffer(frame, np.uint8).reshape(*about["size"][::-1], 3) for frame in raw]
    assert about["fps"] == 20 and len(frames) == round(20 * float(rows[1]["time_s"])) + 20
    assert frames[0].shape == (368, 640 + 368, 3) and np.abs(frames[0].astype(int) - frames[20]).mean() > 1


@pytest.mark.parametrize(
    ("command", "words", "message"),
    [
        (suite, ["--maps", "nope"], "nope: no such map file"),
        (suite, ["--maps", "no_start.xml"], 'no_start.xml: no site named "start"'),
        (suite, ["--maps", "no_goal.xml"], 'no_goal.xml: no site named "goal"'),
        (suite, ["--maps", "dot.xml"], 'add size="0.5"'),
        (suite, ["--maps", "sunk.xml"], 'the "goal" site is buried'),
        (suite, ["--maps", "buried.xml"], "the vehicle needs 0.19 m"),
        (suite, ["--maps", "corridor-easy", "corridor-easy/3"], "named twice"),
        (suite, ["--policy", "nope"], "no such run folder"),
        (suite, ["--seeds", "0"], "--seeds: must be a whole number"),
        (suite, ["--wind", "nan"], "--wind must be from 0"),
        (suite, ["--wind", "5", "camera.width=32"], "camera.width cannot be 32"),
        (suite, ["wind.speed.values=[9]"], "use --wind"),
        (video, ["--out", "a.txt"], "must end in .mp4 or .gif"),
        (video, ["--view", "side"], "--view must be among"),
        (bench, ["--map", "nope.xml"], "no such map file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(write_map, capsys, command, words, message):
    write_map(name="no_start.xml", start=None)
    write_map(name="no_goal.xml", goal=None)
    write_map('<geom size="1" pos="0 0 0.4"/>', name="buried.xml")
    write_map(name="dot.xml", goal='pos="6 0 1"')
    write_map('<geom size="1" pos="6 0 1.5"/>', name="sunk.xml")
    with pytest.raises(SystemExit, match="2"):
        command.main(words)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and len(list(Path().iterdir())) == 5


def test_the_benchmark_divides_by_the_peers_figure(capsys):
    Path("peer.py").write_text("import json, sys; print(json.dumps({'slow': int(sys.argv[2])}))")
    bench.main(["--only", "render", "--peer-script", "peer.py"])
    for line, width in zip(capsys.readouterr().out.splitlines()[1:], (64, 64, 160, 160), strict=True):
        ours, ratio, name, theirs = line.replace(",", "").split()[-4:]
        assert (name, theirs) == ("slow", f"({width})") and float(ratio[:-1]) == pytest.approx(
            int(ours) / width, abs=0.1
        )
