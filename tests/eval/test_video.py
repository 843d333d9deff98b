import csv
import dataclasses
import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from imageio_ffmpeg import read_frames
from matplotlib.colors import to_rgb
from PIL import Image, ImageSequence

from eval import suite, video
from eval.maps import SPLIT, trial
from eval.pilots import load_pilot
from icarus_mj import load_map, storage
from icarus_mj.film import Options, film, shoot, write
from icarus_mj.film.cameras import Chase, Onboard, booms
from icarus_mj.film.canvas import BLUE, GREEN, RED
from icarus_mj.film.compose import frames
from icarus_mj.film.encode import encode
from icarus_mj.film.inputs import SeenImage
from icarus_mj.film.layout import cells, panels
from icarus_mj.film.options import VIEWS
from icarus_mj.film.plan import OPEN, SOLID, Plan
from icarus_mj.film.top import Top
from icarus_mj.policy.actor import Focus
from icarus_mj.policy.config import PolicyConfig
from icarus_mj.policy.file import build_actor, policy_content
from icarus_mj.tasks.endings import Outcome

FLOOR = '<geom type="plane" size="0 0 1"/>'
CEILING = '<geom type="box" size="9 9 0.1" pos="3 0 3"/>'
BALL = '<geom size="0.4" pos="2 0.5 1.5"/>'
STRAIGHT = load_pilot("straight")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def limit(seconds):
    return f'<custom><numeric name="time_limit" data="{seconds}"/></custom>'


def take_of(path, *overrides, pilot=STRAIGHT.pilot, wind=0.0, seed=0):
    cfg = STRAIGHT.env_config(["quality=fast", *overrides])
    return shoot(pilot, cfg, [trial(load_map(path), seed, wind, 0)], SPLIT)[0]


def painted(picture, color, tolerance=12):
    """The (x, y) of each pixel of that colour."""
    return np.argwhere(np.abs(picture - 255 * np.array(to_rgb(color))).max(2) < tolerance)[:, ::-1] + 0.5


def test_a_replay_is_the_suites_episode(write_map, capsys, monkeypatch):
    monkeypatch.setattr("eval.report.page", lambda *_: "")  # slow, and tested elsewhere
    near = 'pos="2.5 0 1.5" size="0.5"'
    maps = [str(write_map(FLOOR + BALL * k, limit(1.5), f"{k}.xml", goal=near)) for k in range(2)]
    words = ["--maps", *maps, "--wind", "4", "--renderer", "fast", "dynamics.strength=0.5"]
    suite.main([*words, "--seeds", "2", "--baselines", "blind", "--trajectories", "--out", "out"])
    with Path("out/episodes.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["seed"] == "1"]
    filmed = []
    monkeypatch.setattr("icarus_mj.film.write", lambda episodes, *_: filmed.extend(episodes))
    for more in ([], ["--blind"]):
        video.main([*words, "--seed", "1", *more])
    said = capsys.readouterr().out
    for row, (take,) in zip(rows, filmed, strict=True):
        assert f"{row['map']}, seed 1, wind 4 m/s: {row['outcome']} after {float(row['time_s']):.2f} s" in said
        poses = np.loadtxt(Path("out", row["trajectory"]), delimiter=",", skiprows=1)
        np.testing.assert_allclose(take.flight.track["pose"], poses[:, :8], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "fps"),
    [("a.mp4", {}, 50), ("a.mp4", {"fps": 10, "slow": 2}, 10), ("é %d:.GIF", {}, 25)],
)
def test_a_file_plays_in_simulated_time(write_map, name, options, fps):
    take = take_of(write_map(FLOOR, limit(1.2)), "control_hz=50")
    write([[take]], Path(name), Options(("top",), (640, 360), **options))
    if name.endswith("mp4"):
        about, *raw = read_frames(name)
        pictures = [np.frombuffer(frame, np.uint8).reshape(360, 640, 3) for frame in raw]
        delays = np.full(len(raw), 1 / about["fps"])
    else:
        with Image.open(name) as gif:
            shown = [(np.array(each.convert("RGB")), each.info["duration"]) for each in ImageSequence.Iterator(gif)]
        pictures, delays = [picture for picture, _ in shown], np.array([delay for _, delay in shown]) / 1000
    slow, plan = options.get("slow", 1), Top(take, (640, 360)).plan
    assert delays == pytest.approx(1 / fps) and delays.sum() == pytest.approx(1.2 * slow + 1)
    for k in (round(0.7 * slow * fps), round(1.1 * slow * fps)):
        x, y = painted(pictures[k][160:200, 170:], "#11151c", 25).mean(0)  # the vehicle, without the start
        # A frame's error would be 2 pixels or more.
        assert [x + 170, y + 160] == pytest.approx(plan.pixels(take.position(delays[:k].sum() / slow)), abs=1.2)


