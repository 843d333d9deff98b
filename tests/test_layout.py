import ast
import json
import subprocess
import sys

import pytest

from icarus_mj.paths import ROOT

PACKAGES = ("randomization", "icarus_mj", "train", "eval")  # each may import those before it
# Scripts for maintainers, which take no options.
SCRIPTS = {"eval.peers", "eval.sb3_baseline", "eval.sb3_race"}
TAKE_SETTINGS = {"train.ppo", "eval.suite", "eval.video", "eval.sheet", "eval.soak", "icarus_mj.vehicle.check"}
TAKE_SETTINGS |= {"train.sweep", "icarus_mj.vehicle.hold", "icarus_mj.deploy.serve", "icarus_mj.deploy.rehearse"}


def sources(*packages):
    return {path: path.read_text(encoding="utf-8") for name in packages for path in (ROOT / name).rglob("*.py")}


@pytest.mark.parametrize("package", PACKAGES[:-1])
def test_imports_run_one_way(package):
    barred = {*PACKAGES[PACKAGES.index(package) + 1 :], *(("mujoco", "torch") if package == "randomization" else ())}
    texts = sources(package)
    assert texts
    for path, text in texts.items():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = (
                    [node.module or ""] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                )
                assert not barred & {module.partition(".")[0] for module in modules}, f"{path}, line {node.lineno}"


def test_help_and_mistyped_settings_load_no_heavy_library():
    paths = [path for path, text in sources(*PACKAGES).items() if '__name__ == "__main__"' in text]
    commands = {".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths} - SCRIPTS
    calls = [[name, "--help", 0] for name in commands] + [[name, "wind.sped=1", 2] for name in TAKE_SETTINGS]
    calls += [["train.ppo", word, 2] for word in ("world.kind=cave", "num_envs=0", "steps=many", "nope.yaml")]
    calls += [["train.ppo", word, 2] for word in ("control_hz=7", "camera.width=60", "policy.memory=8")]  # in concert
    code = """if True:
        import importlib, json, sys
        for name, word, status in json.loads(sys.argv[1]):
            try:
                importlib.import_module(name).main([word])
            except SystemExit as stop:
                assert stop.code == status, (name, word)
            else:
                raise AssertionError((name, word))
            assert not {"torch", "mujoco", "numba"} & set(sys.modules), (name, word)
    """
    said = subprocess.run([sys.executable, "-c", code, json.dumps(calls)], capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
