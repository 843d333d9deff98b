import mujoco
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from eval.examples import write_canyon
from icarus_mj import load_map, render, save_map
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.rendering.packets import DENSE_NODES
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.worlds import Worlds
from randomization.config import LooksConfig

AHEAD = [[1, 0, 0, 0]]
FLAT_LIGHT = '<visual><headlight ambient="1 1 1" diffuse="0 0 0"/></visual>', '<light diffuse="0 0 0"/>'


def words(array):
    return " ".join(map(str, np.ravel(array)))


def torus(around, across, radius=1.0, tube=0.3):
    """A mesh asset `ring` about the x axis."""
    i, j = np.mgrid[:around, :across]
    turn, roll = 2 * np.pi * i / around, 2 * np.pi * j / across
    out = radius + tube * np.cos(roll)
    vertices = np.dstack([tube * np.sin(roll), out * np.cos(turn), out * np.sin(turn)])
    a, b, c, d = ((i + di) % around * across + (j + dj) % across for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1)))
    return f'<mesh name="ring" vertex="{words(vertices)}" face="{words(np.dstack([a, b, c, a, c, d]))}"/>'


def hills(rows, columns):
    elevation = words(np.random.default_rng(0).random((rows, columns)))
    return f'<hfield name="hills" nrow="{rows}" ncol="{columns}" size="3 2 .6 .4" elevation="{elevation}"/>'


@pytest.mark.parametrize(("around", "grid", "dense"), [(5, (3, 4), False), (90, (30, 41), True)])
def test_depth_and_segmentation_equal_mujocos_rays(write_map, around, grid, dense):
    body = """<geom type="mesh" mesh="ring" pos=".3 0 1.5" euler="10 20 30"/><geom size=".3" pos="0 0 1.4"/>
        <geom type="hfield" hfield="hills" pos="0 .2 -.5" euler="5 -8 40"/>
        <body pos="1 1 1" euler="0 70 0"><geom type="mesh" mesh="ring" rgba="1 0 0 1"/></body>"""
    path = write_map(body, f"<asset>{torus(around, around // 2 + 1)}{hills(*grid)}</asset>")
    scene, model = load_map(path), mujoco.MjModel.from_xml_path(str(path))
    data, geom = mujoco.MjData(model), np.zeros(1, np.int32)
    mujoco.mj_forward(model, data)
    assert (len(scene.shapes.nodes) > DENSE_NODES) == dense
    attitudes = Rotation.random(8, np.random.default_rng(1))
    eyes = attitudes.apply([-4.2, 0, 0])
    frames = render(scene, eyes, attitudes.as_quat(scalar_first=True), 40, 40)
    rays = np.dstack([np.ones((40, 40)), *(1 - (np.mgrid[:40, :40][::-1] + 0.5) / 20)]).reshape(-1, 3)
    depth, ids = np.array(
        [
            (mujoco.mj_ray(model, data, eye, ray, None, True, -1, geom), geom[0])
            for eye, attitude in zip(eyes, attitudes, strict=True)
            for ray in attitude.apply(rays)
        ]
    ).T
    same = (frames.segmentation.ravel() == ids) & ((ids < 0) | np.isclose(frames.depth.ravel(), depth, atol=2e-3))
    assert set(ids) == {-1, 0, 1, 2, 3} and same.mean() > 0.9995  # a ray may graze an outline


@pytest.mark.parametrize("offset", [0, 900])
def test_no_ray_leaves_a_closed_mesh(write_map, offset):
    scene = load_map(
        write_map(f'<geom type="mesh" mesh="ring" pos="{offset} 0 0"/>', f"<asset>{torus(90, 40)}</asset>")
    )
    quat = [[1, 0, 0, 0], *Rotation.random(15, np.random.default_rng(0)).as_quat(scalar_first=True)]
    assert (render(scene, [[offset, 1, 0]] * 16, quat, 255, 255).segmentation == 0).all()


def clearance(scene, paths):
    paths = np.asarray(paths, np.float64)
    return swept_distance(Worlds.of([scene]), np.zeros(len(paths), np.int64), paths)