def test_the_crash_site_is_on_what_was_hit(write_map):
    take = take_of(write_map(FLOOR + CEILING + BALL))
    centre, at = np.array([2, 0.5, 1.5]), take.position(take.touch.time_s)
    assert np.linalg.norm(at - centre) == pytest.approx(0.4 + 0.19, abs=0.003)
    np.testing.assert_allclose(take.touch.point, centre + 0.4 * (at - centre) / 0.59, atol=0.004)
    assert take.cause.startswith("geom 2 on the left, at 2.")
    top, chase = Top(take, (640, 360)), Chase(take, (320, 200))
    assert not any(len(painted(view.draw(take.times[-2]).picture(), RED)) for view in (top, chase))
    marked = painted(top.draw(take.flight.time_s).picture(), RED).mean(0)
    assert marked == pytest.approx(top.plan.pixels(take.touch.point), abs=1.5)
    assert 120 < painted(chase.draw(take.flight.time_s).picture(), RED).mean(0)[0] < 150


def test_the_legend_hides_no_crash(write_map):
    take = take_of(write_map(FLOOR + BALL))
    top = Top(take, (640, 360))
    pixels = top.plan.pixels
    top.plan.pixels = lambda points: pixels(points) - pixels(take.touch.point) + [600, 346]
    assert painted(top.draw(take.flight.time_s).picture(), RED).mean(0) == pytest.approx([600, 346], abs=1)


@pytest.mark.parametrize("goal", [(6, 0), (-4, 9)])
def test_a_plan_sees_under_a_ceiling_and_cuts_at_the_flights_height(write_map, goal):
    crate = '<geom type="box" size="0.3 0.3 0.6" pos="0 2 0.6"/>'
    scene = load_map(write_map(FLOOR + CEILING + BALL + crate, goal="pos='{} {} 1.5' size='0.5'".format(*goal)))
    for height, radius in ((1.5, 0.4), (1.8, np.sqrt(0.4**2 - 0.3**2))):
        plan = Plan(scene, np.array([[0, 0, height], [*goal, height]]), (900, 500))
        dark = painted(plan.image(), SOLID / 255)
        assert dark.mean(0) == pytest.approx(plan.pixels([2, 0.5]), abs=0.3)
        assert len(dark) * plan.pixel_m**2 == pytest.approx(np.pi * radius**2, rel=0.08)
        free, over = (plan.image()[tuple(plan.pixels(at).astype(int)[::-1])].mean() for at in ([0, 0], [0, 2]))
        assert over + 15 < free and free > OPEN.mean() - 15
    start, end, left = plan.pixels([[0, 0], goal, [-goal[1], goal[0]]])
    assert end[0] > start[0] and left[1] < start[1]  # turned, but not mirrored


def test_the_policy_view_is_what_the_pilot_was_given(write_map):
    given = []

    def pilot(obs):
        given.append(obs["image"][0].numpy().copy())
        return torch.tensor([[2.0, 0.0, 0.0, 1.0]])

    camera = ["images=true", "camera.tilt_deg=-20", "camera.lens=fisheye", "sensors.camera_latency.values=[0]"]
    take = take_of(write_map(FLOOR + CEILING + BALL, limit(0.5)), *camera, pilot=pilot)
    shown = list(frames([[take]], Options(("top", "policy")), (642, 256), 20))
    for k in (0, 4, 9):
        np.testing.assert_array_equal(shown[k][::4, -256::4][10:], given[k][10:])  # below its label
        onboard = np.asarray(Image.fromarray(Onboard(take, (256, 256)).draw(k / 20).picture()).reduce(4), int)
        errors = [np.abs(onboard - image).mean() for image in given]
        assert np.argmin(errors) == k or errors[k] < min(errors) + 0.1


