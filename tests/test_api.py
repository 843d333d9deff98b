import subprocess
import sys

import icarus_mj
from icarus_mj.paths import ROOT


def test_every_public_name_resolves_and_is_documented():
    manual = (ROOT / "docs" / "integrations.md").read_text(encoding="utf-8")
    for name in icarus_mj.__all__:
        assert callable(getattr(icarus_mj, name)) and f"`{name}" in manual, name
    assert (ROOT / "icarus_mj" / "py.typed").exists()


def test_the_package_imports_with_the_standard_library_alone():
    subprocess.run([sys.executable, "-S", "-c", "import icarus_mj; icarus_mj.InputError"], cwd=ROOT, check=True)
