"""Arrays of any NumPy dtype, records included, in torch's memory on any device."""

from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from icarus_mj.launch import Device


class Table:
    """Launchers take it as they would the NumPy array. `raw` holds the bytes: (*shape, itemsize)."""

    def __init__(self, raw: Tensor, dtype: np.dtype) -> None:
        self.raw, self.dtype, self.shape = raw, dtype, tuple(raw.shape[:-1])

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...], dtype: DTypeLike, device: Device) -> "Table":
        size = (*np.atleast_1d(shape).tolist(), np.dtype(dtype).itemsize)
        return cls(torch.zeros(size, dtype=torch.uint8, device=device), np.dtype(dtype))

    @classmethod
    def of(cls, array: np.ndarray, device: Device) -> "Table":
        """A copy of `array`."""
        return cls(upload(array[..., None].copy().view(np.uint8), device), array.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, name: str) -> Any:
        """A view of a field: a tensor, or a table if the field holds records."""
        field, offset = self.dtype[name], (self.dtype.fields or {})[name][1]
        raw = self.raw[..., offset : offset + field.itemsize].unflatten(-1, (*field.shape, field.base.itemsize))
        return Table(raw, field.base) if field.base.names else raw.view(getattr(torch, field.base.name))[..., 0]

    def put(self, where: np.ndarray | slice, rows: np.ndarray) -> None:
        """`table[where] = rows`, from the host. Rows may be shorter than the table's, and then fill their start."""
        place = where if isinstance(where, slice) else upload(where, self.raw.device)
        self.raw[(place, *map(slice, rows.shape[1:]))] = Table.of(rows, self.raw.device).raw

    def numpy(self) -> np.ndarray:
        """A view of a host table, or a copy of a GPU's."""
        return self.raw.cpu().numpy().view(self.dtype)[..., 0]


def upload(values: Any, device: Device, dtype: torch.dtype | None = None) -> Tensor:
    """A tensor on `device` from an array or a tensor. It does not wait for the GPU's queue to empty."""
    tensor = values if isinstance(values, Tensor) else torch.from_numpy(np.array(values, order="C"))
    return tensor.to(device, dtype, non_blocking=not tensor.is_cuda)
