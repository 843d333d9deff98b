import csv
import hashlib
import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from eval import bench, results, scoring, suite, video
from eval.journal import Journal
from eval.request import Request
from eval.schedule import Schedule
from icarus_mj import Env, load_policy
from icarus_mj.episodes import assigned
from icarus_mj.paths import ROOT

SHORT = '<custom><numeric name="time_limit" data="1.5"/></custom>'
FLOOR = '<geom type="plane" size="0 0 1"/>'
STRAIGHT = ["--policy", "straight", "--maps", "maps"]
CONTROLLER = """
import numpy as np
from helper_of_mine import SPEED

INTERFACE = {"action": "velocity_no_yaw", "camera": {"width": 16, "height": 16}}

def ahead(obs):
    assert set(obs) == {"image", "state", "imu", "first", "idle"} and obs["image"].shape[1:] == (16, 16, 3)
    return np.tile([SPEED, 0, 0], (len(obs["state"]), 1))

def hover(obs):
    return np.zeros((len(obs["state"]), 3))

def nothing(obs):
    pass
"""


@pytest.fixture(autouse=True)
def in_folder_with_maps(tmp_path, monkeypatch, write_map):
    """Straight flight succeeds on `open`, crashes on `wall`, and at `post` it depends on the wind."""
    monkeypatch.chdir(tmp_path)
    blocks = {
        "open": "",
        "wall": '<geom type="box" size=".1 2 2" pos="1 0 1"/>',
        "post": '<geom size=".1" pos="1 .3 1.5"/>',
    }
    for name, block in blocks.items():
        write_map(FLOOR + block, SHORT, f"maps/{name}.xml", goal='pos="2.5 0 1.5" size=".5"')
    Path("mine.py").write_text(CONTROLLER)
    Path("helper_of_mine.py").write_text("SPEED = 3.0")


def score(*words, out="out"):
    suite.main([*words, "--out", out])
    return json.loads(Path(out, "summary.json").read_text()), read_rows(Path(out, "episodes.csv"))


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def refused(capsys, *words):
    capsys.readouterr()
    with pytest.raises(SystemExit, match="2"):
        suite.main(words)
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_the_shipped_policy_flies_by_sight_and_the_baselines_stand_beside_it():
    options = {"seeds": 1, "winds": [5], "baselines": ["straight", "blind"]}
    summary = scoring.score(["navigator"], ["corridor-medium/0-19"], **options)
    rates = {part["policy"]: part["success_rate"] for part in summary["policies"]}
    assert summary["episodes"] == 20 and summary["success_rate"] == rates["navigator"] >= 0.6 and summary["standard"]
    assert rates["straight"] <= 0.1 and rates["navigator (blind)"] <= 0.1
    assert [pair["success_interval"][0] > 0 for pair in summary["comparisons"]] == [True, True, False]


def test_files_hold_every_episode_and_its_whole_path():
    shutil.move("maps", "=my é,maps")
    words = ["--policy", "straight", "--maps", "=my é,maps", "--seeds", "2", "--wind", "0", "5", "--trajectories"]
    summary, rows = score(*words)
    assert summary["standard"] and [(part["wind"], part["episodes"]) for part in summary["groups"]] == [(0, 6), (5, 6)]
    assert 0 < summary["success_rate"] == np.mean([row["outcome"] == "success" for row in rows]) < 1
    assert len({(row["map"], row["seed"], row["wind"]) for row in rows}) == 12
    assert len({row["dynamics.mass"] for row in rows}) == 6  # each map and seed has its vehicle, in every wind
    for part in summary["maps"]:
        own = [row for row in rows if (row["map"], float(row["wind"])) == (f"./{part['map']}", part["wind"])]
        assert part["collision_rate"] == np.mean([row["outcome"] == "collision" for row in own])
    speeds = [2.5 / float(row["time_s"]) for row in rows if row["outcome"] == "success"]
    assert summary["speed_m_s"] == pytest.approx(np.mean(speeds), rel=1e-5)
    for row in rows:
        assert Path(row["map"]).is_file() and row["wind.speed"] == row["wind"]
        path = np.genfromtxt(Path("out") / row["trajectory"], delimiter=",", names=True)
        np.testing.assert_allclose(path["t"], np.arange(round(20 * float(row["time_s"])) + 1) / 20, atol=1e-6)
        points = np.column_stack([path["x"], path["y"], path["z"]])
        assert path["x"][0] == 0 and path["qw"][0] == 1
        assert np.linalg.norm(np.diff(points, axis=0), axis=1).sum() == pytest.approx(float(row["path_m"]), rel=2e-3)
    files = {"episodes.csv", "summary.json", "tables.md", "tables.tex", "report.html", "trajectories"}
    assert {path.name for path in Path("out").iterdir()} == files


