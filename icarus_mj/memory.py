"""Refusing work that cannot fit in the machine's memory, before the kernel has to kill it."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import psutil

from icarus_mj.errors import InputError

# Where a container finds its limit, under cgroups 2 and 1.
LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
LIBRARIES = 500 << 20  # bytes of torch, MuJoCo, Numba and the kernels
PIXEL = 3 + 4 + 4  # bytes of colour, depth, and light or segmentation, while a view is drawn


@cache
def capacity() -> int:
    """Bytes, without swap."""
    stated = (file.read_text(encoding="ascii").strip() for file in LIMITS if file.exists())
    return min([psutil.virtual_memory().total, *(int(text) for text in stated if text != "max")])


def require_memory(needs: Mapping[str, float]) -> None:
    """`needs` are the least bytes that each part takes. A part's name says which settings size it."""
    total = LIBRARIES + sum(needs.values())
    if total > (limit := capacity()):
        parts = (f"{size / 2**30:,.1f} for {name}" for name, size in needs.items() if size > total / 10)
        raise InputError(
            f"this needs at least {total / 2**30:,.1f} GiB of memory, and the machine has {limit / 2**30:,.1f}: "
            + "; ".join(parts)
        )
