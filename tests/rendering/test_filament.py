import dataclasses

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from icarus_mj import InputError, load_map, render, save_map
from icarus_mj.rendering.filament import has_vulkan, render_filament
from icarus_mj.scene.mjcf_lights import BOUNCE_SHARE
from icarus_mj.scene.scene import LIGHT, Lighting, Material

needs_vulkan = pytest.mark.skipif(not has_vulkan(), reason="needs a Vulkan driver, such as mesa-vulkan-drivers")
AHEAD = [[1, 0, 0, 0]]


def test_without_a_driver_the_message_says_what_to_install(write_map, monkeypatch, tmp_path):
    for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(name, str(tmp_path / "none.json"))
    with pytest.raises(OSError, match="apt-get install mesa-vulkan-drivers"):
        render_filament(write_map(), [[0, 0, 0]], AHEAD)


@needs_vulkan
def test_a_skybox_lies_as_in_filament_before_and_after_saving(write_map, tmp_path):
    quarters = 255 * np.eye(3, dtype=np.uint8)[np.random.default_rng(0).integers(3, size=(12, 2))]
    Image.fromarray(quarters.repeat(32, 0).repeat(32, 1)).save(tmp_path / "sky.png")
    path = write_map(head='<asset><texture type="skybox" file="sky.png" gridsize="6 1" gridlayout="RLUDFB"/></asset>')
    scene, turns = load_map(path), Rotation.random(10, np.random.default_rng(1)).as_quat(scalar_first=True)
    save_map(scene, tmp_path / "copy.xml")
    cameras = np.zeros((10, 3)), turns, 32, 32
    ours = render(scene, *cameras, quality="photo", imaging={"strength": 0.0}).rgb.argmax(-1)
    for file in (path, tmp_path / "copy.xml"):
        assert (render_filament(file, *cameras).argmax(-1) == ours).mean() > 0.95


@needs_vulkan
@pytest.mark.parametrize("size", [".1 4 2", "4 4 2"])
def test_a_saved_wall_has_its_stripes_at_true_scale_in_filament(write_map, tmp_path, size):
    scene = load_map(
        write_map(f'<geom type="box" size="{size}" pos="{2 + float(size.split()[0])} 0 0" rgba="1 1 1 1"/>')
    )
    checks = np.repeat(255 * (np.indices((64, 64)) // 32).sum(0)[None, ..., None] % 510, 3, 3).astype(np.uint8)
    material = Material((1, 1, 1), texture=checks, repeat=(2, 2))  # one repeat a metre
    lighting = Lighting(np.zeros(0, LIGHT), ambient=(0.8, 0.8, 0.8))
    save_map(dataclasses.replace(scene, materials=(material,), lighting=lighting), tmp_path / "wall.xml")
    cameras = [[0, 0.25, 0.25]], AHEAD, 96, 96, 80
    for image in (
        render(load_map(tmp_path / "wall.xml"), *cameras).rgb,
        render_filament(tmp_path / "wall.xml", *cameras),
    ):
        white = image[0, :, :, 1] > 100
        assert np.diff(white[48]).sum() == np.diff(white[:, 48]).sum() == 6


@needs_vulkan
def test_a_saved_lamp_is_as_bright_in_filament_and_casts_a_shadow(write_map, tmp_path):
    body = '<geom type="plane" size="9 9 1" rgba=".8 .8 .8 1"/><geom size=".2" pos="0 .5 1" rgba="1 1 1 1"/>'
    lamp = np.zeros(1, LIGHT)
    lamp["pos"], lamp["dir"], lamp["color"], lamp["attenuation"] = (0, 0, 2), (0, 0, -1), 1.0, (1, 0, 0.25)
    lamp["exponent"], lamp["shadow"] = 1, True
    save_map(dataclasses.replace(load_map(write_map(body)), lighting=Lighting(lamp, (0, 0, 0))), tmp_path / "lit.xml")
    under, shaded = (
        render_filament(tmp_path / "lit.xml", [[0, 0, 0.5], [0, 1, 0.5]], [[1, 0, 1, 0]] * 2, 16, 16, 10) / 255
    )
    albedo, arriving = 0.8**2.2, 1 / (1 + 0.25 * 2**2)
    assert under.mean() ** 2.2 == pytest.approx(albedo * arriving * (1 + BOUNCE_SHARE), rel=0.2)
    assert shaded.mean() ** 2.2 < 0.3 * under.mean() ** 2.2
    dimmed = render_filament(tmp_path / "lit.xml", [[0, 0, 0.5]], [[1, 0, 1, 0]], 16, 16, 10, stops=-1) / 255
    assert dimmed.mean() ** 2.2 == pytest.approx(under.mean() ** 2.2 / 2, rel=0.2)


@needs_vulkan
def test_a_metal_cube_texture_is_refused_but_its_saved_copy_is_drawn(write_map, tmp_path):
    head = """<asset><texture name="t" builtin="flat" rgb1="0 1 0" rgb2="0 1 0" width="4"/>
        <material name="tin" texture="t" metallic=".5"/></asset>"""
    path = write_map('<geom size="1" pos="2 0 0" material="tin"/>', head)
    with pytest.raises(InputError, match="material tin"):
        render_filament(path, [[0, 0, 0]], AHEAD)
    save_map(load_map(path), tmp_path / "copy.xml")
    assert render_filament(tmp_path / "copy.xml", [[0, 0, 0]], AHEAD, 16, 16)[0, 8, 8].argmax() == 1
    assert load_map(tmp_path / "copy.xml").materials[0].metallic == 0.5
