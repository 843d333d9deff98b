import re

import pytest

from eval import gpu


def test_without_a_gpu_it_says_so_in_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        gpu.main([])
    assert re.fullmatch(r"error: device=cuda: [^\n]*torch[^\n]*\n", capsys.readouterr().err)


def test_a_rehearsal_goes_on_past_failed_tests_and_then_fails(capsys, monkeypatch):
    monkeypatch.setattr(gpu, "_tests_pass", lambda index: False)
    with pytest.raises(SystemExit, match="1"):
        gpu.main(["--device", "cpu", "--worlds", "2", "--only", "tests", "render", "race"])
    printed = capsys.readouterr().out
    assert len(re.findall(r"/s +[1-9][\d,]*\n", printed)) == 3 and "TESTS FAILED" in printed and "target" not in printed
