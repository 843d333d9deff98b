import numpy as np
import pytest
from PIL import Image

from eval import sheet
from icarus_mj import load_map

SMALL = ["--count", "1", "camera.width=48", "camera.height=32"]


def test_it_writes_a_picture_and_a_dressed_map_of_each_world_and_overwrites_nothing(tmp_path, capsys):
    sheet.main(["--maps", "corridor-easy", "spheres-easy", "--out", str(tmp_path), "world.movers=2", *SMALL])
    picture = np.asarray(Image.open(tmp_path / "sheet.png"))
    assert picture.shape[1] == 2 * 48 + 3 * 4 and min(picture[4:36, x : x + 48].std() for x in (4, 56)) > 5
    scene = load_map(tmp_path / "01-spheres-easy.xml")
    assert (scene.geoms["material"] >= 0).all() and (scene.geoms["keys"] > 0).sum() == 2 and scene.bounds is not None
    with pytest.raises(SystemExit):
        sheet.main(["--maps", "corridor-hard", "--out", str(tmp_path), *SMALL])
    assert "is in use" in capsys.readouterr().err and not list(tmp_path.glob("*hard*"))


def test_it_shows_tracks(tmp_path):
    sheet.main(["--maps", "track-hard", "--out", str(tmp_path), "world.track.gates=3", *SMALL])
    assert len(load_map(tmp_path / "00-track-hard.xml").gates) == 3 and (tmp_path / "sheet.png").exists()


@pytest.mark.parametrize("words", [["--maps", "cave-easy"], ["world.kind=forest"], ["looks.wlid=[0,0]"]])
def test_bad_input_leaves_no_folder(tmp_path, words, capsys):
    with pytest.raises(SystemExit):
        sheet.main([*words, "--out", str(tmp_path / "new"), *SMALL])
    assert capsys.readouterr().err.count("\n") == 1 and not (tmp_path / "new").exists()
