import ctypes.util
import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from icarus_mj import Env, generate, load_map
from icarus_mj.config import load_config
from icarus_mj.env_config import EnvConfig
from icarus_mj.plain import opengl, pictures
from icarus_mj.plain.referee import referee
from icarus_mj.rendering.filament import has_vulkan
from icarus_mj.rendering.renderer import Renderer
from icarus_mj.scene.worlds import Worlds

HAS = {"mujoco": ctypes.util.find_library("OSMesa"), "filament": has_vulkan()}
both = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.skipif(not HAS[name], reason="no graphics library")) for name in HAS]
)
POSE = np.array([[0, 0.2, 1.4, 0.985, 0.1, -0.05, 0.13, 0, 0, 0, 0, 0, 0]])
POSE[:, 3:7] /= np.linalg.norm(POSE[:, 3:7])


def stage(name, scenes, **settings):
    cfg, worlds = load_config(EnvConfig, {"renderer": name, **settings}), Worlds.of(scenes)
    renderer = referee(cfg, worlds, worlds, "train")[0]
    renderer.dress(np.arange(len(scenes)), np.arange(len(scenes), dtype=np.uint64))
    return cfg, renderer


@both
@pytest.mark.parametrize(
    "camera",
    [
        {"width": 80, "height": 60, "intrinsics": [40, 52, 33, 35], "tilt_deg": 12, "position": [0.2, 0.1, -0.1]},
        {"lens": "fisheye", "fovy": 130, "distortion": [-0.03, 0]},
    ],
)
def test_things_are_where_and_when_the_policys_camera_sees_them(write_map, name, camera):
    colours = "".join(f'<material name="{k}" rgba="{k == 0:d} {k == 1:d} {k == 2:d} 1"/>' for k in range(3))
    head = f"""<asset>{colours}</asset><visual><headlight ambient=".7 .7 .7"/></visual>
        <custom><numeric name="path:m" data="0 0 0 0 4 0"/><numeric name="timing:m" data="1 0"/></custom>"""
    body = """<light diffuse="0 0 0"/><geom type="box" size=".01 .6 .5" pos="2.5 2.6 2.6" material="0"/>
        <geom type="box" size=".01 .6 .5" pos="2.5 -.8 2.6" material="1"/>
        <body name="m" mocap="true" pos="2.5 -1 1.4"><geom type="box" size=".01 .6 .5" material="2"/></body>"""
    errors = {"mount_angle": {"values": [0.06]}, "center": {"values": [0.05]}, "focal": {"values": [0.85]}}
    cfg, renderer = stage(name, [load_map(write_map(body, head))], camera=camera, imaging=errors, quality="fast")
    renderer.worlds.time_s[:] = 0.7
    frames = renderer.draw(cfg.camera, np.array([0]), POSE, delay_s=0.2)
    for geom in range(3):
        shown, true = (frames.rgb.argmax(-1) == geom) & (frames.rgb.max(-1) > 60), frames.segmentation == geom
        assert true.sum() > 25 and shown.sum() == pytest.approx(true.sum(), rel=0.3)
        np.testing.assert_allclose(np.argwhere(shown).mean(0), np.argwhere(true).mean(0), atol=0.5)


@both
def test_pictures_wear_the_episodes_looks_in_any_order_and_with_no_memory(name, monkeypatch):
    scenes, ids = [generate("corridor-easy", 0)] * 3, np.arange(3)
    (cfg, renderer), poses = stage(name, scenes), POSE.repeat(3, 0)
    theirs, builtin = (
        renderer.draw(cfg.camera, ids, poses).rgb,
        Renderer(renderer.worlds, "photo", cfg.looks, cfg.imaging, "train"),
    )
    builtin.dress(ids, ids.astype(np.uint64))
    ours = builtin.draw(cfg.camera, ids, poses).rgb
    apart = np.abs(theirs[:, None].astype(float) - ours).mean((2, 3, 4))
    assert (apart.argmin(1) == ids).all()
    np.testing.assert_allclose(theirs.mean((1, 2, 3)), ours.mean((1, 2, 3)), rtol=0.15)

    monkeypatch.setattr(pictures, "MAX_BYTES", 0)
    forgetful = stage(name, scenes)[1]
    assert (forgetful.draw(cfg.camera, ids[::-1], poses).rgb[::-1] == theirs).all()
    assert len(renderer._sets) == 3 and not len(forgetful._sets)
    renderer.dress(ids[:2], np.array([7, 8], np.uint64))
    assert len(renderer._sets) == 1


@pytest.mark.skipif(not HAS["mujoco"], reason="needs OSMesa")
def test_a_blind_vehicle_sees_another_world_and_touches_its_own():
    cfg = load_config(EnvConfig, {"renderer": "mujoco", "num_envs": 1})
    sighted, blind = Env(cfg), Env(cfg, blind=True)
    assert (sighted.reset()["image"] != blind.reset()["image"]).float().mean() > 0.5
    steps = [env.step(env.last_action) for env in (sighted, blind)]
    assert (steps[0].obs["privileged"] == steps[1].obs["privileged"]).all()
    assert "imaging.exposure" in steps[0].ended.draws and "imaging.noise" not in steps[0].ended.draws


def test_without_a_graphics_library_the_message_says_what_to_install(monkeypatch, tmp_path):
    for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"):
        monkeypatch.setenv(name, str(tmp_path / "none.json"))
    monkeypatch.setenv("MUJOCO_GL", "egl")
    with pytest.raises(OSError, match=r"MUJOCO_GL=egl .* apt-get install"):
        opengl.back_end()
    cfg = EnvConfig(renderer="filament", num_envs=1)
    with pytest.raises(OSError, match="apt-get install mesa-vulkan-drivers"):
        Env(cfg)
    Env(dataclasses.replace(cfg, images=False)).reset()


@pytest.mark.skipif(not HAS["mujoco"], reason="needs OSMesa")
def test_without_egl_or_any_setting_osmesa_is_found(monkeypatch, tmp_path):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_FILENAMES", str(tmp_path / "none.json"))
    for name in ("MUJOCO_GL", "PYOPENGL_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert opengl.back_end() == "osmesa"


@pytest.mark.skipif(not HAS["mujoco"], reason="needs OSMesa")
def test_torchs_optimisers_can_be_used_after_opengl_was_found():
    code = "from icarus_mj.plain import opengl; opengl._context(); import torch; torch.optim.Adam([torch.ones(1)])"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"MUJOCO_GL": ""}, check=True)


@both
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_frames(write_map, name):
    cfg, renderer = stage(name, [load_map(write_map('<geom size="1" pos="3 0 1"/>'))] * 2)
    megabytes = []
    for frames in (10, 150):
        renderer.draw(cfg.camera, np.arange(frames) % 2, POSE.repeat(frames, 0))
        megabytes.append(int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024)
    assert megabytes[1] - megabytes[0] < 40
