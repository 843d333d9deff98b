import os

import imageio.v3 as iio
import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from icarus_mj import InputError, generate, load_map, render, save_map
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.rendering.nearness import nearness
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.worlds import Worlds
from randomization.config import LooksConfig
from randomization.streams import episode_keys

LEVEL = [[1.0, 0, 0, 0]]


def free_poses(scene, rng, count):
    pos = rng.uniform(-2.8, 4, (200, 3))
    free = swept_distance(Worlds.of([scene]), np.zeros(len(pos), np.int64), pos[:, None]) > 0.02
    return pos[free][:count], Rotation.random(count, rng).as_quat(scalar_first=True)


def opengl(path, pos, quat, width, height):
    """MuJoCo's own picture, depth and segmentation."""
    if os.environ.get("MUJOCO_GL") != "osmesa":
        pytest.skip("needs OSMesa (libosmesa6 on Debian)")
    spec = mujoco.MjSpec.from_file(str(path))
    spec.worldbody.add_body(pos=pos, quat=quat).add_camera(name="eye", xyaxes=[0, -1, 0, 0, 0, 1], fovy=90)
    model = spec.compile()
    model.vis.quality.offsamples, model.vis.quality.numslices, model.vis.quality.numstacks = 0, 90, 60
    model.vis.quality.numquads, model.vis.map.znear = 60, 0.001
    model.light_specular[:] = model.vis.headlight.specular[:] = model.light_castshadow[:] = 0
    data, images = mujoco.MjData(model), []
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, height, width) as renderer:
        for switch in (
            renderer.disable_depth_rendering,
            renderer.enable_depth_rendering,
            renderer.enable_segmentation_rendering,
        ):
            switch()
            renderer.update_scene(data, "eye")
            images.append(renderer.render())
    return images[0], images[1], images[2][..., 0]


@pytest.mark.parametrize(
    ("seed", "width", "height", "fovy"), [(0, 32, 32, 90), (1, 37, 21, 60), (2, 100, 52, 140), (3, 1, 1, 90)]
)
def test_depth_and_segmentation_equal_mujocos_rays(clutter, seed, width, height, fovy):
    scene, model, data = clutter(seed)
    pos, quat = free_poses(scene, np.random.default_rng(seed), 12)
    frames = render(scene, pos, 3 * quat, width, height, fovy)
    pixel = 2 * np.tan(np.radians(fovy) / 2) / height
    row, column = np.mgrid[:height, :width] + 0.5
    rays = np.stack([np.ones_like(row), (width / 2 - column) * pixel, (height / 2 - row) * pixel], -1).reshape(-1, 3)
    geom, depth, ids = np.zeros(1, np.int32), [], []
    for origin, attitude in zip(pos, quat, strict=True):
        for ray in Rotation.from_quat(attitude, scalar_first=True).apply(rays):
            distance = mujoco.mj_ray(model, data, origin, ray, None, True, -1, geom)
            depth.append(distance if distance >= 0 else np.inf)
            ids.append(geom[0])
    same = frames.segmentation.ravel() == ids
    assert same.mean() > 0.9998  # a ray may graze an edge
    np.testing.assert_allclose(frames.depth.ravel()[same], np.array(depth)[same], rtol=5e-4, atol=1e-4)


def test_a_corridor_matches_mujocos_renderer_in_depth_and_segmentation(tmp_path):
    scene = generate("corridor-medium", 5)
    save_map(scene, tmp_path / "map.xml")
    quat = Rotation.from_euler("xyz", [0.3, 0.1, -0.2]).as_quat(scalar_first=True)
    for pos in scene.route[[15, 80, 130]]:
        _, depth, ids = opengl(tmp_path / "map.xml", pos, quat, 96, 64)
        frames = render(scene, [pos], [quat], 96, 64)
        assert (frames.segmentation[0] == ids).mean() > 0.995
        assert np.quantile(np.abs(frames.depth[0] / depth - 1), 0.99) < 0.005


@pytest.mark.parametrize("kind", ["2d", "cube"])
@pytest.mark.parametrize("uniform", ["true", "false"])
@pytest.mark.parametrize(
    "light", ['type="directional" dir="1 .3 -.6"', 'pos="0 1 2" dir="1 -.3 -.2" attenuation="1 .1 0"']
)
def test_textures_and_light_match_mujocos_renderer(write_map, tmp_path, kind, uniform, light):
    blocks = np.random.default_rng(0).integers(0, 256, (12 if kind == "cube" else 2, 2, 3), np.uint8)
    iio.imwrite(tmp_path / "t.png", blocks.repeat(64, 0).repeat(64, 1))
    grid = 'gridsize="6 1" gridlayout="RLUDFB"' if kind == "cube" else ""
    head = f"""<asset><texture name="t" type="{kind}" file="t.png" {grid}/>
        <material name="m" texture="t" texuniform="{uniform}" texrepeat="1.5 0.8" rgba="1 .8 .9 1"/></asset>"""
    facing = 'euler="0 -90 0" size="3 4 .1"' if kind == "2d" else 'euler="20 30 40" size=".9 1.2 .7"'
    path = write_map(f'<light {light}/><geom type="box" pos="3 0 1.5" {facing} material="m"/>', head)
    theirs = opengl(path, [0, 0, 1.5], LEVEL[0], 96, 96)[0].astype(int)
    frames = render(load_map(path), [[0, 0, 1.5]], LEVEL, 96, 96)
    error = np.abs(frames.rgb[0] - theirs).max(-1)[frames.segmentation[0] == 0]
    assert np.quantile(error, 0.75) <= 6  # the rest are edges, which OpenGL blends


