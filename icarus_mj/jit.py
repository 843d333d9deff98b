"""Numba settings shared by every kernel."""

import hashlib
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs

from icarus_mj.paths import ROOT

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence but "no NaN" and "no infinity": a miss is inf, and divergence must stay visible.
_OPTIONS = {"fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"}, "error_model": "numpy"}
_IMPORT = re.compile(r"^from ((?:icarus_mj|randomization)[\w.]*) import", re.MULTILINE)


def scalar(function: Function) -> Function:
    """A helper of kernels. LLVM inlines it, so that the loop around it can be vectorised."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def lean(function: Function) -> Function:
    """A helper that allocates nothing, and so can skip counting references to the arrays that it is given."""
    return numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(
        function
    )


def stage(function: Function) -> Function:
    """As `lean`, but called and not inlined: for large steps, which would otherwise compile slowly."""
    return numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """A function that Python calls, compiled once and cached on disk."""
    return _cached(function, parallel=False)


def parallel_kernel(function: Function) -> Function:
    """A kernel whose `prange` loop runs on all cores."""
    return _cached(function, parallel=True)


def _cached(function: Function, parallel: bool) -> Function:
    # Numba notices edits to a kernel's own file only, and would run stale code after a helper changed.
    # So each kernel is cached in a folder named after all the project's sources that its module imports.
    users_choice = numba.config.CACHE_DIR
    folder = Path(users_choice or platformdirs.user_cache_dir("icarus-mj"))
    numba.config.CACHE_DIR = str(folder / _digest(Path(sys.modules[function.__module__].__file__ or "")))
    try:
        return numba.njit(cache=True, nogil=True, parallel=parallel, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_choice


@cache
def _digest(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    imported = (ROOT / f"{module.replace('.', '/')}.py" for module in _IMPORT.findall(text))
    text += "".join(_digest(path) for path in imported if path.exists())
    return hashlib.sha256(text.encode()).hexdigest()[:16]
