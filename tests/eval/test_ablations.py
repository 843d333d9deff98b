import pytest

from eval import ablations


def test_the_table_gives_means_standard_errors_and_missing_seeds():
    runs = [{"five_gates": 10.0, "stage_2": 300.0}, {"five_gates": 20.0}]
    row = ablations.table({"no-passage": runs}).splitlines()[-1]
    assert "| 15.0 ± 5.0 | – |" in row and "300.0 (1 of 2)" in row and "gate speed falls" in row


def test_runs_are_kept_and_never_mixed_with_other_settings(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(ablations, "EPISODES", 4)
    words = ["--seeds", "1", "--only", "gate-100", "--out", str(tmp_path), "num_envs=16", "world.track.time_limit_s=1"]
    ablations.main([*words, "steps=256"])
    table, written = capsys.readouterr().out, (tmp_path / "gate-100-seed0/last.pt").stat().st_mtime_ns
    assert "gate: 100.0" in (tmp_path / "gate-100-seed0/config.yaml").read_text() and "| gate-100 | 0.0 |" in table
    ablations.main([*words, "steps=256"])
    assert capsys.readouterr().out == table and (tmp_path / "gate-100-seed0/last.pt").stat().st_mtime_ns == written
    with pytest.raises(SystemExit):
        ablations.main([*words, "steps=512"])
    assert "other settings" in capsys.readouterr().err
