"""The CUDA path against the CPU's: compiled and run item by item, in Numba's simulator, and on a GPU if any."""

import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from icarus_mj import InputError, generate, load_map, render
from icarus_mj.launch import LAUNCHERS, STAND_IN
from icarus_mj.physics.clearance import swept_distance
from icarus_mj.planning.planner import Planner
from icarus_mj.rendering.config import QUALITIES, CameraConfig
from icarus_mj.rendering.nearness import nearness
from icarus_mj.rendering.renderer import Renderer
from icarus_mj.scene.tree import SEARCH
from icarus_mj.scene.worlds import Worlds
from icarus_mj.tables import Table
from randomization.config import Draw, LooksConfig
from randomization.imaging import ImagingConfig
from randomization.streams import episode_keys

pytest.importorskip("numba_cuda")
everywhere = pytest.mark.parametrize("device", [STAND_IN, pytest.param("cuda", marks=pytest.mark.gpu)])
KINDS = ["sphere", "capsule", "ellipsoid", "cylinder", "box"]
STUDIO = f"""<mujoco><asset>
<texture name="flat" type="2d" builtin="checker" width="32" height="32" rgb1="1 .2 .2" rgb2=".2 .2 1"/>
<texture name="cube" type="cube" builtin="checker" width="32" rgb1="1 1 .2" rgb2=".2 1 1"/>
<material name="flat" texture="flat" texrepeat="3 3"/><material name="cube" texture="cube"/>
<mesh name="spike" vertex="0 0 0  1 0 0  0 1 0  0 0 1.5"/>
<hfield name="hills" nrow="12" ncol="12" size="4 4 .5 .1" elevation="{" ".join(str(k * k % 7) for k in range(144))}"/>
</asset><worldbody><light pos="1 0 4" dir=".3 0 -1" cutoff="70"/><light directional="true" pos="0 0 9" dir=".3 .4 -1"/>
<geom type="hfield" hfield="hills" pos="3 0 -.4"/><geom type="mesh" mesh="spike" pos="3.5 .7 .3" material="flat"/>
{"".join(f'<geom type="{kind}" size=".3 .4 .5" pos="3 {k - 2} 2.2" euler="20 {30 * k} 0" material="{("flat", "cube")[k % 2]}"/>' for k, kind in enumerate(KINDS))}
<site name="start" pos="0 0 1.5"/><site name="goal" pos="6 0 1.5" size=".5"/></worldbody></mujoco>"""  # noqa: E501


