"""The tile stages, narrowed to a tile of one pixel: what a CUDA thread runs.

A stage's loops then vanish, and its tile stays in registers. Only the walk through the tree is written anew, since
one ray needs no cone. It takes a `tree`, which is the nodes and a SEARCH record for its stack.
"""

import types
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.typing import signature
from numba.extending import intrinsic

from icarus_mj.jit import lean
from icarus_mj.rendering.packets import is_dense
from icarus_mj.rendering.rays import inverse_of
from icarus_mj.rendering.scratch import at
from icarus_mj.scalars import INF, ZERO, Array, Int, Real, Vec, along, minus, put, times, vec
from icarus_mj.scene.tree import WIDTH, begin_search, push_sorted

U64 = np.uint64
GROUP = 4  # of a node's children, tested together. Vacant ones come last, and their groups are skipped.
_HIGH = U64(3 * WIDTH)  # floats from a node's `low` to its `high`


@cache
def lone(function: Any) -> Any:
    """A copy of a compiled function, and of all the renderer's that it calls, which sees `_NARROWED` names."""
    plain = function.py_func
    names = plain.__globals__ | _NARROWED
    for name in set(plain.__code__.co_names) - set(_NARROWED):
        if hasattr(names.get(name), "py_func") and names[name].__module__.startswith(__package__):
            names[name] = lone(names[name])
    return lean(types.FunctionType(plain.__code__.replace(co_qualname=f"lone_{plain.__name__}"), names))


@lean
def begin_walk(tile: Array, tree: Array, origin: Vec, cone: tuple[Vec, Vec], pad: Real, span: Array) -> None:
    """As `packets.begin_walk`."""
    begin_search(tree[1])
    put(tile.origin, origin)
    put(tile.fastest, inverse_of(cone[1]))
    tile.pad, tile.near, tile.far, tile.size = pad, span[0], span[1], 1


@lean
def next_part(tile: Array, tree: Array, farthest: Real, smallest: Real) -> int:
    """As `packets.next_part`."""
    nodes, stack = tree
    while tile.size:
        tile.size -= 1
        child = stack.child[U64(tile.size)]
        if tile.sorts and stack.square[U64(tile.size)] >= farthest:
            continue
        if child < 0:
            return ~child
        _open(tile, stack, nodes[U64(child)], min(farthest, tile.far), smallest)
    return -1


@lean
def _open(tile: Array, stack: Array, node: Array, far: Real, smallest: Real) -> None:
    """Stacks the children that the ray meets. Its signs say which faces it enters by, so a face costs one FMA."""
    inverse, bottom, pad = vec(tile.fastest), tile.size, tile.pad
    start, slack = times(vec(tile.origin), inverse), (abs(inverse[0]), abs(inverse[1]), abs(inverse[2]))
    early, late = along(start, slack, pad), along(start, slack, -pad)
    first = U64(0)
    while first < U64(WIDTH) and node.low[0, first] < INF:
        x, y, z = _faces(node, 0, first, inverse), _faces(node, 1, first, inverse), _faces(node, 2, first, inverse)
        for k in range(GROUP):
            enter = minus(times((x[0][k], y[0][k], z[0][k]), inverse), early)
            leave = minus(times((x[1][k], y[1][k], z[1][k]), inverse), late)
            i, rank = first + U64(k), max(max(enter[0], enter[1]), max(enter[2], tile.near))
            if rank <= min(min(leave[0], leave[1]), min(leave[2], far)) and not _small(node, i, smallest):
                if tile.sorts:
                    push_sorted(stack.child, stack.square, bottom, tile.size, node.child[i], rank)
                else:
                    stack.child[U64(tile.size)] = node.child[i]
                tile.size += 1
        first += U64(GROUP)


@lean
def _faces(node: Array, axis: int, first: Int, inverse: Vec) -> tuple[Array, Array]:
    """Along an axis, where a ray enters the boxes of a group, and where it leaves them."""
    flip = _HIGH if inverse[axis] < ZERO else U64(0)
    return _group(node, U64(axis * WIDTH) + first + flip), _group(node, U64(axis * WIDTH) + first + _HIGH - flip)


@intrinsic
def _group(_: Any, node: Any, offset: Any) -> Any:
    """The floats of a node from `offset` on, in one load. Numba cannot say that they are aligned to 16 bytes."""

    def load(context: Any, builder: Any, typing: Any, args: Any) -> Any:
        place = builder.gep(builder.bitcast(args[0], ir.FloatType().as_pointer()), [args[1]])
        group = builder.load(builder.bitcast(place, ir.VectorType(ir.FloatType(), GROUP).as_pointer()), align=16)
        floats = [builder.extract_element(group, ir.IntType(32)(k)) for k in range(GROUP)]
        return context.make_tuple(builder, typing.return_type, floats)

    return signature(numba.types.UniTuple(numba.float32, GROUP), node, offset), load


@lean
def _small(node: Array, i: Int, smallest: Real) -> bool:
    if smallest == ZERO:
        return False
    x, y, z = minus(at(node.high, i), at(node.low, i))
    return max(x, max(y, z)) < smallest


@lean
def _tree_is_dense(tree: Array) -> bool:
    return is_dense(tree[0])


@lean
def _bounds(vectors: Array, chosen: Array) -> tuple[Vec, Vec]:
    return at(vectors, 0), at(vectors, 0)


@lean
def _never(rays: np.uint64) -> bool:
    """Picking rays out of a tile would index it by a variable, and so move it from registers to memory."""
    return False


@lean
def _take(rays: np.uint64) -> tuple[np.uint64, np.uint64]:
    return U64(0), U64(0)


_NARROWED = {
    "PIXELS": 1,
    "begin_walk": begin_walk,
    "next_part": next_part,
    "is_dense": _tree_is_dense,
    "bounds": _bounds,
    "few": _never,
    "take": _take,
}