def test_results_depend_on_neither_order_nor_batch_size_and_policies_share_episodes():
    shutil.copy(load_policy().path, "lr=1.pt")
    maps = ["maps/open.xml", "maps/post.xml"]
    summary, rows = score("--policy", "navigator", "lr=1.pt", "--maps", *maps, "--seeds", "2", "--wind", "5")
    changed, others = score("--maps", *reversed(maps), "--seeds", "2", "--wind", "5", "num_envs=3", out="other")
    assert [row.pop("policy") for row in rows + others] == ["navigator"] * 4 + ["lr=1.pt"] * 4 + ["navigator"] * 4
    assert rows[:4] == rows[4:] == others[2:] + others[:2]
    assert summary["episodes"] == 8 and summary["comparisons"][0]["success_difference"] == 0
    assert not changed["standard"] and changed["overrides"] == ["num_envs=3"]


def test_an_interrupted_suite_goes_on_and_other_results_are_safe(monkeypatch, capsys):
    score(*STRAIGHT, out="whole")
    added, add = [], Journal.add

    def interrupted(journal, record):
        added.append(record["row"])
        if len(added) == 12:
            raise KeyboardInterrupt
        add(journal, record)

    monkeypatch.setattr(Journal, "add", interrupted)
    with pytest.raises(SystemExit, match="130"):
        score(*STRAIGHT)
    assert "11 of 30 episodes are kept" in capsys.readouterr().err
    with Path("out/progress.jsonl").open("a") as file:
        file.write('{"row": 29, "outco')  # as after a power cut
    assert "holds an unfinished suite" in refused(capsys, *STRAIGHT, "--seeds", "1", "--out", "out")
    with FileLock("out/.lock"):
        assert "another suite" in refused(capsys, *STRAIGHT, "--out", "out")
    score(*STRAIGHT)
    assert sorted(added[:11] + added[12:]) == list(range(30))
    for name in ("episodes.csv", "summary.json", "report.html"):
        assert Path("out", name).read_bytes() == Path("whole", name).read_bytes()

    Path("maps/open.xml").write_text(Path("maps/open.xml").read_text().replace("2.5", "2.6"))
    assert "holds results" in refused(capsys, *STRAIGHT, "--out", "out")
    assert Path("out/episodes.csv").read_bytes() == Path("whole/episodes.csv").read_bytes()
    Path("out/notes.txt").write_text("mine")
    assert score(*STRAIGHT, "--seeds", "1", "--overwrite")[0]["episodes"] == 6 and Path("out/notes.txt").exists()


@pytest.mark.parametrize("name", ["summary.json", "report.html", "progress.jsonl", "trajectories/000001.csv"])
def test_files_that_no_suite_wrote_are_never_replaced(capsys, name):
    Path("out/trajectories").mkdir(parents=True)
    Path("out", name).write_text("{}")
    assert "not part of a suite's results" in refused(capsys, *STRAIGHT, "--out", "out", "--overwrite")
    assert Path("out", name).read_text() == "{}"


def test_overwriting_spares_a_users_videos():
    Path("out/videos").mkdir(parents=True)
    for name in ("summary.json", "videos/260104-demo.mp4", "videos/000003-maps-wall-xml-collision.mp4"):
        Path("out", name).write_text('{"digest": "old"}')
    with results.claimed(Path("out"), "new", 1, overwrite=True):
        assert [path.name for path in Path("out").rglob("*.mp4")] == ["260104-demo.mp4"]


