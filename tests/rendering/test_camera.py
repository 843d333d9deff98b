"""Where the lens puts a point, against OpenCV's formulas; and that every randomised setting shows."""

import dataclasses

import numpy as np
import pytest

from icarus_mj import InputError, load_map, render
from icarus_mj.rendering.lamps import lamp_places
from randomization.config import Draw, LooksConfig
from randomization.imaging import ImagingConfig

LEVEL, BALL = [[1.0, 0, 0, 0]], np.array([4.0, 1.8, -1.2])


def ball_in_image(write_map, quality="fast", **settings):
    scene = load_map(write_map(f'<geom size=".06" pos="{" ".join(map(str, BALL))}"/>'))
    rows, columns = np.nonzero(
        render(scene, [[0, 0, 0]], LEVEL, 320, 240, quality=quality, **settings).segmentation[0] == 0
    )
    return columns.mean(), rows.mean()


@pytest.mark.parametrize("quality", ["fast", "photo"])
@pytest.mark.parametrize(
    ("lens", "k1", "k2"), [("pinhole", 0.027, 0), ("pinhole", -0.2, 0.05), ("fisheye", -0.2, 0.05)]
)
def test_intrinsics_and_distortion_are_opencvs(write_map, lens, k1, k2, quality):
    fx, fy, cx, cy = 210, 190, 150, 125
    point = -BALL[1:] / BALL[0]  # right and down
    a = np.arctan(np.hypot(*point)) if lens == "fisheye" else np.hypot(*point)
    expected = point / np.hypot(*point) * a * (1 + k1 * a**2 + k2 * a**4) * [fx, fy] + [cx, cy]
    camera = {"intrinsics": [fx, fy, cx, cy], "distortion": [k1, k2], "lens": lens}
    np.testing.assert_allclose(ball_in_image(write_map, quality, camera=camera), expected, atol=0.3)


def test_the_mount_moves_and_tilts_the_camera(write_map):
    ahead, left, up = BALL - [0.5, 0.2, 0.1]
    cos, sin = np.cos(np.radians(15)), np.sin(np.radians(15))
    expected = [159.5, 119.5] - 120 * np.array([left, cos * up - sin * ahead]) / (cos * ahead + sin * up)
    seen = ball_in_image(write_map, camera={"position": [0.5, 0.2, 0.1], "tilt_deg": 15})
    np.testing.assert_allclose(seen, expected, atol=0.3)


@pytest.fixture
def views(write_map):
    """A moving camera's photos of a bare room, and of the same things outdoors."""
    things = '<geom type="plane" size="0 0 1"/><geom type="box" size=".4 .4 1" pos="3 .5 1"/>'
    roof = '<geom type="box" size="9 9 .1" pos="0 0 3"/>'
    scenes = [load_map(write_map(things + roof, name="in.xml")), load_map(write_map(things, name="out.xml"))]

    def draw(**settings):
        frames = [render(s, [[0, 0, 1]], LEVEL, quality="photo", rate=[0, 0, 3], **settings) for s in scenes]
        return np.concatenate([np.append(f.rgb, f.depth) for f in frames])

    return draw


@pytest.mark.parametrize("name", [f.name for f in dataclasses.fields(ImagingConfig) if f.type is Draw])
def test_every_imaging_setting_shows(views, name):
    low, high = (1.0, 1.1) if name == "focal" else (0.0, 0.08)
    first, second = (views(imaging={name: {"values": [value]}}) for value in (low, high))
    assert (first != second).mean() > 0.05


@pytest.mark.parametrize("name", [f.name for f in dataclasses.fields(LooksConfig) if "folder" not in f.name])
def test_every_looks_setting_shows(views, name):
    first, second = (views(looks={name: value}) for value in ((0, 1) if name == "count" else ([0.05] * 2, [1.0] * 2)))
    assert (first != second).mean() > 0.05


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"camera": {"intrinsics": [1, 2]}}, "intrinsics must be"),
        ({"camera": {"lens": "tele"}}, "lens must be one of"),
        ({"imaging": {"noise": {"values": [-1]}}}, "imaging.noise"),
        ({"looks": {"fog": [1, 0]}}, "looks.fog must be"),
        ({"looks": {"folders": ["nowhere"]}}, "looks.folders: nowhere"),
        ({"colour": {}}, "unknown key"),
    ],
)
def test_bad_settings_are_named(views, settings, message):
    with pytest.raises(InputError, match=message):
        views(**settings)


def test_a_canopy_over_the_start_leaves_a_map_outdoors(write_map):
    canopy = '<geom type="plane" size="0 0 1"/><geom type="box" size="4 4 .1" pos="0 0 3"/>'
    assert len(lamp_places(load_map(write_map(canopy, goal='pos="40 0 1"')))) == 0
    assert len(lamp_places(load_map(write_map(canopy, goal='pos="3 0 1"')))) > 0
