"""The CUDA side of `icarus_mj.launch`.

Kernels are compiled ahead of the launch, which needs no GPU, and kept on disk. So a machine without one tests the
very binaries and parameter lists that a GPU gets.
"""

import ctypes
import hashlib
import math
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import numba
import numba_cuda
import numpy as np
import torch
from cuda import core
from filelock import FileLock
from numba import cuda

from icarus_mj.jit import Locator, _cache_folder
from icarus_mj.launch import STAND_IN, Device, Launcher, on_host
from icarus_mj.tables import Table

THREADS = 128  # of a block
BOUNDS = THREADS, 4  # at least so many blocks fit a multiprocessor, to hide latency: at most 128 registers a thread
H100 = (9, 0)
_item: Any = None  # filled in by `Launcher.bound`


class Binary(NamedTuple):
    ptx: str
    cubin: bytes

    @property
    def entry(self) -> str:
        return re.findall(r"\.entry (\w+)", self.ptx)[0]


def launch(launcher: Launcher, device: Device, count: int, args: tuple[Any, ...]) -> None:
    if not count:
        return
    args, blocks, real = _placed(args, device), -(-count // THREADS), str(device) != STAND_IN
    if cuda.config.ENABLE_CUDASIM and not real:
        _simulate(launcher, blocks, count, on_host(args))
        return
    parameters: list[Any] = []
    key = torch.cuda.get_device_capability(device) if real else H100, _flatten((count, args), parameters)
    if key not in launcher.binaries:
        launcher.binaries[key] = _compile(launcher, *key)
        _check(launcher.binaries[key], parameters)
    if not real:
        launcher.serial(0, count, on_host(args))
        return
    with torch.cuda.device(device):
        core.Device(torch.cuda.current_device()).set_current()  # a new thread has no context yet
        stream = core.Stream.from_handle(torch.cuda.current_stream().cuda_stream)
        core.launch(stream, core.LaunchConfig(grid=blocks, block=THREADS), _load(launcher.binaries[key]), *parameters)


def _thread(count: int, args: Any) -> None:
    i = cuda.grid(1)
    if i < count:
        _item(i, *args)


def _simulate(launcher: Launcher, blocks: int, count: int, args: tuple[Any, ...]) -> None:
    """The simulator runs Python, whose integers do not wrap. So its threads call the item as compiled for the CPU."""
    launcher.serial(0, 0, args)  # compiles it
    thread = launcher.bound(_thread, _item=lambda i: launcher.serial(i, i + 1, args))
    cuda.jit(thread)[blocks, THREADS](count, ())


def _placed(value: Any, device: Device) -> Any:
    if isinstance(value, tuple):
        return tuple(_placed(each, device) for each in value)
    if isinstance(value, np.ndarray):
        return Table.of(value, device)
    memory = value.raw if isinstance(value, Table) else value
    if isinstance(memory, torch.Tensor) and memory.device.type != torch.device(device).type:
        raise TypeError(f"a kernel on {device} was given a tensor on {memory.device}")
    return value


def _flatten(value: Any, parameters: list[Any]) -> Any:
    """Appends a value's kernel parameters, in the order of numba-cuda's own launches. Returns its type, hashable."""
    if isinstance(value, tuple):
        return "tuple", *(_flatten(each, parameters) for each in value)
    if isinstance(value, Table):
        memory, dtype, strides = value.raw, value.dtype, value.raw.stride()[:-1]
    elif isinstance(value, torch.Tensor):
        memory, dtype = value, np.dtype(str(value.dtype).removeprefix("torch."))
        strides = tuple(stride * dtype.itemsize for stride in value.stride())
    else:
        dtype = np.asarray(value).dtype
        parameters.append(np.ctypeslib.as_ctypes_type(dtype)(value))
        return "number", dtype
    size = memory.nbytes // dtype.itemsize
    parameters += [0, 0, size, dtype.itemsize, memory.data_ptr(), *value.shape, *strides]  # each 64 bits wide
    return "array", dtype, len(strides), "C" if memory.is_contiguous() else "A"


def _numba_type(kind: str, *facts: Any) -> Any:
    if kind == "tuple":
        return numba.types.Tuple([_numba_type(*each) for each in facts])
    element = numba.from_dtype(_aligned(facts[0]))
    return element if kind == "number" else numba.types.Array(element, *facts[1:])


def _aligned(dtype: np.dtype) -> np.dtype:
    """Marks records whose fields happen to be aligned. Numba would otherwise read them byte by byte."""
    if not dtype.names:
        return dtype
    marked = np.dtype([(name, _aligned(dtype[name])) for name in dtype.names], align=True)
    return marked if marked == dtype else dtype


def _compile(launcher: Launcher, capability: tuple[int, int], signature: Any) -> Binary:
    recipe = capability, signature, numba.__version__, numba_cuda.__version__, Path(__file__).read_bytes()
    name = f"{launcher.function.__name__}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}"
    digest = Locator.get_suitable_cache_subpath(launcher.function.__code__.co_filename)
    folder = Path(_cache_folder(), digest)
    folder.mkdir(parents=True, exist_ok=True)
    ptx, cubin, partial = (folder / f"{name}.{suffix}" for suffix in ("ptx", "cubin", "partial"))
    with FileLock(folder / f"{name}.lock"):  # ranks start together
        if not cubin.exists():
            gpu = SimpleNamespace(compute_capability=capability)
            with (
                # numba-cuda asks the driver for the GPU's capability at every nested call, although it was told.
                mock.patch("numba.cuda.dispatcher.get_current_device", lambda: gpu),
                mock.patch("numpy.row_stack", lambda: None, create=True),  # it overloads this, which NumPy 2.5 lacks
            ):
                _add_ufuncs()
                thread, types = launcher.bound(_thread, _item=launcher.item), tuple(_numba_type(*signature))
                text, _ = cuda.compile_ptx(thread, types, fastmath=True, cc=capability, launch_bounds=BOUNDS)
            ptx.write_text(text, encoding="utf-8")
            options = core.LinkerOptions(arch="sm_{}{}".format(*capability))
            partial.write_bytes(
                core.Linker(core.ObjectCode.from_ptx(text.encode()), options=options).link("cubin").code
            )
            partial.replace(cubin)
    return Binary(ptx.read_text(encoding="utf-8"), cubin.read_bytes())


@cache
def _add_ufuncs() -> None:
    """numba-cuda types these on numbers, as the CPU does, but has code only for their twins in `math`."""
    from numba.cuda.ufuncs import ufunc_db  # absent from the simulator

    def twin(name: str) -> Any:
        function = getattr(math, name.replace("absolute", "fabs"))
        return lambda context, builder, signature, args: context.get_function(function, signature)(builder, args)

    for name in ("sqrt", "floor", "ceil", "exp", "absolute", "copysign"):
        ufunc = getattr(np, name)
        ufunc_db().setdefault(ufunc, {f"{kind * ufunc.nin}->{kind}": twin(name) for kind in "fd"})


def _check(binary: Binary, parameters: list[Any]) -> None:
    """A launch trusts its parameters blindly, and Numba's layout of them is not a promise."""
    wanted = [int(bits) // 8 for bits in re.findall(rf"\.param \.[a-z](\d+)[^,]*{binary.entry}_param_", binary.ptx)]
    if wanted != [8 if type(each) is int else ctypes.sizeof(each) for each in parameters]:
        raise RuntimeError(f"numba-cuda {numba_cuda.__version__} lays out a kernel's parameters in an unknown way")


@cache
def _load(binary: Binary) -> Any:
    return core.ObjectCode.from_cubin(binary.cubin).get_kernel(binary.entry)