def test_a_suite_is_of_the_policy_and_meshes_that_it_loaded(write_map):
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n"
    Path("it.obj").write_text(corners + "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    write_map('<geom type="mesh" mesh="it" pos="3 2 0"/>', '<asset><mesh name="it" file="it.obj"/></asset>')
    request = Request(["mine.py:ahead"], ["map.xml"])
    digest = (schedule := Schedule(request)).digest()
    assert schedule.jobs[0].entry.entrant.sha256 == hashlib.sha256(CONTROLLER.encode()).hexdigest()
    Path("mine.py").write_text(CONTROLLER + "# as when training saves a better checkpoint")
    assert schedule.digest() == digest != Schedule(request).digest()
    schedule.jobs[0].maps[0][1].meshes[0].vertices[0] += 0.01
    assert schedule.digest() != digest


def test_a_map_with_nothing_to_hit_has_no_mean_clearance(write_map):
    write_map(head=SHORT, goal='pos="2 0 1.5" size=".5"')
    summary, rows = score("--policy", "straight", "--maps", "map.xml", "--wind", "0", "--seeds", "2")
    assert (summary["success_rate"], summary["min_clearance_m"], rows[0]["min_clearance_m"]) == (1, None, "inf")
    assert "with nothing to hit" in Path("out/report.html").read_text(encoding="utf-8")


def test_results_say_when_a_pilot_brings_other_rates_or_another_airframe():
    Path("mine.py").write_text(CONTROLLER + "INTERFACE |= {'control_hz': 10, 'airframe': 'x500', 'images': False}")
    summary = scoring.score(["mine.py:hover"], ["maps/open.xml"], seeds=1, winds=[0])
    airframe, rates = summary["notes"]
    assert not summary["standard"] and "x500" in airframe and "acts at 10 Hz" in rates
    assert (summary["policies"][0]["file"], summary["policies"][0]["control_hz"]) == ("mine.py", 10)


def test_results_say_when_there_is_no_blind_baseline():
    schedule = Schedule(Request(["straight"], ["maps/open.xml"], baselines=["blind"]))
    assert len(schedule.jobs) == 1 and "no blind baseline" in schedule.notes[0]


def test_files_named_by_a_shells_star_are_one_group():
    schedule = Schedule(Request(["straight"], ["maps/open.xml", "corridor-easy/0", "maps/wall.xml"]))
    assert [group for group, _ in schedule.jobs[0].maps] == ["maps/*", "maps/*", "corridor-easy/0"]


def test_a_replay_keeps_the_task_on_a_map_that_has_both(write_map):
    write_map('<site name="gate_0" type="box" size=".01 1 1" pos="3 0 1.5"/>', name="maps/zboth.xml")
    schedule = Schedule(Request(["straight"], ["maps"]))
    assert schedule.replay(schedule.jobs[0], schedule.total - 1).endswith(
        "zboth.xml --seed 4 --wind 5 task.name=navigate"
    )


def test_two_ranks_give_the_same_files_as_one_process():
    words = [*STRAIGHT, "--trajectories", "device=cpu"]
    score(*words, out="one")
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--local-addr", "127.0.0.1"]
    launch += ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "-m", "eval.suite", *words, "--out", "two"]
    more = {"PYTHONPATH": str(ROOT), "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    said = subprocess.run(launch, env=os.environ | more, check=True, capture_output=True, text=True).stdout
    assert said.count("device: cpu") == 1 and "in each of 2 processes" in said
    for name in ("episodes.csv", "summary.json", "trajectories/000028.csv", "trajectories/000029.csv"):
        assert Path("one", name).read_bytes() == Path("two", name).read_bytes()


def test_users_controllers_are_scored_and_methods_are_compared(capsys):
    words = ["--maps", "maps/open.xml", "--renderer", "fast", "--wind", "0"]
    summary, _ = score("--policy", "mine.py:ahead", "--against", "mine.py:hover", "--baselines", "planner", *words)
    rates = [(team["team"], team["success_rate"], team["timeout_rate"]) for team in summary["teams"]]
    assert rates == [("policies", 1, 0), ("against", 0, 1), ("planner", 1, 0)]
    assert (summary["episodes"], summary["renderer"], summary["standard"]) == (5, "fast", False)
    assert [summary["comparisons"][0][key] for key in ("success_difference", "only_a", "only_b")] == [1, 5, 0]
    assert "must return an array" in refused(capsys, "--policy", "mine.py:nothing", *words, "--out", "other")
    assert not list(Path("other").iterdir())  # so that the mended controller may use the folder


def test_each_stress_curve_varies_its_own_quantity():
    words = ["--policy", "straight", "--maps", "maps/open.xml", "--seeds", "1", "--stress", "--stress-episodes", "2"]
    summary, rows = score(*words)
    assert len(rows) == 2 and [note.split(",")[0].split()[-1] for note in summary["notes"]] == ["light", "density"]
    columns = {
        "wind": ("wind.speed", 1),
        "mass": ("dynamics.mass", 0.752),
        "latency": ("dynamics.action_latency", 1e-3),
    }
    stressed = read_rows(Path("out/stress.csv"))
    assert {row["stress"] for row in stressed} == columns.keys() and len(stressed) == 2 * len(summary["stress"])
    for row in stressed:
        column, unit = columns[row["stress"]]
        assert float(row[column]) == pytest.approx(unit * float(row["value"]))
    assert max(point["value"] for point in summary["stress"] if point["axis"] == "wind") == 10


@pytest.mark.parametrize("renderer", ["photo", "fast"])
def test_less_light_gives_darker_images(renderer):
    schedule = Schedule(Request(["mine.py:ahead"], ["maps/wall.xml"], renderer=renderer, stress=["light"]))
    jobs = [job for job in schedule.stress_jobs if job.stress[1] in (-4, 0)]
    envs = (Env(replace(job.cfg, num_envs=1), assigned([job.trial(job.first)], 1, "test")) for job in jobs)
    dim, usual = (env.reset()["image"].float().mean() for env in envs)
    assert dim < 0.6 * usual


def test_the_density_curve_flies_denser_maps_that_replay_by_name():
    schedule = Schedule(Request(["straight"], ["spheres-easy/3"], stress=["density"], stress_episodes=1))
    counts = [len(job.maps[0][1].geoms) for job in schedule.stress_jobs]
    assert np.diff(counts) == pytest.approx(50, abs=10) and len(counts) == 4
    assert "--maps spheres-easy/x2/3 " in schedule.replay(schedule.stress_jobs[-1], schedule.total - 1)


def test_the_report_keeps_names_as_text_and_its_commands_replay(capsys):
    name = "<b>$x_1$ & 'y' 100%|#.xml"
    shutil.move("maps/wall.xml", name)
    words = ["--policy", "straight", "--maps", name, "--seeds", "1", "--wind", "3.25", "dynamics.mass.values=[1, 1.2]"]
    _, (row,) = score(*words)
    page, tags, parser = Path("out/report.html").read_text(encoding="utf-8"), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    links = [value for _, attributes in tags for key, value in attributes.items() if key.endswith(("src", "href"))]
    assert links and all(link.startswith(("data:", "#")) for link in links) and "<b>$x" not in page
    assert r"\textless{}b\textgreater{}\$x\_1\$ \& 'y' 100\%\textbar{}\#.xml" in Path("out/tables.tex").read_text(
        "utf-8"
    )
    assert r"| \<b\>\$x\_1\$ \& 'y' 100%\|\#.xml |" in Path("out/tables.md").read_text("utf-8")
    (command,) = re.findall("<code>python -m eval.video (.*?)</code>", page)
    video.main([*shlex.split(html.unescape(command)), "--view", "top", "--frames", "2", "--out", "strip.png"])
    assert f"wind 3.25 m/s: collision after {float(row['time_s']):.2f} s" in capsys.readouterr().out


def test_videos_are_of_each_groups_successes_and_failures(monkeypatch):
    filmed = {}
    monkeypatch.setattr("eval.conduct.film", lambda *given, blind: filmed.update({given[4].name: given[2]}))
    summary, rows = score(*STRAIGHT, "--videos", "2")
    assert [Path(each["file"]).name for each in summary["videos"]] == list(filmed)
    assert [rows[int(name[:6])]["outcome"] for name in filmed] == ["success"] * 2 + ["collision"] * 2
    assert all(rows[int(name[:6])]["map"] == trial.scene.name for name, trial in filmed.items())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--maps", "nope"], "nope: no such map file"),
        (["--maps", "no_start.xml"], 'no_start.xml: no site named "start"'),
        (["--maps", "no_goal.xml"], 'no_goal.xml: no site named "goal"'),
        (["--maps", "dot.xml"], 'add size="0.5"'),
        (["--maps", "sunk.xml"], 'the "goal" site is buried'),
        (["--maps", "buried.xml"], "the vehicle needs 0.19 m"),
        (["--maps", "corridor-easy/2-4", "corridor-easy/3"], "named twice"),
        (["--maps", "corridor-easy/200"], "numbered from 0 to 199"),
        (["--maps", "track-easy/0"], "this map has no goal"),
        (["--policy", "nope"], "no such run folder"),
        (["--policy", "straight", "straight"], "named twice"),
        (["--policy", "straight", "--maps", "maps", "--blind"], "has no camera"),
        (["--policy", "mine.py"], "also name the function"),
        (["--policy", "mine.py:SPEED"], "no function named 'SPEED'"),
        (["--policy", "nope.onnx"], "nope.onnx: no such file"),
        (["--seeds", "0"], "--seeds: must be a whole number"),
        (["--maps", "corridor-easy/0-59", "--seeds", "10000"], "the limit is 1000000"),
        (["--wind", "nan"], "--wind must be from 0"),
        (["--wind", "5", "camera.width=32"], "camera.width cannot be 32"),
        (["wind.speed.values=[9]"], "use --wind"),
        (["task.practice.touch_ends=false"], "task.practice applies only to training"),
        (["--renderer", "fast", "quality=photo"], "leave out quality=photo"),
        (["--maps", "maps", "dynamics.mass.when=startup"], "depend on the batch"),
        (["--maps", "maps", "dynamics.action_latency.values=[9]"], "action_latency must stay within"),
        (["--stress", "rain"], "invalid choice"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(write_map, capsys, words, message):
    write_map(name="no_start.xml", start=None)
    write_map(name="no_goal.xml", goal=None)
    write_map('<geom size="1" pos="0 0 0.4"/>', name="buried.xml")
    write_map(name="dot.xml", goal='pos="6 0 1"')
    write_map('<geom size="1" pos="6 0 1.5"/>', name="sunk.xml")
    quick = [] if "--policy" in words or "camera.width=32" in words or "track-easy/0" in words else STRAIGHT[:2]
    assert message in refused(capsys, *quick, *words) and not Path("results").exists()


def test_the_benchmark_refuses_a_missing_map(capsys):
    with pytest.raises(SystemExit, match="2"):
        bench.main(["--map", "nope.xml"])
    assert "no such map file" in capsys.readouterr().err


def test_the_benchmark_divides_by_the_peers_figure(capsys):
    Path("peer.py").write_text("import json, sys; print(json.dumps({'slow': int(sys.argv[2])}))")
    bench.main(["--only", "render", "--peer-script", "peer.py"])
    for line, width in zip(capsys.readouterr().out.splitlines()[1:], (64, 64, 160, 160), strict=True):
        ours, ratio, name, theirs = line.replace(",", "").split()[-4:]
        assert (name, theirs) == ("slow", f"({width})") and float(ratio[:-1]) == pytest.approx(
            int(ours) / width, abs=0.1
        )


def test_a_pilot_that_is_given_depth_is_marked():
    Path("deep.py").write_text(CONTROLLER.replace('{"action"', '{"camera_input": "depth", "action"'))
    summary, _ = score("--policy", "deep.py:hover", "--maps", "maps/open.xml", "--seeds", "1", "--wind", "0")
    assert not summary["standard"] and summary["policies"][0]["beyond_rgb"] == ["depth"]
    assert "Not an RGB policy" in Path("out/tables.md").read_text()
