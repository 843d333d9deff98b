import json
import signal
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from eval import suite
from icarus_mj import InputError, load_policy, storage
from icarus_mj.policy.file import default_policy
from icarus_mj.tasks.config import DEFAULT_REWARDS
from icarus_mj.vehicle.load import load_airframe, save_airframe
from train.ppo import main
from train.presets import presets
from train.schedule import Schedule
from train.setup import fresh, resumed
from train.start import started
from train.trainer import Trainer

SHORT = ["smoke", "world.corridor.time_limit_s=1", "ppo.horizon=8", "steps=1024"]
QUICK = [*SHORT, "validation.video=false", "validation.episodes=2"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def weights(folder):
    return storage.load(Path(folder) / "last.pt")["weights"]


def same(a, b):
    return all(torch.equal(a[name], b[name]) for name in a)


def refused(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(words)
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code == 2
    return line


def test_a_run_leaves_all_that_it_promises(capsys):
    assert default_policy() == "navigator"
    main([*SHORT, "--seed", "3"])
    (folder,) = Path("runs").iterdir()
    assert default_policy() == str(folder) and "after imitation" in capsys.readouterr().out
    progress = json.loads((folder / "progress.json").read_text())
    assert "success" in progress["validation"] and progress["collapses"] == []
    assert "seed: 3" in (folder / "config.yaml").read_text() and "mujoco" in json.loads(
        (folder / "versions.json").read_text()
    )
    assert (folder / "curves.png").stat().st_size > 10_000
    assert sorted(path.name[11:] for path in (folder / "videos").iterdir()) == ["imitation.mp4", "ppo.mp4"]
    for name in ("best.pt", "last.pt", "imitation.pt"):
        load_policy(folder / name)
    board = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert {f"reward/{name}" for name in DEFAULT_REWARDS["navigate"]} | {"imitation/regret", "ppo/kl"} <= set(
        board.Tags()["scalars"]
    )
    assert [event.value for event in board.Scalars("stage/ppo")] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "variant", [[], ["imitation.share=0", "ppo.action_repeat=4", "curriculum={preset: wind, promote_at: 0, window: 2}"]]
)
def test_interrupted_runs_end_with_the_weights_of_an_unbroken_one(monkeypatch, capsys, variant):
    settings = [*QUICK, *variant]
    main([*settings, "--out", "whole"])
    assert ("steps. steady\n" in capsys.readouterr().out) == bool(variant)
    update = Trainer.update
    monkeypatch.setattr(Trainer, "update", lambda self: signal.raise_signal(signal.SIGINT) or update(self))
    for words in ([*settings, "--out", "broken"], ["--resume", "broken"], ["--resume", "broken"]):
        with pytest.raises(SystemExit, match="130"):
            main(words)
        assert not same(weights("whole"), weights("broken"))
        load_policy("broken")
    main(["--resume", "broken"])
    assert same(weights("whole"), weights("broken"))


def test_runs_are_extended_and_fine_tuned_but_never_overwritten(capsys):
    main([*QUICK, "--out", "a"])
    before = weights("a")
    assert "never overwritten" in refused(capsys, *QUICK, "--out", "a")
    assert "num_envs cannot change" in refused(capsys, "--resume", "a", "num_envs=8")
    assert "must be at least the 1024" in refused(capsys, "--resume", "a", "steps=100")
    assert "camera.width cannot be 32" in refused(capsys, "--init", "a", "camera.width=32")
    with FileLock("a/.lock"):
        assert "in use" in refused(capsys, "--resume", "a", "steps=9000")
    main([*QUICK, "imitation.share=0", "--init", "a", "--out", "b"])
    assert same(before, weights("a"))
    assert 0 < (weights("b")["stem.weight"] - before["stem.weight"]).abs().max() < 0.01
    main(["--resume", "a", "steps=1536", "validation={every_steps: 9000}"])
    assert [row["stage/ppo"] for row in storage.load(Path("a/last.pt"))["history"]] == [0, 0, 1, 1, 1, 1]


def test_a_run_outlives_its_airframes_file():
    save_airframe(load_airframe("x500"), file := Path("it's mine.yaml"))
    mine = load_airframe(file)
    main(["race", "num_envs=4", "steps=64", *QUICK[-2:], f'airframe="{file}"', "--out", "a"])
    file.unlink()
    main(["--resume", "a", "steps=128"])
    for cfg in (load_policy("a").env_config(), fresh("a/config.yaml", [], None).cfg):
        assert load_airframe(cfg.airframe) == mine
    suite.main(["--policy", "a", "--baselines", "straight", "--maps", "track-easy/0", "--seeds", "1", "--out", "b"])
    notes = json.loads(Path("b/summary.json").read_text())["notes"]
    assert sum("the airframe it's mine, a sphere of 0.386" in note for note in notes) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["stepz=1"], "unknown key 'stepz'"),
        (["nope.yaml"], "nope.yaml: no such config file or preset"),
        (["airframe=nope.yaml"], "nope.yaml"),
        (["--resume", "nope"], "no such file"),
        (["--init", "nope"], "no such run folder"),
        (["--seed", "-1"], "seed must be at least 0"),
        (["policy.frames=2"], "policy.frames needs policy.network=dense"),
        (["policy.layers=[512]"], "policy.layers needs policy.network=dense or finder"),
        (["race", "ppo.action_repeat=2", "policy.memory=8"], "action_repeat must be 1"),
        (["task.miss_m=1"], "miss_m is for gates"),
        (["race", "policy.auxiliary=[depth]"], "policy.auxiliary cannot hold depth"),
        (["--frobnicate"], "unrecognized arguments"),
        (["curriculum.preset=wind"], "imitation.share must be 0 with a curriculum"),
        (["imitation.share=0", "curriculum.stages=[{overrides: [steps=1]}]"], "curriculum stage 1"),
    ],
)
def test_bad_input_gets_one_line_and_makes_no_folder(capsys, words, message):
    assert message in refused(capsys, *words) and not list(Path().iterdir())


