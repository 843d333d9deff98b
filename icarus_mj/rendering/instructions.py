"""Instructions that LLVM does not find from a loop, for the CPU's launchers. They suit any processor.

Arrays must be contiguous, and places count their items from the first, whatever their shape. Nothing is checked.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic

from icarus_mj.jit import scalar

RUN = 8  # words that are moved together
_WORD, _BYTE = ir.IntType(32), ir.IntType(8)


@intrinsic
def equal_bits(_: Any, field: Any, value: Any) -> Any:
    """A bit for each number in a record's field, set where it has the very bits of `value`."""

    def compare(context: Any, builder: Any, typing: Any, args: Any) -> Any:
        lanes = ir.VectorType(_WORD, field.nitems)
        words = builder.load(_address(context, builder, field, args[0], cgutils.intp_t(0), lanes), align=4)
        one = builder.insert_element(lanes(None), builder.bitcast(args[1], _WORD), _WORD(0))
        same = builder.icmp_unsigned("==", words, builder.shuffle_vector(one, one, lanes(None)))
        bits = builder.bitcast(same, ir.IntType(field.nitems))
        return builder.zext(bits, ir.IntType(64))

    return signature(numba.uint64, field, field.dtype), compare


@intrinsic
def copy_run(_: Any, source: Any, first: Any, target: Any, place: Any) -> Any:
    """Copies a run of words. A `target` of bytes gets the low three of each, which are a packed colour."""

    def copy(context: Any, builder: Any, typing: Any, args: Any) -> None:
        run = builder.load(_address(context, builder, source, args[0], args[1], ir.VectorType(_BYTE, 4 * RUN)), align=4)
        if target.dtype == numba.uint8:
            kept = [k for k in range(4 * RUN) if k % 4 < 3]
            run = builder.shuffle_vector(run, run, ir.VectorType(_WORD, len(kept))(kept))
        builder.store(run, _address(context, builder, target, args[2], args[3], run.type), align=1)

    return signature(numba.void, source, numba.intp, target, numba.intp), copy


@intrinsic
def fetch_ahead(_: Any, array: Any, place: Any) -> Any:
    """Starts to bring an item into the cache. A place outside the array does no harm."""

    def fetch(context: Any, builder: Any, typing: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], _BYTE)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _WORD, _WORD, _WORD])
        to_write, nearest_cache, data = _WORD(1), _WORD(3), _WORD(1)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, to_write, nearest_cache, data])

    return signature(numba.void, array, numba.intp), fetch


@scalar
def counter() -> Any:
    """For `claim`. In a parallel kernel itself, filling it would wake all the threads."""
    return np.zeros(1, np.int64)


@intrinsic
def claim(_: Any, taken: Any) -> Any:
    """Adds 1 to a `counter`, and returns what it was. No two threads get the same number."""

    def add(context: Any, builder: Any, typing: Any, args: Any) -> Any:
        data = context.make_array(taken)(context, builder, args[0]).data
        return builder.atomic_rmw("add", data, context.get_constant(taken.dtype, 1), "monotonic")

    return signature(taken.dtype, taken), add


def _address(context: Any, builder: Any, typing: Any, array: Any, place: Any, of: Any) -> Any:
    data = context.make_array(typing)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [place]), of.as_pointer())
