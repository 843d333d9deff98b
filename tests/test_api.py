import subprocess
import sys

import icarus_mj
from icarus_mj.paths import ROOT
from icarus_mj.tasks.config import OBSERVATIONS, REWARDS


def test_every_public_name_resolves_and_is_documented():
    manual = (ROOT / "docs" / "integrations.md").read_text(encoding="utf-8")
    for name in icarus_mj.__all__:
        assert callable(getattr(icarus_mj, name)) and f"`{name}" in manual, name
    assert (ROOT / "icarus_mj" / "py.typed").exists()


def test_the_package_imports_with_the_standard_library_alone():
    subprocess.run([sys.executable, "-S", "-c", "import icarus_mj; icarus_mj.InputError"], cwd=ROOT, check=True)


def test_the_manual_has_a_row_for_every_term():
    manual = (ROOT / "docs" / "environment.md").read_text(encoding="utf-8")
    icarus_mj.TaskConfig().look_up()
    own = [name for name, term in (OBSERVATIONS | REWARDS).items() if term.__module__.startswith("icarus_mj")]
    assert own and not [name for name in own if f"\n| `{name}` |" not in manual]
