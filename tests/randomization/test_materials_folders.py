import subprocess

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from randomization.materials import folders
from randomization.materials.folders import load_folder


def save(file, color, size=(16, 16), mode="RGB"):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, color).save(file)


def save_exr(file, color):
    planes = np.repeat(np.array(color, "<f4")[[1, 2, 0] if len(color) == 3 else [0]], 16 * 16)
    source = ["-f", "rawvideo", "-pix_fmt", "gbrpf32le" if len(color) == 3 else "grayf32le", "-s", "16x16", "-i", "-"]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source, "-format", "half", str(file)]
    subprocess.run(command, input=planes.tobytes(), check=True)


def only(folder):
    (texture,) = load_folder(str(folder))
    return texture


@pytest.mark.parametrize(("normals", "up"), [(["NormalGL"], 200), (["NormalDX"], 56), (["NormalDX", "NormalGL"], 200)])
def test_an_ambientcg_set_is_one_texture(tmp_path, normals, up):
    maps = {"Color": (200, 100, 50), "Roughness": (70,) * 3, "Metalness": (30,) * 3, "AmbientOcclusion": (128,) * 3}
    for name, color in (maps | {"Displacement": 0, "Opacity": 0} | dict.fromkeys(normals, (100, 200, 230))).items():
        save(tmp_path / f"Bricks076A_1K-PNG_{name}.png", color)
    save(tmp_path / "Bricks076A.png", 0)
    texture = only(tmp_path)
    assert (texture.kind, texture.size_m, texture.paintable) == ("brick", 2, False)
    assert texture.detail[3, 3].tolist() == pytest.approx([100, up, 70, 30], abs=1)
    assert texture.albedo[3, 3].tolist() == pytest.approx([146, 73, 37], abs=1)  # half the light


def test_a_poly_haven_set_may_pack_its_maps(tmp_path):
    for name, color in {"diff": (90, 80, 70), "arm": (255, 60, 220), "nor_dx": (128, 60, 230), "rough_ao": 0}.items():
        save(tmp_path / "textures" / f"rusty_metal_{name}_1k.png", color)
    texture = only(tmp_path)
    assert texture.kind == "metal" and texture.albedo[0, 0].tolist() == [90, 80, 70]
    assert texture.detail[0, 0].tolist() == pytest.approx([128, 195, 60, 220], abs=1)


def test_a_plain_photograph_is_the_colour_of_the_maps_beside_it(tmp_path):
    files = {"brick": (90, 80, 70), "brick_Normal_OpenGL": (100, 200, 230), "brick_rough": (60, 60, 60)}
    for name, color in files.items():
        save(tmp_path / f"{name}.png", color)
    texture = only(tmp_path)
    assert texture.albedo[0, 0].tolist() == [90, 80, 70]
    assert texture.detail[0, 0].tolist() == pytest.approx([100, 200, 60, 0], abs=1)


def test_exr_data_maps_stay_linear(tmp_path):
    save(tmp_path / "pine_bark_diff_4k.jpg", (90, 80, 70))
    save_exr(tmp_path / "pine_bark_nor_gl_4k.exr", (0.25, 0.75, 0.85))
    save_exr(tmp_path / "pine_bark_rough_4k.exr", (0.4,))
    assert only(tmp_path).detail[0, 0].tolist() == pytest.approx([64, 192, 102, 0], abs=1)


def test_displacement_stands_in_for_a_normal_map(tmp_path):
    save(tmp_path / "slope_diff_1k.png", 0)
    Image.linear_gradient("L").save(tmp_path / "slope_disp_1k.png")  # stands out more at the bottom
    right, up = only(tmp_path).detail[8, 8, :2]
    assert right == 128 and up > 128


