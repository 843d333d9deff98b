import numba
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