@cache
def scenes():
    """Between them: every kind of geom, texture and light, meshes, foliage, motion, and trees small and large."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "studio.xml")).write_text(STUDIO, encoding="utf-8")
        found = [load_map(path), generate("corridor-medium", 1), generate("forest-easy", 1)]
    found.append(generate("spheres-easy", 1, movers=12))
    assert len(found[0].shapes.patches) and found[3].geoms["keys"].any()
    return found


def both(device):
    pair = Worlds.of(scenes()), Worlds.of(scenes(), device)
    for worlds in pair:
        worlds.time_s[:] = 1.3
    return pair


def flying(worlds, ids, seed=0):
    """Fast and turning enough for blur."""
    rng = np.random.default_rng(seed)
    pos = worlds.start[ids] + rng.uniform(0, 0.15, (len(ids), 1)) * (worlds.goal - worlds.start)[ids]
    quat = [1, 0, 0, 0] + 0.1 * rng.normal(size=(len(ids), 4))
    return np.hstack([pos, quat / np.linalg.norm(quat, axis=1, keepdims=True), 6 * rng.normal(size=(len(ids), 6))])


def dressed(worlds, quality, **imaging):
    renderer, ids = Renderer(worlds, quality, LooksConfig(), ImagingConfig(**imaging), "train"), np.arange(len(worlds))
    renderer.dress(ids, episode_keys(0, "cuda", ids, 0))
    return renderer


def assert_same_images(expected, frames):
    """A GPU divides roughly, so a ray that grazes an edge may differ, and move the metered exposure by a hair."""
    rgb, depth, geoms = (np.asarray(torch.as_tensor(image).cpu()) for image in frames)
    assert (rgb.shape, depth.shape, geoms.shape) == tuple(image.shape for image in expected)
    error = np.abs(rgb.astype(int) - expected.rgb).max(-1)
    assert expected.rgb.std() > 10 and (error > 2).mean() < 0.01 and error.mean() < 0.3
    assert np.isclose(depth, expected.depth, rtol=1e-3).mean() > 0.998
    assert (geoms == expected.segmentation).mean() > 0.998


def check_images(device, quality, camera, **imaging):
    pair, ids = both(device), np.array([3, 0, 1, 2, 0])
    view = ids, flying(pair[0], ids), np.arange(5), np.linspace(0, 0.4, 5)
    expected = dressed(pair[0], quality, **imaging).draw(camera, *view)
    frames = dressed(pair[1], quality, **imaging).draw(camera, *(torch.as_tensor(part, device=device) for part in view))
    assert all(image.device.type == torch.device(device).type for image in frames)
    assert_same_images(expected, frames)
    np.testing.assert_allclose(nearness(frames.depth, device).cpu(), nearness(frames.depth.cpu().numpy()), rtol=1e-5)


def check_clearance(device, count):
    (host, worlds), ids = both(device), np.arange(count) % 4
    rng = np.random.default_rng(0)
    paths = flying(host, ids)[:, None, :3] + rng.normal(0, 0.5, (count, 4, 3)).cumsum(1)
    expected = swept_distance(host, ids, paths, 0.5)
    assert expected.min() < 0.05 and expected.max() > 0.3
    for given in ((ids, paths), (torch.as_tensor(ids, device=device), torch.as_tensor(paths, device=device).float())):
        np.testing.assert_allclose(swept_distance(worlds, *given, 0.5).cpu(), expected, atol=2e-4)
    assert (swept_distance(worlds, ids, paths, 0.5, device="cpu") == expected).all()


@everywhere
@pytest.mark.parametrize("quality", QUALITIES)
@pytest.mark.parametrize("camera", [CameraConfig(), CameraConfig(45, 27, 150, lens="fisheye", tilt_deg=10)])
def test_images_are_the_cpus(device, quality, camera):
    check_images(device, quality, camera, depth_noise=Draw([0.01]))


@everywhere
def test_clearances_are_the_cpus(device):
    check_clearance(device, 400)


@everywhere
def test_the_planners_advice_is_the_cpus(device):
    pair, ids = both(device), np.arange(4)
    planners = [Planner(worlds, 0.19, 3.0) for worlds in pair]
    directions = torch.nn.functional.normalize(torch.randn(30, 3, generator=torch.Generator().manual_seed(0)), dim=1)
    for _ in range(2):  # the second time, one field is new
        pos, quat, vel, _ = np.split(flying(pair[0], ids), [3, 7, 10], axis=1)
        for expected, got in zip(
            *(planner.advise(directions, pos, quat, vel / 3) for planner in planners), strict=True
        ):
            torch.testing.assert_close(got.cpu(), expected, rtol=1e-3, atol=1e-2)
        for worlds in pair:
            worlds.put([2], [scenes()[1]])


@everywhere
def test_new_scenes_and_looks_reach_the_device_and_nothing_else_is_sent(device, monkeypatch):
    pair, ids, camera = both(device), np.arange(4), CameraConfig(16, 16)
    renderers, sent, put = [dressed(worlds, "fast") for worlds in pair], [], Table.put
    monkeypatch.setattr(Table, "put", lambda table, where, rows: sent.append(rows.nbytes) or put(table, where, rows))
    totals = []
    for episode in range(40):  # enough for the pools to be packed anew
        scene, changed = generate("corridor-medium", 10 + episode), ids[[episode % 4]]
        sent.clear()
        for renderer in renderers:
            renderer.worlds.put(changed, [scene])
            renderer.dress(changed, episode_keys(0, "cuda", changed, episode))
        assert_same_images(*(renderer.draw(camera, ids, flying(pair[0], ids)) for renderer in renderers))
        totals.append(sum(sent) / sum(array.nbytes for array in scene.shapes))
    assert np.median(totals) < 2 < max(totals[1:])
    sent.clear()
    assert renderers[1].draw(camera, ids, flying(pair[0], ids), segmentation=False).segmentation.numel() == 0
    assert not sent


@everywhere
@pytest.mark.parametrize("quality", QUALITIES)
def test_render_returns_arrays_from_any_device_and_for_no_views(device, quality):
    view = scenes()[0], [[0, 0, 1.5]], [[1, 0, 0, 0]], 24, 16, 90, quality
    frames = render(*view, device=device)
    assert all(isinstance(image, np.ndarray) for image in frames)
    assert_same_images(render(*view), frames)
    assert render(scenes()[0], np.zeros((0, 3)), np.zeros((0, 4)), *view[3:], device=device).rgb.shape == (0, 16, 24, 3)


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_render_refuses_a_device_that_is_absent(device):
    with pytest.raises(InputError, match="device"):
        render(scenes()[0], [[0, 0, 1.5]], [[1, 0, 0, 0]], device=device)


def test_pixels_stay_in_registers_and_single_precision():
    for quality in QUALITIES:
        frames = render(scenes()[0], [[0, 0, 1.5]], [[1, 0, 0, 0]], 8, 8, quality=quality, device=STAND_IN)
    nearness(torch.from_numpy(frames.depth), STAND_IN)
    ours = [launcher for launcher in LAUNCHERS if launcher.function.__module__.startswith("icarus_mj.rendering")]
    assert len(ours) == 7 and all(launcher.binaries for launcher in ours)
    for launcher in ours:
        name, ptx = launcher.function.__name__, next(iter(launcher.binaries.values())).ptx
        local_bytes = sum(map(int, re.findall(r"__local_depot\d+\[(\d+)\]", ptx)))
        assert ".target sm_90" in ptx and ptx.count("ld.global.u8") < 20
        assert local_bytes <= (SEARCH.itemsize + 8 if name.startswith("draw") else 0), name
        if name not in ("set_up", "expose"):  # which run once a view. Elsewhere only placing what moves takes doubles.
            assert ptx.count(".f64") <= (0.025 * ptx.count(";") if name.startswith("draw") else 0), name


def test_the_simulator_gives_the_cpus_images_and_clearances():
    subprocess.run([sys.executable, __file__], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True)


if __name__ == "__main__":
    for quality in QUALITIES:
        check_images(STAND_IN, quality, CameraConfig(20, 12))
    check_clearance(STAND_IN, 130)
    assert not any(launcher.binaries for launcher in LAUNCHERS)
