import subprocess

import imageio_ffmpeg
import numpy as np
import pytest

from randomization.materials.skies import LUMINANCE, load_probes, sky_bank


def ray(row, column, height):
    polar, azimuth = np.pi * (row + 0.5) / height, np.pi - 2 * np.pi * (column + 0.5) / (2 * height)
    return np.array([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)])


def on_the_level(radiance):
    """Irradiance / π (3,)."""
    polar = np.pi * (np.arange(len(radiance)) + 0.5) / len(radiance)
    return np.maximum(np.sin(2 * polar), 0) @ radiance.mean(1) * np.pi / len(radiance)


def save_hdr(file, radiance):
    size = f"{radiance.shape[1]}x{len(radiance)}"
    source = ["-f", "rawvideo", "-pix_fmt", "gbrpf32le", "-s", size, "-i", "-"]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source, "-c:v", "hdr", "-f", "image2pipe", "-"]
    planes = radiance.astype("<f4").transpose(2, 0, 1)[[1, 2, 0]].tobytes()
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(subprocess.run(command, input=planes, capture_output=True, check=True).stdout)


def test_every_sky_lights_white_ground_to_one():
    for sky in sky_bank("train"):
        assert sky.radiance.shape == (128, 256, 3) and sky.radiance.dtype == np.float32
        assert sky.radiance.min() > 0 and sky.radiance.max() < 10
        assert np.linalg.norm(sky.sun_dir) == pytest.approx(1)
        assert 15 <= np.degrees(np.arcsin(sky.sun_dir[2])) <= 65
        assert (on_the_level(sky.radiance) + sky.sun_color * sky.sun_dir[2]) @ LUMINANCE == pytest.approx(1, abs=0.01)
    assert {bool(sky.sun_color.any()) for sky in sky_bank("train")} == {True, False}


def test_a_clear_sky_glows_where_its_sun_is():
    sky = sky_bank("train")[0]
    row, column = np.unravel_index((sky.radiance @ LUMINANCE).argmax(), (128, 256))
    assert ray(row, column, 128) @ sky.sun_dir > 0.999


def test_splits_share_no_sky():
    skies = [sky.radiance.tobytes() for split in ("train", "validation", "test") for sky in sky_bank(split)]
    assert len(set(skies)) == 30


@pytest.mark.parametrize("height", [64, 300])
def test_taking_out_the_sun_keeps_the_energy(tmp_path, height):
    radiance = np.full((height, 2 * height, 3), (0.25, 0.5, 1.0))
    row, column = height // 4, height // 3
    radiance[row, column] = np.array([1, 0.75, 0.5]) * 2.0 ** np.ceil(np.log2(height**2))
    save_hdr(tmp_path / "noon" / "100%d sun.HDR", radiance)
    (sky,) = load_probes(str(tmp_path))
    assert len(sky.radiance) == min(height, 256)
    assert sky.sun_dir @ ray(row, column, height) > 0.9999
    light = on_the_level(radiance)
    assert on_the_level(sky.radiance) + sky.sun_color * sky.sun_dir[2] == pytest.approx(
        light / (light @ LUMINANCE), 0.01
    )
    assert np.allclose(sky.radiance, radiance[0, 0] / (light @ LUMINANCE), 0.02)


def test_a_dim_lamp_is_no_sun(tmp_path):
    radiance = np.ones((32, 64, 3))
    radiance[8, 8] = 16
    save_hdr(tmp_path / "grey.hdr", radiance)
    (sky,) = load_probes(str(tmp_path / "grey.hdr"))
    assert not sky.sun_color.any() and sky.radiance[8, 8, 0] == pytest.approx(16 * sky.radiance[0, 0, 0])


@pytest.mark.parametrize("fault", ["missing", "empty", "text", "cut", "square", "black"])
def test_a_bad_probe_is_named_in_one_line(tmp_path, fault):
    file = tmp_path / "bad.hdr"
    if fault in ("empty", "text"):
        file.write_text("" if fault == "empty" else "not a probe")
    elif fault != "missing":
        save_hdr(file, np.random.default_rng(0).random((32, 32 if fault == "square" else 64, 3)) * (fault != "black"))
    if fault == "cut":
        file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    with pytest.raises(ValueError, match=r"bad\.hdr") as caught:
        load_probes(str(file))
    assert "\n" not in str(caught.value)
