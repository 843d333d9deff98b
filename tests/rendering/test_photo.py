"""Quality "photo" against closed forms. The camera's effects are off, so that a byte stands for a radiance."""

import dataclasses
from functools import cache

import numpy as np
import pytest
from numba import njit
from scipy.spatial.transform import Rotation

from icarus_mj import load_map, render
from icarus_mj.rendering.sensor import stored
from icarus_mj.scene.scene import LIGHT, Lighting, Material

LEVEL, DOWN = [1.0, 0, 0, 0], Rotation.from_euler("y", 90, degrees=True).as_quat(scalar_first=True)
PLAIN = {"auto_exposure": False} | {
    name: {"values": [0.0]} for name in ("exposure", "white_balance", "vignette", "noise", "shutter", "readout")
}
FLOOR = '<geom type="plane" size="0 0 1"/>'
MATT = Material((1.0, 1.0, 1.0), roughness=1.0)


def photo(scene, pos, quat, size=64, fovy=90, imaging=None, **options):
    return render(scene, [pos], [quat], size, size, fovy, "photo", imaging=PLAIN | (imaging or {}), **options)


def radiance(frames):
    """Undoes the tone curve."""
    return _radiances()[frames.rgb[0]]


@cache
def _radiances():
    levels = np.linspace(0, 1.5, 6001, dtype=np.float32) ** 2
    shown = njit(lambda xs: np.array([stored(x, np.float32(0)) for x in xs]))(levels)
    return np.interp(np.arange(256), np.unique(shown), [levels[shown == byte].mean() for byte in np.unique(shown)])


def lamp(**values):
    light = np.zeros(1, LIGHT)
    for name, value in ({"attenuation": (1, 0, 0), "cos_cutoff": -1, "shadow": True, "color": 0.3} | values).items():
        light[name] = value
    return light


@pytest.fixture
def studio(write_map):
    def make(body, material=MATT, lights=None, ambient=0.0, **lighting):
        scene = load_map(write_map(body))
        scene.geoms["material"] = 0
        lighting = Lighting(lamp()[:0] if lights is None else lights, (ambient,) * 3, **lighting)
        return dataclasses.replace(scene, materials=(material,), lighting=lighting)

    return make


@pytest.mark.parametrize(("roughness", "metallic"), [(1, 0), (0.1, 0), (0.6, 1), (0.1, 1)])
def test_a_white_ball_vanishes_in_a_white_furnace(studio, roughness, metallic):
    material = Material((1.0, 1.0, 1.0), roughness=roughness, metallic=metallic)
    furnace = {"probe": np.full((16, 32, 3), 0.25, np.float32), "probe_lights": True}
    frames = photo(studio('<geom size="1" pos="2 0 0"/>', material, **furnace), [0, 0, 0], LEVEL)
    assert 0.2 < (frames.segmentation == 0).mean() < 0.8
    np.testing.assert_allclose(radiance(frames), 0.25, rtol=0.03)


def test_a_sky_that_is_brighter_above_lights_a_ball_by_its_normal(studio):
    up = np.cos((np.arange(64) + 0.5) * np.pi / 64)
    sky = np.broadcast_to((0.3 + 0.24 * up)[:, None, None], (64, 128, 3)).astype(np.float32)
    scene = studio('<geom size="1" pos="40 0 0"/>', probe=sky, probe_lights=True)
    frames = photo(scene, [0, 0, 0], LEVEL, fovy=2 * np.degrees(np.arctan(1 / 40)))
    normal_z = 1 - (np.arange(64) + 0.5) / 32
    np.testing.assert_allclose(radiance(frames)[8:-8, 32, 1], 0.3 + 0.16 * normal_z[8:-8], rtol=0.05)


def test_a_lamp_falls_off_as_the_cosine_over_the_square(studio):
    scene = studio(FLOOR, lights=lamp(pos=(0, 0, 1), attenuation=(0, 0, 1), color=0.5))
    lit = [radiance(photo(scene, [x, 0, 1], DOWN, 1))[0, 0, 1] for x in (0, 0.5, 1)]
    unlit = studio(
        FLOOR + '<geom size=".02" pos="0 0 .9"/>', lights=lamp(pos=(0, 0, 1), attenuation=(0, 0, 1), color=0.5)
    )
    bounced = radiance(photo(unlit, [0, 0, 0.5], DOWN, 1))[0, 0, 1]
    assert 0 < bounced < 0.02
    np.testing.assert_allclose(np.array(lit) - bounced, [0.5 / (1 + x * x) ** 1.5 for x in (0, 0.5, 1)], rtol=0.06)