def test_lambert_in_closed_form_and_the_sky(write_map):
    head = '<visual><headlight active="0"/></visual>'
    body = '<light type="directional" dir="3 0 -4" diffuse=".5 .5 .5" ambient=".2 .2 .2"/>'
    body += '<geom type="plane" size="0 0 1" rgba="1 .5 0 1"/>'
    frames = render(load_map(write_map(body, head)), [[0, 0, 1]], LEVEL, 8, 8)
    np.testing.assert_allclose(frames.rgb[0, 4:], np.broadcast_to([153, 76.5, 0], (4, 8, 3)), atol=1)
    np.testing.assert_allclose(frames.depth[0, 4:, 0], [8, 8 / 3, 8 / 5, 8 / 7], rtol=1e-5)
    assert np.isinf(frames.depth[0, :4]).all() and (frames.segmentation[0, :4] == -1).all()


def test_near_surfaces_are_not_clipped_and_hidden_geoms_do_not_show(write_map):
    hidden = '<geom size=".1" pos=".5 0 0" group="3"/><geom size=".1" pos=".8 0 0" rgba="1 0 0 0"/>'
    scene = load_map(write_map(hidden + '<geom type="box" size="1 5 5" pos="3 0 0"/>'))
    frames = render(scene, [[0, 0, 0], [1.999, 0, 0]], LEVEL * 2, 9, 9)
    np.testing.assert_allclose(frames.depth[:, 4, 4], [2, 0.001], rtol=1e-3)


def test_distant_texture_is_filtered(write_map):
    head = """<asset><texture name="t" type="2d" builtin="checker" width="64" height="64" rgb1="0 0 0" rgb2="1 1 1"/>
        <material name="m" texture="t" texuniform="true" texrepeat="9 9" emission="1"/></asset>"""
    scene = load_map(write_map('<geom type="box" size="1 90 90" pos="40 0 0" material="m"/>', head))
    assert np.abs(render(scene, [[0, 0, 0]], LEVEL).rgb.astype(int) - 128).max() <= 2


def test_seeds_change_bare_geoms_only_and_written_looks_are_the_drawn_ones():
    scene = generate("corridor-medium", 1)
    first, again, other = (render(scene, scene.route[:2], LEVEL * 2, seed=seed) for seed in (0, 0, 1))
    assert (first.rgb == again.rgb).all() and not np.shares_memory(first.rgb, again.rgb)
    assert (first.rgb != other.rgb).mean() > 0.9 and (first.depth == other.depth).all()
    fixed = dressed(scene, LooksConfig(), "train", episode_keys(0, "render", [0], 0)[0])
    drawn, written, unlike = (
        render(each, scene.route[:2], LEVEL * 2, quality="photo", seed=seed).rgb.astype(int)
        for each, seed in ((scene, 0), (fixed, 0), (scene, 1))
    )
    assert np.abs(written - drawn).mean() < 0.3 * np.abs(unlike - drawn).mean()


def test_moving_a_geom_between_calls_shows():
    scene = generate("corridor-easy", obstacles=0, doorways=0, straight=1, plain=1)
    before = render(scene, [scene.start], LEVEL).depth.max()
    scene.geoms["pos"][scene.geoms["pos"][:, 0].argmax(), 0] = 5.0
    assert before > 20 and render(scene, [scene.start], LEVEL).depth.max() == pytest.approx(4.9)


def test_nearness_keeps_the_nearest_pixel():
    depth = np.full((1, 8, 8), np.inf, np.float32)
    depth[0, 5, 2] = 3.0
    assert nearness(depth).tolist() == [[[0, 0], [0.25, 0]]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"width": 0}, "width must be at least 1"),
        ({"width": 64.5}, "width"),
        ({"fovy": 180}, "fovy must be at most"),
        ({"quality": "best"}, "quality must be one of"),
        ({"pos": [0, 0, 1]}, r"pos must be \(N, 3\)"),
        ({"quat": [[0, 0, 0, 0]]}, "no quat may be zero"),
        ({"pos": [[np.nan, 0, 0]]}, "finite"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        render(generate("corridor-medium", 0), **{"pos": [[0, 0, 1]], "quat": LEVEL, **change})


@pytest.mark.parametrize("quality", ["fast", "photo"])
def test_a_view_does_not_depend_on_what_its_thread_drew_before(quality):
    """Threads take views as they come free, so which follows which is chance. The size leaves partial tiles."""
    scene, rng = generate("forest-easy", 2), np.random.default_rng(0)
    pos, quat = scene.start + rng.uniform(0, 1, (24, 3)), rng.normal([1, 0, 0, 0], 0.4, (24, 4))
    settings = {"width": 83, "height": 61, "quality": quality, "vel": (5, 1, 0), "imaging": {"noise": {"values": [0]}}}
    expected = render(scene, pos, quat, **settings)
    for order in (rng.permutation(24), [7]):
        for image, whole in zip(render(scene, pos[order], quat[order], **settings), expected, strict=True):
            assert (image == whole[order]).all()
