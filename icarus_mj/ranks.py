"""The processes that `torchrun` started. Without it there is one, and these functions change nothing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

PATIENCE = timedelta(hours=6)  # for the slowest rank, which may be flying its share of a suite


@contextmanager
def joined() -> Iterator[None]:
    """Joins the other ranks, if there are any. Tensors on the host go by gloo, and those on a GPU by NCCL."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield
        return
    dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo", timeout=PATIENCE)
    try:
        yield
    finally:
        dist.destroy_process_group()


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def gathered[Value](value: Value) -> list[Value]:
    """Every rank's value, in the order of ranks."""
    values: list[Any] = [value] * count()
    if count() > 1:
        dist.all_gather_object(values, value)
    return values


def average(tensors: Sequence[Tensor]) -> None:
    """Replaces each tensor with its mean over the ranks."""
    if count() > 1:
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        dist.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(total.view(tensor.shape) / count())
