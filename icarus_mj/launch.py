"""One function of an item, run over many: under `prange` on the CPU, or as a thread an item on CUDA.

    @per_item()
    def fall(i, bodies, height, dt_s):  # may call `scalar`, `lean` and `stage` functions; only `local` allocates
        bodies[i].pos[2] += dt_s * bodies[i].vel[2]
        height[i] = bodies[i].pos[2]

    bodies = Table.zeros(100, BODY, device)  # records in torch's memory: see `icarus_mj.tables`
    bodies["vel"][:, 2] = -1.0  # a field is a tensor view
    height = torch.empty(100, device=device)
    fall(device, 100, bodies, height, np.float32(0.01))  # on CUDA: queued on torch's current stream

Arguments are tensors, tables, NumPy arrays, numbers, and tuples of these. CUDA gets a copy of a NumPy array, so
results must go into tensors or tables. A Python float is a double. CUDA reads a record byte by byte unless its
fields are aligned.

Without a GPU, the device `STAND_IN` takes the CUDA path over host tensors. Its launches run in Numba's simulator if
NUMBA_ENABLE_CUDASIM=1 was set before the process began. Otherwise each is compiled for an H100, which leaves a
`Binary` in the launcher's `binaries`, and its items then run one by one on the CPU. `LAUNCHERS` lists them all.
"""

import types
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import get_num_threads, prange
from numba.core.typing import signature
from numba.extending import intrinsic

from icarus_mj.jit import kernel, lean, parallel_kernel, stage

Device = Any  # a torch.device, or its name
STAND_IN = "cpu:1"  # torch reads this as the CPU
LAUNCHERS: list[Launcher] = []
_item: Any = None  # the loops below are templates, whose copies have these two filled in
_span: Any = None


def on_cuda(device: Device) -> bool:
    return str(device).startswith(("cuda", STAND_IN))


class Launcher:
    def __init__(self, function: Callable[..., None]) -> None:
        self.function, self.item = function, lean(function)
        self.binaries: dict[Any, Any] = {}  # by the GPU's capability and the arguments' types
        span = stage(self.bound(_each, _item=self.item))
        self.serial = kernel(self.bound(_serial, _span=span))
        self._parallel = parallel_kernel(self.bound(_parallel, _span=span))
        LAUNCHERS.append(self)

    def __call__(self, device: Device, count: int, *args: Any) -> None:
        if on_cuda(device):
            from icarus_mj.launch_cuda import launch  # numba-cuda is an extra

            launch(self, device, count, args)
        else:
            self._parallel(count, get_num_threads(), on_host(args))

    def bound(self, template: Any, **names: Any) -> Any:
        """A copy of a loop that sees `names`. It passes as part of the item's module, whose digest keys the cache."""
        own, name = self.function.__code__, self.function.__name__ + template.__name__
        code = template.__code__.replace(co_filename=own.co_filename, co_name=name, co_qualname=name)
        return types.FunctionType(code, template.__globals__ | names | {"__name__": self.function.__module__})


def per_item() -> type[Launcher]:
    return Launcher


@intrinsic
def local(_: Any, dtype: Any) -> Any:
    """In a kernel: a record of this dtype that lasts until the calling function returns. It starts as anything."""

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        words = ir.ArrayType(ir.IntType(64), -(-dtype.dtype.size // 8))
        with builder.goto_entry_block():
            memory = builder.alloca(words)
        return builder.bitcast(memory, context.get_value_type(dtype.dtype))

    return signature(dtype.dtype, dtype), allocate


def empty(shape: int | tuple[int, ...], dtype: Any, device: Device) -> Any:
    """Room for a launcher's results: an array on the CPU, and a tensor on CUDA."""
    if not on_cuda(device):
        return np.empty(shape, dtype)
    import torch

    return torch.empty(shape, dtype=getattr(torch, np.dtype(dtype).name), device=device)


def placed(values: Any, dtype: Any, device: Device) -> Any:
    """An array or tensor as `empty` would hold it, so that one compiled kernel serves every caller."""
    if not on_cuda(device):
        return np.ascontiguousarray(values, dtype)
    import torch

    from icarus_mj.tables import upload

    return upload(values, device, getattr(torch, np.dtype(dtype).name)).contiguous()


def on_host(value: Any) -> Any:
    """Arguments with NumPy views in place of host tensors and tables."""
    if isinstance(value, tuple):
        return tuple(map(on_host, value))
    return value.numpy() if hasattr(value, "numpy") else value


def _each(first: int, last: int, args: Any) -> None:
    for i in range(first, last):
        _item(i, *args)


def _serial(first: int, last: int, args: Any) -> None:
    _span(first, last, args)


def _parallel(count: int, threads: int, args: Any) -> None:
    boxed = [args]  # `prange` cannot hand its threads a tuple of tuples
    for t in prange(threads):
        _span(count * np.int64(t) // threads, count * (np.int64(t) + 1) // threads, boxed[0])
