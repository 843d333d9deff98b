"""Every release opens the files that earlier ones wrote. write_samples.py made each folder here."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import optuna
import pytest
import torch

from eval import suite
from icarus_mj import load_map, load_policy, storage
from train import ppo, sweep


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name, autouse=True)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "samples"))


def answers(group):
    with np.load("answers.npz") as stored:
        return {name.partition("/")[2]: stored[name] for name in stored if name.startswith(f"{group}/")}


def test_a_policy_gives_the_actions_that_it_gave():
    obs = {name: torch.from_numpy(value) for name, value in answers("obs").items()}
    np.testing.assert_allclose(load_policy("policy.pt")(obs), answers("policy")["action"], atol=1e-3)


def test_an_export_gives_the_action_that_it_gave():
    pytest.importorskip("onnxruntime")
    from icarus_mj.deploy.exported import Exported

    action, _ = Exported("policy.onnx").step(answers("inputs"))
    np.testing.assert_allclose(action, answers("export")["action"], atol=1e-3)


def test_a_map_holds_what_was_saved():
    scene = load_map("map.xml")
    found = {"pos": scene.geoms["pos"], "half": scene.geoms["half"], "texture": scene.materials[0].texture}
    for name, value in answers("map").items():
        np.testing.assert_allclose(found[name] if name in found else getattr(scene, name), value, atol=1e-5)


def test_a_run_goes_on():
    before = storage.load(Path("run/last.pt"))
    ppo.main(["--resume", "run", "steps=48"])
    after = storage.load(Path("run/last.pt"))
    assert [row["steps"] for row in after["history"]] == [16, 32, 48]
    assert any(not torch.equal(after["weights"][name], value) for name, value in before["weights"].items())


def test_results_are_known_as_such_and_keep_their_keys_and_columns(capsys):
    def names():
        with Path("suite/episodes.csv").open(encoding="utf-8", newline="") as file:
            return {*next(csv.reader(file)), *json.loads(Path("suite/summary.json").read_bytes())}

    before, words = names(), ["--policy", "straight", "--maps", "map.xml", "--seeds", "1", "--wind", "1"]
    with pytest.raises(SystemExit, match="2"):
        suite.main([*words, "--out", "suite"])
    assert "holds results of other" in capsys.readouterr().err
    suite.main([*words, "--out", "suite", "--overwrite"])
    assert before <= names()


def test_newer_results_are_not_overwritten(capsys):
    file = Path("suite/summary.json")
    file.write_text(newer := json.dumps(json.loads(file.read_bytes()) | {"format": 99}))
    with pytest.raises(SystemExit, match="2"):
        suite.main(["--policy", "straight", "--maps", "map.xml", "--seeds", "1", "--out", "suite", "--overwrite"])
    assert "has format 99" in capsys.readouterr().err and file.read_text() == newer


def test_a_sweep_reports_its_scores_unless_it_is_newer(capsys):
    def runs():
        return json.loads(Path("sweep/summary.json").read_bytes())["arms"][0]["runs"]

    before, words = runs(), ["sweep.yaml", "--out", "sweep", "--report"]
    Path("sweep/summary.json").unlink()
    sweep.main(words)
    assert before[0]["scores"].items() <= runs()[0]["scores"].items()
    optuna.load_study(study_name=None, storage="sqlite:///sweep/study.db").set_user_attr("format", 99)
    with pytest.raises(SystemExit, match="2"):
        sweep.main(words)
    assert "has format 99" in capsys.readouterr().err


def test_a_checkpoint_that_lacks_a_part_is_refused(capsys):
    storage.save(storage.load(Path("run/last.pt")) | {"trainer": {}}, Path("run/last.pt"))
    with pytest.raises(SystemExit, match="2"):
        ppo.main(["--resume", "run"])
    assert "run: this release cannot go on with it" in capsys.readouterr().err
