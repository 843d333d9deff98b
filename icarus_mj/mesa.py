"""Lets Mesa's OpenGL and torch share a process."""

import ctypes
import importlib.util
import os
from pathlib import Path


def shield_triton() -> None:
    """Loads Triton, if torch came with it, bound to its own LLVM.

    PyOpenGL makes Mesa's LLVM global. Triton would call that one, and crash the process when torch first imports it,
    which any `torch.optim` optimiser and any export do.
    """
    if (spec := importlib.util.find_spec("triton")) and spec.origin:
        for library in Path(spec.origin).parent.glob("_C/libtriton.so"):
            ctypes.CDLL(str(library), os.RTLD_DEEPBIND)