def test_the_chase_camera_keeps_out_of_walls_and_ceilings(write_map):
    room = '<geom type="box" size="0.1 9 9" pos="-0.8 0 0"/><geom type="box" size="2 9 0.1" pos="0 0 1.9"/>'
    take = take_of(write_map(FLOOR + room))
    eyes = take.path + booms(take)
    assert eyes[:, 0].min() > -0.7 and eyes[eyes[:, 0] < 2, 2].max() < 1.8
    np.testing.assert_allclose(booms(take)[-1], [-6.5 * 0.19, 0, 2 * 0.19], atol=0.08)


def test_the_chase_camera_stays_back_from_a_head_on_crash(write_map):
    wall = '<geom type="box" size="1 9 9" pos="5 0 0"/>'
    take = take_of(
        write_map(wall, goal='pos="9 0 1.5" size="0.5"'),
        "control_hz=5",
        "max_tilt_rate_rad_s=10",
        pilot=lambda obs: torch.eye(4)[:1] * 4,
    )
    assert take.path[-1, 0] > 4 and booms(take)[-1, 0] < -1.2
    assert take.touch.point[0] == pytest.approx(4, abs=0.002) and take.cause.startswith("geom 0 ahead")


@pytest.mark.parametrize("seed", range(3))
def test_the_arrow_points_the_way_that_the_wind_blows(write_map, seed):
    take = take_of(write_map(FLOOR, limit(0.2)), wind=8.0, seed=seed)
    x, y = take.wind[0, :2] / np.hypot(*take.wind[0, :2])
    for view, way in (("top", [x, -y]), ("chase", [-y, -x])):
        dial = next(frames([[take]], Options((view,)), (640, 360), 20))[26:62, 586:622]
        arrow = painted(dial, BLUE) - 18
        along, across = arrow @ way, np.abs(arrow @ [way[1], -way[0]])
        assert along.min() < -8 and across[along < 0].max() < 3 < across[along > 0].max()


def test_a_race_without_images_shows_its_gates_in_every_view(write_map):
    gates = "".join(
        f'<site name="gate_{k}" type="box" size="0.01 0.6 0.6" pos="{1 + k} 0 1.5" group="4"/>' for k in range(3)
    )
    take = take_of(write_map(FLOOR + gates, limit(1.1), goal=None), "task.name=race")
    counts = [take.gates_passed(time_s) for time_s in take.times]
    assert counts == np.floor(take.path[:, 0].clip(0)).tolist() and take.cause.endswith(f"from gate {counts[-1] + 1}")
    spoilt = take.flight._replace(outcome=Outcome.collision, passes=np.array([[0.5, 1, 0], [1.09, 1, 0]]))
    assert dataclasses.replace(take, flight=spoilt).gates_passed(1.1) == 1  # as the suite counts a pass with a touch
    top = Top(take, (640, 360))
    green = painted(top.draw(1.1).picture(), GREEN)[:, 0]
    assert [(np.abs(green - top.plan.pixels([1 + k, 0])[0]) < 2).any() for k in range(3)] == [
        k < counts[-1] for k in range(3)
    ]
    film(STRAIGHT.pilot, take.cfg, take.trial, SPLIT, Path("new/a.png"), Options(VIEWS, (200, 120), frames=3))
    with Image.open("new/a.png") as image:
        assert image.size == (3 * 202 - 2, 3 * 122 + 240)


def test_policies_and_worlds_share_a_frame_and_each_stops_at_its_end(write_map, capsys):
    for k in range(3):
        write_map(FLOOR, limit(0.3 * (k + 1)), f"maps/{k}.xml")
    words = "--policy straight navigator --maps maps --grid 2 --size 480x240 --renderer fast --fps 10 --out a.gif"
    video.main(words.split())
    assert capsys.readouterr().out.count("timeout after") == 4
    with Image.open("a.gif") as gif:
        pictures = np.array([each.convert("RGB") for each in ImageSequence.Iterator(gif)], int)
    moves = [np.diff(pictures[:, *cell.region], axis=0).any((1, 2, 3)).sum() for cell in cells((480, 240), 4, 2)]
    assert len(pictures) == 6 + 10 and moves == [3, 3, 6, 6]