@pytest.mark.parametrize("radius", [0.0, 0.3])
def test_a_shadows_edge_and_penumbra_lie_where_geometry_puts_them(studio, radius):
    # A lamp 4 m up, and a shelf's edge halfway down and 0.5 m aside: the edge falls at y = 1, `radius` wide each way.
    shelf = '<geom type="box" size="5 2 .001" pos="0 2.5 2"/>'
    scene = studio(FLOOR + shelf, lights=lamp(pos=(0, 0, 4), radius=radius))
    row = radiance(photo(scene, [0, 1, 0.5], DOWN, 200))[100, :, 1]
    y = 1.5 - (np.arange(200) + 0.5) / 200
    share = (row - row[0]) / (row[-1] - row[0])
    assert row[-1] > 5 * row[0] and y[np.abs(share - 0.5).argmin()] == pytest.approx(1.0, abs=0.02)
    if radius:
        across = np.clip((1 - y) / radius, -1, 1)  # the share of a disc that an edge leaves open
        disc = 0.5 + (across * np.sqrt(1 - across**2) + np.arcsin(across)) / np.pi
        np.testing.assert_allclose(share, disc, atol=0.09)
    else:
        assert ((share > 0.1) & (share < 0.9)).sum() <= 2


@pytest.mark.parametrize("kind", ["sphere", "capsule", "ellipsoid", "cylinder", "box"])
def test_the_sun_shades_what_the_shape_hides_from_it(studio, kind):
    body = f'{FLOOR}<geom type="{kind}" size=".3 .5 .4" pos="0 0 3" euler="30 50 10"/>'
    scene = studio(body, lights=lamp(pos=(0, 0, 99), dir=(0, 0, -1), directional=True))
    shaded = radiance(photo(scene, [0, 0, 1], DOWN, 96))[..., 1] < 0.15
    hidden = render(scene, [[0, 0, 103]], [DOWN], 96, 96, 2 * np.degrees(np.arctan(0.01))).segmentation[0] == 1
    assert hidden.mean() > 0.05 and (shaded != hidden).sum() < 0.08 * hidden.sum()


def test_a_highlight_lies_in_the_mirror_direction_and_sharpens_with_polish(studio):
    widths = []
    for roughness in (0.5, 0.25):
        metal = Material((1.0, 1.0, 1.0), roughness=roughness, metallic=1.0)
        scene = studio(FLOOR, metal, lamp(pos=(0, 1, 1), color=0.004))
        row = radiance(photo(scene, [0, 0, 1], DOWN))[32, :, 1]
        widths.append((row > row.max() / 2).sum())
    assert abs(row.argmax() - 15.5) <= 1 and widths[0] > 2.5 * widths[1]


def test_corners_lose_ambient_light_and_open_floor_does_not(studio):
    scene = studio(FLOOR + '<geom type="box" size="9 1 9" pos="0 2 0"/>', ambient=0.3)
    near, far = (radiance(photo(scene, [0, y, 0.1], DOWN, 4, 5))[2, 2, 1] for y in (0.95, 0))
    assert far == pytest.approx(0.3, rel=0.03) and 0.3 < near / far < 0.6


def test_emission_shows_in_the_dark_and_fog_follows_beers_law(studio, write_map):
    wall = '<geom type="box" size="1 90 90" pos="11 0 0"/>'
    assert photo(studio(wall), [0, 0, 0], LEVEL).rgb.max() <= 2
    assert photo(studio(wall, Material((1.0, 0.0, 0.0), emission=0.3)), [0, 0, 0], LEVEL).rgb[..., 0].min() > 100

    # A black wall outdoors shows only the haze before it: 1 − exp(−fog × distance) of all that there can be.
    black = dataclasses.replace(studio(wall, Material((0.0, 0.0, 0.0), metallic=1.0, roughness=1.0)), lighting=None)
    haze = [radiance(photo(black, [0, 0, 0], LEVEL, 1, looks={"fog": [fog, fog]}))[0, 0, 1] for fog in (0.07, 5)]
    assert haze[0] / haze[1] == pytest.approx(1 - np.exp(-0.7), rel=0.08)


