"""Walking a scene's tree with a tile's rays, which share an origin: the camera, or a lamp.

Boxes are tested against the cone around all the rays. In a large scene, where a cone holds many things that fall
between its rays, each box is also tested against each ray, and few rays are followed one by one.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.instructions import equal_bits
from icarus_mj.rendering.rays import box_entry, inverse_of, meets_box
from icarus_mj.rendering.scratch import PIXELS, at
from icarus_mj.scalars import INF, Array, Int, Real, Vec, lesser, minus, put, vec
from icarus_mj.scene.tree import WIDTH, push_sorted

DENSE_NODES, FEW_RAYS, HALF_TILE = 16, 8, PIXELS // 2
U32, U64 = np.uint32, np.uint64
ALL, _CHILDREN, _BITS = ~U64(0), U64(2**WIDTH - 1), U32(1) << np.arange(HALF_TILE, dtype=U32)


@lean
def is_dense(nodes: Array) -> bool:
    return len(nodes) > DENSE_NODES


@lean
def begin_walk(tile: Array, nodes: Array, origin: Vec, cone: tuple[Vec, Vec], pad: Real, span: Array) -> None:
    """`cone` bounds the rays' directions, `span` how far along them to look, and `pad` widens every box.

    If `tile.dense`, `tile.inverse` and `tile.limit` must hold each ray's inverted direction and its end.
    """
    put(tile.origin, origin)
    put(tile.slowest, inverse_of(cone[0]))
    put(tile.fastest, inverse_of(cone[1]))
    tile.pad, tile.near, tile.size, tile.rays = pad, span[0], 0, ALL
    _open(tile, nodes, 0, ALL, span[1])


@lean
def next_part(tile: Array, nodes: Array, farthest: Real, smallest: Real) -> int:
    """Another part that a ray may meet before `farthest`, or −1. If `tile.sorts`, nearer ones mostly come first.

    It leaves in `tile.rays` a bit for each ray that may. Boxes with no side as long as `smallest` are passed over.
    """
    while tile.size:
        tile.size -= 1
        if tile.rank[U64(tile.size)] >= farthest:
            continue
        item = tile.item[U64(tile.size)]
        node, slot = nodes[U64(item // WIDTH)], U64(item) % U64(WIDTH)
        if smallest and max(minus(at(node.high, slot), at(node.low, slot))) < smallest:
            continue
        if tile.dense:
            tile.rays = _rays_through(tile, node, slot)
        if tile.rays and node.child[slot] < 0:
            return ~node.child[slot]
        if tile.rays:
            _open(tile, nodes, node.child[slot], tile.rays, farthest)
    return -1


@lean
def _box(node: Array, i: int, origin: Vec, pad: Real) -> tuple[Vec, Vec]:
    low = minus(at(node.low, i), (origin[0] + pad, origin[1] + pad, origin[2] + pad))
    return low, minus(at(node.high, i), (origin[0] - pad, origin[1] - pad, origin[2] - pad))


@stage
def _rays_through(tile: Array, node: Array, slot: Int) -> np.uint64:
    """A bit for each ray that meets a box."""
    (low, high), near, first, second = _box(node, slot, vec(tile.origin), tile.pad), tile.near, U32(0), U32(0)
    for i in range(HALF_TILE):  # in 32-bit halves, which vectorise twice as wide
        one = meets_box(low, high, at(tile.inverse, i), near, tile.limit[i])
        other = meets_box(low, high, at(tile.inverse, i + HALF_TILE), near, tile.limit[i + HALF_TILE])
        first, second = U32(first | (_BITS[i] if one else U32(0))), U32(second | (_BITS[i] if other else U32(0)))
    return U64(first) | U64(second) << U64(HALF_TILE)


@lean
def few(rays: np.uint64) -> bool:
    """Whether these rays cost less one by one than all do together."""
    for _ in range(FEW_RAYS):
        rays &= rays - U64(1)
    return rays == 0


@lean
def take(rays: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The first of some rays, and the rest."""
    return trailing_zeros(rays), rays & (rays - U64(1))


@stage
def _open(tile: Array, nodes: Array, index: int, rays: np.uint64, farthest: Real) -> None:
    """Stacks the children of a node that may be met. `rays` are those that reach it."""
    node, origin, pad, near = nodes[U64(index)], vec(tile.origin), tile.pad, tile.near
    if rays == ALL or not few(rays):
        slowest, fastest = vec(tile.slowest), vec(tile.fastest)
        for i in range(WIDTH):
            low, high = _box(node, i, origin, pad)
            tile.lane[i] = box_entry(low, high, slowest, fastest, near, farthest)
    else:
        for i in range(WIDTH):
            tile.lane[i] = INF
        while rays:
            ray, rays = take(rays)
            inverse, limit = at(tile.inverse, ray), tile.limit[ray]
            for i in range(WIDTH):
                low, high = _box(node, i, origin, pad)
                tile.lane[i] = lesser(box_entry(low, high, inverse, inverse, near, limit), tile.lane[i])
    met, bottom, size = equal_bits(tile.lane, INF) ^ _CHILDREN, tile.size, tile.size
    while met:
        slot, met = take(met)
        push_sorted(
            tile.item, tile.rank, bottom if tile.sorts else size, size, index * WIDTH + int(slot), tile.lane[slot]
        )
        size += 1
    tile.size = size
