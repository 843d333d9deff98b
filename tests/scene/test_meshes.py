import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from icarus_mj import load_map, render
from icarus_mj.rendering.packets import DENSE_NODES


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


@pytest.mark.parametrize("offset", [0, 40])
def test_no_ray_leaves_a_closed_mesh(write_map, offset):
    scene = load_map(
        write_map(f'<geom type="mesh" mesh="ring" pos="{offset} 0 0"/>', f"<asset>{torus(90, 40)}</asset>")
    )
    quat = [[1, 0, 0, 0], *Rotation.random(15, np.random.default_rng(0)).as_quat(scalar_first=True)]
    assert (render(scene, [[offset, 1, 0]] * 16, quat, 255, 255).segmentation == 0).all()
