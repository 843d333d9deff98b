"""Arrays of any NumPy dtype, records included, in torch's memory on any device."""

from collections.abc import Sequence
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
    def zeros(cls, shape: int | tuple[int, ...], dtype: DTypeLike, device: Device) -> Table:
        size = (*np.atleast_1d(shape).tolist(), np.dtype(dtype).itemsize)
        return cls(torch.zeros(size, dtype=torch.uint8, device=device), np.dtype(dtype))

    @classmethod
    def of(cls, array: np.ndarray, device: Device) -> Table:
        """A copy of `array`."""
        return cls(upload(np.ascontiguousarray(array)[..., None].view(np.uint8), device), array.dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, name: str) -> Any:
        """A view of a field: a tensor, or a table if the field holds records."""
        assert self.dtype.fields, "only records have fields"
        field, offset = self.dtype[name], self.dtype.fields[name][1]
        raw = self.raw[..., offset : offset + field.itemsize].unflatten(-1, (*field.shape, field.base.itemsize))
        return Table(raw, field.base) if field.base.names else raw.view(getattr(torch, field.base.name))[..., 0]

    def put(self, where: np.ndarray | slice, rows: np.ndarray) -> None:
        """`table[where] = rows`, from the host. Rows may be shorter than the table's, and then fill their start."""
        place = where if isinstance(where, slice) else upload(where, self.raw.device)
        self.raw[(place, *map(slice, rows.shape[1:]))] = Table.of(rows, self.raw.device).raw

    def numpy(self) -> np.ndarray:
        """A view of a host table, or a copy of a GPU's."""
        return self.raw.cpu().numpy().view(self.dtype)[..., 0]


class Mirror:
    """A device's copy of a host array that grows at its end, until it is laid out anew."""

    def __init__(self, device: Device) -> None:
        self._device, self._end, self._layout = device, 0, 0
        self._table: Table | None = None

    def of(self, rows: np.ndarray, end: int, layout: int = 0) -> Table:
        """Uploads those of `rows[:end]` that it lacks. `layout` must change when earlier rows do."""
        if self._table is None or len(self._table) < end:
            shape = (min(2 * end, len(rows)), *rows.shape[1:])
            self._table, self._end = Table.zeros(shape, rows.dtype, self._device), 0
        start = self._end if layout == self._layout else 0
        if start < end:
            self._table.put(slice(start, end), rows[start:end])
        self._end, self._layout = end, layout
        return self._table


class PoolMirror:
    """A device's copy of some `Pool`s, and of the array that holds their spans."""

    def __init__(self, pools: Sequence[Any], spans: np.ndarray, device: Device) -> None:
        self._pools, self._mirrors = pools, [Mirror(device) for _ in pools]
        self._spans, self._sent, self._table = spans, spans.copy(), Table.of(spans, device)

    def tables(self) -> tuple[Table, ...]:
        """The rows of each pool, and then the spans, brought up to date."""
        differs = np.flatnonzero(self._spans != self._sent)
        if len(differs):
            changed = np.unique(differs // self._spans[0].size)
            self._sent[changed] = rows = self._spans[changed]
            self._table.put(changed, rows)
        pairs = zip(self._mirrors, self._pools, strict=True)
        return (*(mirror.of(pool.rows, pool.end, pool.repacks) for mirror, pool in pairs), self._table)


def upload(values: Any, device: Device, dtype: torch.dtype | None = None) -> Tensor:
    """A tensor on `device`, from a tensor or as a copy of an array. It does not wait for the GPU's queue to empty."""
    if isinstance(values, Tensor):
        return values.to(device, dtype)
    source = torch.from_numpy(np.require(values, requirements=("C", "W")))
    # A copy from page-locked memory joins the queue, and torch keeps that memory until it is done.
    staged = torch.empty(source.shape, dtype=dtype or source.dtype, pin_memory=torch.device(device).type == "cuda")
    return staged.copy_(source).to(device, non_blocking=True)