def test_every_preset_is_listed_and_loads(capsys):
    main(["--list"])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(presets())
    for name in presets():
        main([name, "--print-config"])
        assert "imitation:" in capsys.readouterr().out


def test_a_resume_does_not_undo_what_another_run_saved_as_it_began():
    main([*QUICK, "--out", "a"])
    stale = resumed(Path("a"), ["steps=2048"])
    main(["--resume", "a", "steps=1280"])
    newer = weights("a")
    with pytest.raises(InputError, match="another run saved"), started(stale, Path("a"), "") as run:
        run.train()
    assert same(newer, weights("a"))


def test_a_video_that_fails_costs_no_training(monkeypatch, capsys):
    def fail(*_):
        raise OSError("ffmpeg failed")

    monkeypatch.setattr("train.run.film", fail)
    assert "ffmpeg failed" in refused(capsys, *SHORT, "validation.episodes=2", "--out", "a")
    assert same(weights("a"), storage.load(Path("a/imitation.pt"))["weights"])


@pytest.mark.parametrize(
    "text, words, rate",
    [
        ("", [], 3e-4),  # the preset's own is for a run from scratch
        ("", ["ppo.learning_rate=1e-5"], 1e-5),
        ("ppo: {learning_rate: 1e-5}", ["ppo.epochs=1"], 1e-5),
        ("ppo: {learning_rate: 1e-2, anchored_learning_rate: 2e-5}", [], 2e-5),
        ("ppo: {learning_rate: 1e-2, anchored_learning_rate: 2e-5}", ["ppo={learning_rate: 1e-5}"], 1e-5),
        ("ppo:", ["ppo.anchored_learning_rate=2e-5", "ppo.learning_rate=1e-2"], 2e-5),
    ],
)
def test_the_users_learning_rate_is_the_one_in_force_after_a_warm_start(text, words, rate):
    Path("mine.yaml").write_text(f"extends: racer\n{text}")
    assert Schedule(fresh("mine.yaml", words, "racer").cfg.ppo).rate(1.0, anchored=True) == rate
