"""Walking a scene's tree with a tile's rays, which share an origin: the camera, or a lamp.

Boxes are tested against the cone around all the rays. In a large scene, where a cone holds many things that fall
between its rays, a node's box is also tested against each ray, and few rays are followed one by one.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from icarus_mj.jit import lean, stage
from icarus_mj.rendering.rays import box_entry, inverse_of
from icarus_mj.rendering.scratch import PIXELS, at
from icarus_mj.scalars import INF, Array, Real, Vec, lesser, minus, put, vec
from icarus_mj.scene.tree import WIDTH, push_sorted

DENSE_NODES, FEW_RAYS = 24, 16
U64 = np.uint64


@lean
def begin_walk(tile: Array, nodes: Array, origin: Vec, cone: tuple[Vec, Vec], pad: Real, span: Array) -> None:
    """`cone` bounds the rays' directions, `span` how far along them to look, and `pad` widens every box.

    If `tile.dense`, `tile.inverse` and `tile.limit` must hold each ray's inverted direction and its end.
    """
    put(tile.origin, origin)
    put(tile.slowest, inverse_of(cone[0]))
    put(tile.fastest, inverse_of(cone[1]))
    tile.pad, tile.near, tile.size = pad, span[0], 0
    _open(tile, nodes, 0, U64(0), span[1])


@lean
def next_part(tile: Array, nodes: Array, farthest: Real, smallest: Real) -> int:
    """Another part that a ray may meet before `farthest`, or −1. If `tile.sorts`, nearer ones mostly come first.

    Boxes with no side as long as `smallest` are passed over.
    """
    while tile.size:
        tile.size -= 1
        if tile.rank[U64(tile.size)] >= farthest:
            continue
        item = tile.item[U64(tile.size)]
        node, slot = nodes[U64(item // WIDTH)], U64(item) % U64(WIDTH)
        if smallest and max(minus(at(node.high, slot), at(node.low, slot))) < smallest:
            continue
        if node.child[slot] < 0:
            return ~node.child[slot]
        rays = _rays_through(tile, node, slot) if tile.dense else U64(0)
        if rays or not tile.dense:
            _open(tile, nodes, node.child[slot], rays, farthest)
    return -1


@lean
def _box(node: Array, i: int, origin: Vec, pad: Real) -> tuple[Vec, Vec]:
    low = minus(at(node.low, i), (origin[0] + pad, origin[1] + pad, origin[2] + pad))
    return low, minus(at(node.high, i), (origin[0] - pad, origin[1] - pad, origin[2] - pad))


@stage
def _rays_through(tile: Array, node: Array, slot: int) -> np.uint64:
    """A bit for each ray that meets a box."""
    (low, high), near, rays = _box(node, slot, vec(tile.origin), tile.pad), tile.near, U64(0)
    for i in range(PIXELS):
        inverse = at(tile.inverse, i)
        rays |= U64(box_entry(low, high, inverse, inverse, near, tile.limit[i]) < INF) << U64(i)
    return rays


@stage
def _open(tile: Array, nodes: Array, index: int, rays: np.uint64, farthest: Real) -> None:
    """Stacks the children of a node that may be met. `rays` are those that reach it, or 0 if that is unknown."""
    node, origin, pad, near, rest = nodes[U64(index)], vec(tile.origin), tile.pad, tile.near, rays
    for _ in range(FEW_RAYS if rays else 0):
        rest &= rest - U64(1)
    if rest or not rays:
        slowest, fastest = vec(tile.slowest), vec(tile.fastest)
        for i in range(WIDTH):
            low, high = _box(node, i, origin, pad)
            tile.lane[i] = box_entry(low, high, slowest, fastest, near, farthest)
    else:
        for i in range(WIDTH):
            tile.lane[i] = INF
        while rays:
            ray, rays = trailing_zeros(rays), rays & (rays - U64(1))
            inverse, limit = at(tile.inverse, ray), tile.limit[ray]
            for i in range(WIDTH):
                low, high = _box(node, i, origin, pad)
                tile.lane[i] = lesser(box_entry(low, high, inverse, inverse, near, limit), tile.lane[i])
    met, bottom, size = np.uint32(0), tile.size, tile.size
    for i in range(WIDTH):
        met = np.uint32(met | np.uint32(tile.lane[i] < INF) << i)
    while met:
        slot, met = trailing_zeros(met), np.uint32(met & (met - 1))
        push_sorted(tile.item, tile.rank, bottom if tile.sorts else size, size, index * WIDTH + slot, tile.lane[slot])
        size += 1
    tile.size = size
