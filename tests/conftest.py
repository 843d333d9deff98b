import ctypes.util
import os

if ctypes.util.find_library("OSMesa"):  # before MuJoCo is imported: its renderer is a reference
    os.environ["MUJOCO_GL"] = "osmesa"

import mujoco
import numpy as np
import pytest
import torch

from icarus_mj import InputError, devices, load_map


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a CUDA GPU and the cuda extra; `python -m eval.gpu` runs these")


def pytest_collection_modifyitems(items):
    """Two workers begin on different kernels, so that each is compiled once. The longest files then go first."""
    order = ["rendering/test_photo", "physics/test_fleet", "scene/test_gen", "scene/test_tr", "vehicle/", "physics/"]
    order += ["randomization/", "rendering/", "scene/", "planning/", "train/", "eval/", "deploy/", ""]
    items.sort(key=lambda item: next(n for n, start in enumerate(order) if start in item.nodeid.partition("::")[0]))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            devices.resolve("cuda")
        except InputError as error:
            pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Tests compare with NumPy and bit for bit, so beside a GPU only those marked `gpu` may see it."""
    with pytest.MonkeyPatch.context() as patch:
        if torch.cuda.is_available() and not item.get_closest_marker("gpu"):
            patch.setenv("CUDA_VISIBLE_DEVICES", "")  # for the commands that they start
            patch.setattr(torch.cuda, "is_available", lambda: False)
        return (yield)


@pytest.fixture
def write_map(tmp_path):
    """Writes a map with a start at (0, 0, 1.5) and a goal 6 m along x, around the given geoms."""

    def write(body="", head="", name="map.xml", start='pos="0 0 1.5"', goal='pos="6 0 1.5" size="0.5"'):
        sites = "".join(f'<site name="{n}" {a} group="4"/>' for n, a in (("start", start), ("goal", goal)) if a)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"<mujoco>{head}<worldbody>{body}{sites}</worldbody></mujoco>", encoding="utf-8")
        return path

    return write


@pytest.fixture
def clutter(write_map):
    """A floor, and every kind of primitive at random poses: as a scene, a MuJoCo model and its data."""

    def make(seed, extra=""):
        rng = np.random.default_rng(seed)
        geoms = ['<geom type="plane" size="9 7 1" pos="0 0 -3"/>']
        for kind in ["sphere", "capsule", "ellipsoid", "cylinder", "box"] * 4:
            size, pos, quat = (
                " ".join(map(str, v)) for v in (rng.uniform(0.05, 1, 3), rng.uniform(-3, 3, 3), rng.normal(size=4))
            )
            geoms.append(f'<geom type="{kind}" size="{size}" pos="{pos}" quat="{quat}"/>')
        geoms.append('<geom type="box" size="9 0.1 9" pos="0 5 0"/>')
        path = write_map("".join(geoms) + extra)
        model = mujoco.MjModel.from_xml_path(str(path))
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        return load_map(path), model, data

    return make