@pytest.mark.parametrize(
    ("name", "mode", "color", "expected"),
    [
        ("a.JPG", "L", 90, (90, 90, 90)),
        ("a.jpeg", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
        ("a.png", "P", (10, 120, 30), (10, 120, 30)),
        ("a.png", "I;16", 25700, (100, 100, 100)),
        ("a.tiff", "F", 0.2, (51, 51, 51)),
        ("a.webp", "RGB", (40, 90, 160), (40, 90, 160)),
        ("scrap_metal.png", "RGB", (40, 90, 160), (40, 90, 160)),
    ],
)
def test_photographs_of_every_mode(tmp_path, name, mode, color, expected):
    save(tmp_path / name, color, (40, 20), mode)
    texture = only(tmp_path)
    assert texture.albedo.shape == (16, 16, 3)
    assert texture.albedo[5, 5].tolist() == pytest.approx(expected, abs=3)
    assert texture.detail[5, 5].tolist() == [128, 128, 204, 0]


def test_clear_texels_take_the_colour_of_the_rest(tmp_path):
    image = Image.new("RGBA", (16, 16), (255, 0, 255, 0))
    image.paste((20, 140, 60, 255), (0, 0, 8, 16))
    image.save(tmp_path / "a.png")
    assert only(tmp_path).albedo[8, 14].tolist() == pytest.approx([20, 140, 60], abs=3)


def test_photographs_are_turned_upright_cropped_and_reduced(tmp_path):
    image, exif = Image.new("RGB", (1600, 1100), "red"), Image.Exif()
    image.paste("white", (200, 0, 800, 1100))
    image.paste("black", (800, 0, 1400, 1100))
    exif[0x0112] = 6  # the left side is the top
    image.save(tmp_path / "a.jpg", exif=exif)
    albedo = only(tmp_path).albedo
    assert albedo.shape == (512, 512, 3) and albedo[:240].min() > 240 and albedo[272:].max() < 15


def test_kinds_come_from_the_nearest_name(tmp_path):
    names = {"1/IMG_1": "any", "2/design": "any", "3/WoodFloor051": "wood", "4/Ground037": "soil"}
    names |= {"5 grass/IMG_2": "grass", "6 grass/forest_rocks": "rock"}
    for name in names:
        save(tmp_path / "mine" / f"{name}.png", 0)
    assert [texture.kind for texture in load_folder(str(tmp_path / "mine"))] == list(names.values())


def test_hidden_files_are_skipped_and_links_followed_once(tmp_path):
    save(tmp_path / "a.png", 0)
    for name in ("._a.png", "__MACOSX/a.png", ".cache/a.png", "notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("not an image")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(load_folder(str(tmp_path))) == 1


def test_a_folder_of_probes_has_no_textures(tmp_path):
    (tmp_path / "sky.hdr").touch()
    assert load_folder(str(tmp_path)) == ()


def test_bad_folders_are_named(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="absent: no such folder"):
        load_folder(str(tmp_path / "absent"))
    with pytest.raises(ValueError, match=f"{tmp_path.name}: holds no images"):
        load_folder(str(tmp_path))
    save(tmp_path / "a.png", 0)
    save(tmp_path / "b.png", 0)
    monkeypatch.setattr(folders, "MAX_TEXTURES", 1)
    with pytest.raises(ValueError, match="holds 2 textures"):
        load_folder(str(tmp_path))


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg", "cut_diff_1k.exr"])
def test_a_damaged_image_is_named_in_one_line(tmp_path, name):
    file = tmp_path / name
    save_exr(file, (0.5,)) if name.endswith("exr") else Image.effect_noise((64, 64), 50).save(file)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(ValueError, match=name) as caught:
        load_folder(str(tmp_path))
    assert "\n" not in str(caught.value)


def test_a_set_without_colour_is_refused(tmp_path):
    save(tmp_path / "Rock030_2K-JPG_NormalGL.jpg", 0)
    with pytest.raises(ValueError, match=r"NormalGL\.jpg: its set has no colour map"):
        load_folder(str(tmp_path))
