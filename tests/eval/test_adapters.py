import pytest

from eval.adapters import main


def test_the_command_times_every_adapter(capsys):
    pytest.importorskip("dm_env"), pytest.importorskip("stable_baselines3")
    main(["--state-only", "--num-envs", "2", "--steps", "1"])
    out = capsys.readouterr().out
    counts = [out.count(name) for name in ("Gymnasium vector", "Stable-Baselines3", "Gymnasium", "dm_env")]
    assert counts == [3, 3, 6, 3]