def test_a_normal_map_tilts_the_light(studio):
    detail = np.array([[[[128 + 64, 128, 255, 255]]]], np.uint8)  # 30° towards +u, which is +x
    lit = []
    for dir_x in (-0.5, 0.5):
        sun = lamp(pos=(0, 0, 99), dir=(dir_x, 0, -(0.75**0.5)), directional=True)
        lit.append(radiance(photo(studio(FLOOR, dataclasses.replace(MATT, detail=detail), sun), [0, 0, 1], DOWN, 1)))
    np.testing.assert_allclose([each[0, 0, 1] for each in lit], [0.3, 0.15], rtol=0.06)


@pytest.fixture
def bar(studio):
    """A bright upright bar, 2 m ahead and 8 pixels of 64 wide, in the dark."""
    return studio('<geom type="box" size=".01 .25 9" pos="2.01 0 0"/>', ambient=0.4)


def test_motion_blur_is_as_long_as_the_image_moves_and_keeps_the_light(bar):
    still = radiance(photo(bar, [0, 0, 0], LEVEL))[32, :, 1]
    blurred = radiance(photo(bar, [0, 0, 0], LEVEL, rate=[0, 0, 10], imaging={"shutter": {"values": [0.02]}}))[32, :, 1]
    variance = [np.average((np.arange(64) - 31.5) ** 2, weights=row) for row in (still, blurred)]
    assert np.sqrt(12 * (variance[1] - variance[0])) == pytest.approx(10 * 0.02 * 32, rel=0.12)
    assert blurred.sum() == pytest.approx(still.sum(), rel=0.05)


def test_a_rolling_shutter_leans_what_stands_upright(bar):
    image = radiance(photo(bar, [0, 0, 0], LEVEL, rate=[0, 0, 5], imaging={"readout": {"values": [0.04]}}))[..., 1]
    top, bottom = (np.average(np.arange(64), weights=image[row]) for row in (16, 48))
    assert bottom - top == pytest.approx(5 * 0.02 * 32, rel=0.1)  # turning left, later rows see it farther right


def test_slanted_edges_are_smoothed(bar):
    rolled = Rotation.from_euler("x", 0.3).as_quat(scalar_first=True)
    frames = photo(bar, [0, 0, 0], rolled)
    truth = (photo(bar, [0, 0, 0], rolled, 512).segmentation[0] == 0).reshape(64, 8, 64, 8).mean((1, 3))
    smooth, stairs = radiance(frames)[..., 1] / 0.4, frames.segmentation[0] == 0
    assert np.square(smooth - truth).mean() < 0.5 * np.square(stairs - truth).mean()


def test_exposure_white_balance_vignette_and_noise_have_their_stated_size(studio):
    scene = studio(FLOOR, ambient=0.1)

    def seen(**imaging):
        return radiance(photo(scene, [0, 0, 9], DOWN, imaging={k: {"values": [v]} for k, v in imaging.items()}))

    np.testing.assert_allclose(seen(exposure=1), 0.2, rtol=0.03)
    np.testing.assert_allclose(seen(white_balance=1)[0, 0], [0.2, 0.1, 0.2], rtol=0.03)
    np.testing.assert_allclose(seen(vignette=0.5)[[0, 32], [0, 32], 1], [0.1 - 0.05 * (63 / 64) ** 2, 0.1], rtol=0.04)
    grain = seen(noise=0.03)
    assert grain.mean() == pytest.approx(0.1, rel=0.03) and grain.std() == pytest.approx(0.03 * 0.13**0.5, rel=0.06)


def test_automatic_exposure_evens_out_the_light(studio):
    auto = [photo(studio(FLOOR, ambient=a), [0, 0, 9], DOWN, imaging={"auto_exposure": True}) for a in (0.01, 5.0)]
    np.testing.assert_allclose([radiance(frames).mean() for frames in auto], 0.2, rtol=0.06)


def test_depth_noise_grows_with_the_square_of_depth(studio):
    for height in (1, 3):
        depth = photo(studio(FLOOR), [0, 0, height], DOWN, imaging={"depth_noise": {"values": [0.01]}}).depth
        assert depth.mean() == pytest.approx(height, rel=0.002)
        assert depth.std() == pytest.approx(0.01 * height**2, rel=0.05)
