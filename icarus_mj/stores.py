"""A row for each world, kept where kernels read it: in a NumPy array on the CPU, and on a GPU in a tensor or table.

NumPy takes a fraction of torch's time over the few rows that a reset touches.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from icarus_mj.launch import Device, Launcher, on_cuda
from icarus_mj.tables import Table, upload

Store = Any


def records(shape: int | tuple[int, ...], dtype: np.dtype, device: Device) -> Store:
    return Table.zeros(shape, dtype, device) if on_cuda(device) else np.zeros(shape, dtype)


def stored(tensor: Tensor) -> Store:
    """It shares the tensor's memory."""
    return tensor if on_cuda(tensor.device) else tensor.numpy()


def as_tensor(values: Any, device: Device) -> Tensor:
    """On the CPU it shares an array's memory."""
    if on_cuda(device):
        return upload(values, device)
    return torch.from_numpy(values) if isinstance(values, np.ndarray) else values


def write(store: Store, ids: NDArray[np.int64], rows: ArrayLike) -> None:
    if isinstance(store, np.ndarray):
        store[ids] = rows
    elif isinstance(store, Table):
        store.put(ids, np.asarray(rows))
    else:
        store[upload(ids, store.device)] = upload(rows, store.device, store.dtype)


def read(store: Store, ids: NDArray[np.int64]) -> np.ndarray:
    """A copy on the host."""
    if isinstance(store, np.ndarray):
        return store.take(ids, 0)
    if isinstance(store, Table):
        return read(store.raw, ids).view(store.dtype)[..., 0]
    return store.index_select(0, upload(ids, store.device)).cpu().numpy()


def run_light(launcher: Launcher, device: Device, count: int, *stores: Any) -> None:
    """For items of a few dozen operations, which take a CPU less time than waking its threads would."""
    if on_cuda(device):
        launcher(device, count, *stores)
    else:
        launcher.serial(0, count, stores)