def test_a_ring_collides_as_it_looks_and_not_as_its_hull(write_map):
    asset = torus(160, 60).replace("<mesh", '<mesh scale="2 2 2"')
    scene = load_map(write_map('<geom type="mesh" mesh="ring" pos="3 0 1" euler="0 0 90"/>', f"<asset>{asset}</asset>"))
    points = np.random.default_rng(0).uniform(-3, 3, (300, 3))
    exact = np.abs(np.hypot(np.hypot(points[:, 0], points[:, 2]) - 2, points[:, 1]) - 0.6)  # a mesh is a shell
    np.testing.assert_allclose(clearance(scene, np.add(points, [3, 0, 1])[:, None]), exact, atol=2e-3)
    through_hole, through_tube = [[3, -4, 1], [3, 4, 1]], [[3, -4, 3], [3, 4, 3]]
    np.testing.assert_allclose(clearance(scene, [through_hole, through_tube]), [1.4, 0], atol=2e-3)


def test_clearance_to_a_height_field_is_that_to_the_nearest_point_that_mujoco_sees(write_map):
    path = write_map('<geom type="hfield" hfield="hills" pos="1 0 0"/>', f"<asset>{hills(4, 5)}</asset>")
    model = mujoco.MjModel.from_xml_path(str(path))
    data, rng = mujoco.MjData(model), np.random.default_rng(2)
    mujoco.mj_forward(model, data)
    points, rays = rng.uniform([-1, -1, 0.65], [3, 1, 1], (6, 3)), rng.normal(size=(4000, 3))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    ranges = np.array([[mujoco.mj_ray(model, data, p, ray, None, True, -1, None) for ray in rays] for p in points])
    nearest = np.where(ranges < 0, np.inf, ranges).min(1)
    np.testing.assert_allclose(clearance(load_map(path), points[:, None]), nearest, rtol=0.02)


@pytest.mark.parametrize(("repeat", "coordinates"), [(1, True), (2, True), (1, False)])
def test_a_texture_lies_on_a_mesh_by_its_coordinates_or_else_is_projected(write_map, tmp_path, repeat, coordinates):
    quarters = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]], np.uint8)
    Image.fromarray(quarters.repeat(32, 0).repeat(32, 1)).save(tmp_path / "quarters.png")
    corners = "v 0 1 -1\nv 0 -1 -1\nv 0 -1 1\nv 0 1 1\n"
    face = "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n" if coordinates else "f 1 2 3 4\n"
    (tmp_path / "sheet.obj").write_text(corners + face)
    head = f"""{FLAT_LIGHT[0]}<asset><texture type="2d" file="quarters.png"/><mesh file="sheet.obj" inertia="shell"/>
        <material name="m" texture="quarters" texrepeat="{repeat} {repeat}"/></asset>"""
    body = '<geom type="mesh" mesh="sheet" material="m" pos="1 0 0" contype="0" conaffinity="0"/>'
    image = render(load_map(write_map(body + FLAT_LIGHT[1], head)), [[0, 0, 0]], AHEAD, 32, 32).rgb[0]
    if coordinates:
        step = 16 // repeat
        np.testing.assert_allclose(image[step // 2 :: step, step // 2 :: step], np.tile(quarters, (repeat, repeat, 1)))
    else:
        assert {*map(tuple, image.reshape(-1, 3))} >= {*map(tuple, quarters.reshape(-1, 3))}


def test_meshes_and_height_fields_keep_their_shape_and_look_in_a_saved_map(write_map, tmp_path):
    body = """<geom type="mesh" mesh="ring" pos="3 1 1.5" euler="10 20 30"/><geom type="mesh" mesh="ring" pos="4 -1 2"/>
        <geom type="hfield" hfield="hills" pos="3 0 0" euler="5 -8 0"/>"""
    bare = load_map(write_map(body, f"<asset>{torus(12, 7)}{hills(5, 7)}</asset>"))
    for scene in (bare, dressed(bare, LooksConfig(), "test", np.uint64(3))):
        save_map(scene, tmp_path / "copy.xml")
        before, after = (render(s, [scene.start], AHEAD, 96, 96) for s in (scene, load_map(tmp_path / "copy.xml")))
        assert np.isclose(before.depth, after.depth, atol=1e-3).mean() > 0.999
        assert (before.segmentation == after.segmentation).mean() > 0.999
        for g in range(2):  # MuJoCo lays the texture of a height field from its own origin
            assert np.abs(before.rgb.astype(int) - after.rgb)[before.segmentation == g].mean() < 1.5


def test_the_canyon_is_large_and_its_straight_line_is_open_to_the_sky(tmp_path):
    scene = load_map(write_canyon(tmp_path))
    assert len(scene.shapes.patches) > 100_000
    assert clearance(scene, [[scene.start, scene.goal]]) > 0.3
    seen = render(scene, [scene.start], AHEAD).segmentation
    assert {-1, 0, 1, 2, 3} < set(seen.ravel())
