import re
import subprocess
import sys

import pytest

from icarus_mj.paths import ROOT


@pytest.mark.parametrize(
    ("package", "barred"),
    [("randomization", "icarus_mj|train|eval|mujoco|torch"), ("icarus_mj", "train|eval"), ("train", "eval")],
)
def test_imports_run_one_way(package, barred):
    pattern = re.compile(rf"^\s*(from|import) ({barred})\b", re.MULTILINE)
    files = list((ROOT / package).rglob("*.py"))
    assert files and not [path for path in files if pattern.search(path.read_text(encoding="utf-8"))]


def test_importing_the_commands_loads_no_heavy_library():
    code = "import sys, train.ppo, eval.sheet, eval.suite, eval.video\n"
    code += "print({'torch', 'mujoco', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
