"""What a run needs in order to start, and to go on after a kill or from another folder."""

import os
from pathlib import Path

import pytest

from icarus_mj import InputError, memory
from train import run_folder, setup
from train.config import stage_configs
from train.memory import run_needs
from train.ppo import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_stages_maps_are_kept_by_their_absolute_paths(write_map):
    folder = write_map(name="mön plan, 2/a.xml").parent
    Path("c.yaml").write_text(
        """imitation: {share: 0}
curriculum:
  stages:
    - overrides: ["world.mix={'mön plan, 2': 2, forest-easy: 1}", wind.strength=0]
    - overrides: ["world={movers: 1, mix: {'mön plan, 2/a.xml': 1}}"]
""",
        encoding="utf-8",
    )
    first, second = stage_configs(setup.fresh("c.yaml", [], None).cfg)
    assert (list(first.world.mix.items()), first.wind.strength) == ([(str(folder), 2), ("forest-easy", 1)], 0)
    assert (second.world.mix, second.world.movers) == ({str(folder / "a.xml"): 1}, 1)


def test_a_run_killed_before_its_first_checkpoint_can_start_again():
    cfg, folder = setup.fresh(None, [], None).cfg, Path("a")
    with run_folder.claimed(folder, cfg, resuming=False):
        run_folder.describe(folder, cfg, "0" * 64)
    for name in (".lock", f".last.{os.getpid()}.pt"):
        (folder / name).touch()
    with pytest.raises(InputError, match="no checkpoint yet"):
        setup.resumed(folder, [])
    with run_folder.claimed(folder, cfg, resuming=False):
        assert not list(folder.glob("*.pt"))
        run_folder.describe(folder, cfg, None)
        assert run_folder.began_with(folder) is None
    (folder / ".lock").unlink(missing_ok=True)  # then the config is someone's own
    with pytest.raises(InputError, match="never overwritten"):
        run_folder.require_unused(folder)


@pytest.mark.parametrize(
    ("words", "part"),
    [
        (["num_envs=65536", "images=false", "world.kind=forest"], "for worlds (num_envs)"),
        (["ppo.horizon=1e6", "images=false"], "for a rollout"),
        (["validation.episodes=100000", "world.kind=forest"], "for validation's maps"),
    ],
)
def test_a_run_that_cannot_fit_is_refused_with_the_estimate(monkeypatch, capsys, words, part):
    monkeypatch.setattr(memory, "capacity", lambda: 4 << 30)
    memory.require_memory(run_needs(setup.fresh(None, [], None).cfg))
    with pytest.raises(SystemExit, match="2"):
        main([*words, "policy.network=dense", "imitation.share=0"])
    said = capsys.readouterr().err
    assert "GiB of memory, and the machine has 4.0" in said and part in said and not list(Path().iterdir())