def test_panels_fill_the_frame_without_overlap():
    shapes = itertools.product([(1920, 1080), (1008, 368), (600, 1000)], [(1, 1), (2, 2), (6, 3), (9, 1)], [1.0, 5.0])
    for (size, (count, group), long), views in itertools.product(shapes, itertools.permutations(VIEWS, 3)):
        boxes = [
            box
            for cell in cells(size, count, group)
            for box in panels(cell, {view: long if view == "top" else 1.3 for view in views}).values()
        ]
        assert len(boxes) == 3 * count and 0.7 < sum(box.width * box.height for box in boxes) / np.prod(size) <= 1
        low = np.array([box[:2] for box in boxes])
        high = low + np.array([box.size for box in boxes])
        assert (high <= size).all() and ((low[:, None] < high) & (low < high[:, None])).all(2).sum() == len(boxes)


def test_keypoints_and_attention_are_drawn_where_they_are(write_map):
    actor = build_actor(PolicyConfig("dense", frames=2), STRAIGHT.env_config(["images=true"]), torch.zeros(3, 4), 18)
    storage.save(policy_content(actor, STRAIGHT.env_config(["images=true"])), Path("a.pt"))
    take = take_of(write_map(FLOOR, limit(0.1)), "images=true", pilot=load_pilot("a.pt").pilot)
    plain = SeenImage(take, (400, 200)).draw(0.05).picture()
    take.actor.focus = lambda seen: Focus(torch.tensor([[[0.5, -0.5]]]), torch.tensor([[[0.0, 1], [0, 0]]]))
    marked = SeenImage(take, (400, 200)).draw(0.05).picture()
    np.testing.assert_allclose(painted(marked, "#1f77b4", 2).mean(0), [250, 50], atol=1)
    np.testing.assert_allclose(marked[10, 290], plain[10, 290], atol=1)
    np.testing.assert_allclose(marked[190, 110], plain[190, 110] / 4, atol=1)


def test_memory_does_not_grow_with_the_flight(write_map):
    def peak(seconds):
        tracemalloc.start()
        camera = ["images=true", "camera.width=256", "camera.height=256"]
        take = take_of(write_map(FLOOR, limit(seconds)), *camera, pilot=lambda obs: torch.zeros(1, 4))
        write([[take]], Path("a.mp4"), Options(("policy",), (320, 240)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    _, short, long = peak(0.05), peak(0.25), peak(1.5)
    assert long - short < 4 * 256 * 256 * 3  # there are 25 more images, and as many frames


def test_a_failed_encoding_says_why_and_keeps_the_old_file():
    Path("a.mp4").write_text("old")
    with pytest.raises(OSError, match=r"a\.mp4: ffmpeg failed: .*divisible by 2"):
        encode([np.zeros((201, 201, 3), np.uint8)] * 99, (201, 201), 20, Path("a.mp4"))
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--out a.txt", "must end in .mp4 or .gif"),
        ("--view side", "--view must be among"),
        ("--maps corridor-easy/0-64", "that makes 65 flights"),
        ("--size 4k", "must be WIDTHxHEIGHT"),
        ("--size 3840x2160", "to 1920x1080"),
        ("--size 641x360", "even sides"),
        ("--fps 30 --out a.gif", "20, 25, 50, not 30"),
        ("--fps 0", "--fps must be from 1"),
        ("--slow nan", "--slow must be from 1"),
        ("--frames 1 --out a.png", "--frames must be from 2"),
        ("--frames 24 --size 1080p --out a.png", "a strip has at most"),
        ("--frames 3", "--frames is for a strip"),
        ("--slow 2 --out a.png", "are for a video"),
        ("--renderer best", "invalid choice"),
        (
            "--policy straight --maps corridor-easy/0 corridor-easy/1 --size 160x120 --view top chase policy onboard",
            "too small",
        ),
    ],
)
def test_bad_options_get_one_line_and_leave_nothing(capsys, words, message):
    with pytest.raises(SystemExit, match="2"):
        video.main(words.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not list(Path().iterdir())
