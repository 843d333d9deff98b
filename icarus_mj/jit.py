"""Numba settings shared by every kernel."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite.binding import Linkage
from numba.core import event
from numba.core.caching import FunctionCache, UserProvidedCacheLocator
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from icarus_mj.paths import ROOT

# Every fast-math licence but "no NaN" and "no infinity": a miss is inf, and divergence must stay visible.
_OPTIONS = {"fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"}, "error_model": "numpy"}
_IMPORT = re.compile(r"^from ((?:icarus_mj|randomization)[\w.]*) import", re.MULTILINE)


def scalar[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper of kernels. LLVM inlines it, so that the loop around it can be vectorised."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def lean[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper that allocates nothing, and so can skip counting references to the arrays that it is given."""
    return numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(
        function
    )


def stage[Function: Callable[..., Any]](function: Function) -> Function:
    """As `lean`, but called and not inlined: for large steps, which would otherwise compile slowly."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A function that Python calls, compiled once and cached on disk."""
    return _cached(function, parallel=False)


def parallel_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose `prange` loop runs on all cores."""
    return _cached(function, parallel=True)


class Locator(UserProvidedCacheLocator):
    """Names a kernel's cache folder after all the project's sources that its module imports.

    Numba notices edits to a kernel's own file only, and would run stale code after a helper changed. The install's
    path is left out, so that environments with the same sources compile them once.
    """

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return _digest(Path(py_file))


class Notice(event.Listener):
    """Says once why the first use is slow. Numba sends the event only for what it did not find in its cache."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        dispatcher = compiling.data["dispatcher"]
        ours = getattr(dispatcher, "__module__", "").startswith(("icarus_mj.", "randomization."))
        if ours and not self.said and isinstance(getattr(dispatcher, "_cache", None), FunctionCache):
            self.said = True
            logging.getLogger("icarus_mj").warning(
                "compiling kernels on first use, which takes up to a few minutes; they are kept in %s", _cache_folder()
            )

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", Notice())


class _Sealed(JITCodeLibrary):
    """A kernel that calls only its own copies of its helpers.

    Else it would call the first copies that the process met. Those were optimised apart and round differently, so a
    run that compiled a kernel and one that loaded it would not agree.
    """

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.linkage in (Linkage.linkonce_odr, Linkage.weak_odr):
                function.linkage = Linkage.internal


class _Compiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Sealed(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def _cache_folder() -> str:
    return numba.config.CACHE_DIR or platformdirs.user_cache_dir("icarus-mj")


def _cached[Function: Callable[..., Any]](function: Function, parallel: bool) -> Function:
    config = numba.config
    users_choice = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
    config.CACHE_DIR = _cache_folder()
    config.CACHE_LOCATOR_CLASSES = f"{__name__}.{Locator.__name__}"
    try:
        return numba.njit(cache=True, nogil=True, parallel=parallel, pipeline_class=_Compiler, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = users_choice


@cache
def _digest(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    imported = (ROOT / f"{module.replace('.', '/')}.py" for module in _IMPORT.findall(text))
    text += "".join(_digest(path) for path in imported if path.exists())
    return hashlib.sha256(text.encode()).hexdigest()[:16]
