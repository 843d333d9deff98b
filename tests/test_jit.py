import re

import numba
import numpy as np
from numba.core import event

from icarus_mj import jit


def test_a_kernel_is_cached_outside_the_install_and_only_its_first_compile_is_announced(tmp_path, monkeypatch, caplog):
    def double(x):
        return 2 * x

    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(jit.platformdirs, "user_cache_dir", lambda name: str(tmp_path / name))
    double.__module__ = "icarus_mj.jit"
    for cold in (True, False):
        caplog.clear()
        with event.install_listener("numba:compile", jit.Notice()):
            assert jit.kernel(double)(2) == 4
        assert (f"kept in {tmp_path}" in caplog.text) == cold
    assert list(tmp_path.glob("icarus-mj/*/*double*.nbc"))


def test_a_kernel_has_no_symbol_that_an_earlier_copy_could_stand_in_for(tmp_path, monkeypatch):
    """Or it would round one way when it is compiled, and another when it is loaded."""

    def halve(values):
        for i in numba.prange(len(values)):
            values[i] /= 2

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel, values = jit.parallel_kernel(halve), np.ones(3)
    kernel(values)
    linkages = set(re.findall(r"^define (\w+)", kernel.inspect_llvm(kernel.signatures[0]), re.MULTILINE))
    assert (values == 0.5).all() and "internal" in linkages and not linkages & {"linkonce_odr", "weak_odr"}
