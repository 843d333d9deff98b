"""A tree of bounding boxes over a scene's parts, so that the cost of a query follows what it touches.

A node holds its children's boxes side by side, which one vectorised loop tests.
"""

import numpy as np
from numpy.typing import NDArray

from icarus_mj.jit import kernel, lean, scalar
from icarus_mj.scalars import F32, INF, ZERO, Array, Real, Vec, greater
from icarus_mj.scene.geoms import MESH, PLANE, reach_along

WIDTH, DEPTH = 16, 256  # children of a node; entries that a walk's stack may need
HOISTED = 8  # large parts, such as walls, that a node keeps for itself, lest they swell its children
ENDLESS = 1e9  # a plane collides as a half-space, so its box is the whole world
# A child is a node's index, or ~ a part's. A vacant one has `low` above `high`.
NODE = np.dtype([("low", "f4", (3, WIDTH)), ("high", "f4", (3, WIDTH)), ("child", "i4", (WIDTH,))])
SEARCH = np.dtype(
    [("child", "i4", (DEPTH,)), ("square", "f4", (DEPTH,)), ("lane", "f4", (WIDTH,)), ("size", "i4")], align=True
)


def build_tree(parts: NDArray[np.void], keys: NDArray[np.float32]) -> NDArray[np.void]:
    """Nodes, the root first. A moving part's box holds its whole path."""
    nodes = np.empty(len(parts) // 2 + 1, NODE)
    return nodes[: _build(parts, keys, nodes)].copy()


def join_trees(first: NDArray[np.void], second: NDArray[np.void], parts: int) -> NDArray[np.void]:
    """One tree over the `parts` of the first, and after them those of the second, without building either again."""
    nodes = np.concatenate([first, first[:1], second], dtype=NODE)  # the first's root makes way for a new one
    children = nodes["child"][len(first) + 1 :]
    children += np.where(children < 0, -parts, len(first) + 1).astype(np.int32)
    root = nodes[0]
    root["low"], root["high"], root["child"][:2] = INF, -INF, (len(first), len(first) + 1)
    for slot, tree in enumerate((first, second)):
        root["low"][:, slot], root["high"][:, slot] = tree[0]["low"].min(1), tree[0]["high"].max(1)
    return nodes


@lean
def begin_search(search: Array) -> None:
    search.child[0], search.square[0], search.size = 0, ZERO, 1


@lean
def next_near(search: Array, nodes: Array, point: Vec, reach: Real) -> int:
    """Another part whose box is within `reach` of a point, the nearer ones mostly first; or −1.

    `search` is a SEARCH record. `reach` may shrink from call to call.
    """
    limit = greater(reach, ZERO) * greater(reach, ZERO)
    while search.size:
        search.size -= 1
        child, bottom = search.child[search.size], search.size
        if search.square[bottom] > limit:
            continue
        if child < 0:
            return ~child
        node = nodes[child]
        for i in range(WIDTH):
            x, y, z = _gap(node, 0, i, point[0]), _gap(node, 1, i, point[1]), _gap(node, 2, i, point[2])
            search.lane[i] = x * x + y * y + z * z
        for i in range(WIDTH):
            if search.lane[i] <= limit and search.lane[i] < INF:
                push_sorted(search.child, search.square, bottom, search.size, node.child[i], search.lane[i])
                search.size += 1
    return -1


@lean
def push_sorted(items: Array, ranks: Array, bottom: int, size: int, item: int, rank: Real) -> None:
    """Adds to a stack of `size` entries, keeping those from `bottom` on sorted with the least on top."""
    at = np.uint64(size)
    while at > np.uint64(bottom) and ranks[at - np.uint64(1)] < rank:
        items[at], ranks[at] = items[at - np.uint64(1)], ranks[at - np.uint64(1)]
        at -= np.uint64(1)
    items[at], ranks[at] = item, rank


@scalar
def _gap(node: Array, axis: int, i: int, x: Real) -> Real:
    return greater(greater(node.low[axis, i] - x, x - node.high[axis, i]), ZERO)


@kernel
def _build(parts: Array, keys: Array, nodes: Array) -> int:
    boxes = _boxes(parts, keys)
    order = np.array([g for g in range(len(parts)) if parts[g].kind != MESH], np.int64)
    spans, done, around = [(0, len(order))], 0, np.empty((2, 3), F32)  # each node's stretch of `order`
    while done < len(spans):
        node, (first, last), slot = nodes[done], spans[done], 0
        node.low[:], node.high[:], node.child[:] = INF, -INF, 0
        own = last - first if last - first <= WIDTH else _hoist(boxes, order[first:last], around)
        groups = [(k, k + 1) for k in range(first, first + own)]
        if own < last - first:
            groups = _split(boxes, order, first + own, last, WIDTH - own) + groups[::-1]  # the largest on top
        for slot, (start, stop) in enumerate(groups):
            _enclose(boxes, order[start:stop], around)
            for axis in range(3):
                node.low[axis, slot], node.high[axis, slot] = around[0, axis], around[1, axis]
            node.child[slot] = ~order[start] if stop - start == 1 else len(spans)
            if stop - start > 1:
                spans.append((start, stop))
        done += 1
    return done


@scalar
def _boxes(parts: Array, keys: Array) -> Array:
    boxes = np.empty((len(parts), 2, 3), F32)
    for g in range(len(parts)):
        part = parts[g]
        for axis in range(3):
            reach = ENDLESS if part.kind == PLANE else reach_along(part, axis) + 1e-4 + 1e-6 * abs(part.pos[axis])
            least, most = (INF, -INF) if part.keys else (ZERO, ZERO)
            for k in range(part.first_key, part.first_key + part.keys):
                least, most = min(least, keys[k, axis]), max(most, keys[k, axis])
            boxes[g, 0, axis], boxes[g, 1, axis] = part.pos[axis] + least - reach, part.pos[axis] + most + reach
    return boxes


@lean
def _enclose(boxes: Array, members: Array, around: Array) -> None:
    for axis in range(3):
        low, high = INF, -INF
        for g in members:
            low, high = min(low, boxes[g, 0, axis]), max(high, boxes[g, 1, axis])
        around[0, axis], around[1, axis] = low, high


@lean
def _length(box: Array) -> Real:
    return max(box[1, 0] - box[0, 0], box[1, 1] - box[0, 1], box[1, 2] - box[0, 2])


@lean
def _hoist(boxes: Array, members: Array, around: Array) -> int:
    """Moves to the front the parts that span much of the rest, and counts them."""
    for count in range(HOISTED):
        longest = count
        for k in range(count, len(members)):
            if _length(boxes[members[k]]) > _length(boxes[members[longest]]):
                longest = k
        members[count], members[longest] = members[longest], members[count]
        _enclose(boxes, members[count + 1 :], around)
        if _length(boxes[members[count]]) < 0.4 * _length(around):
            return count
    return HOISTED


@scalar
def _split(boxes: Array, order: Array, first: int, last: int, most: int) -> list[tuple[int, int]]:
    """Cuts a stretch of `order` into at most `most` compact groups, of sizes that fill their nodes."""
    size = WIDTH - 2  # the rest is room for hoisting
    while size * most < last - first:
        size *= WIDTH - 2
    # One large group would make the tree a chain, too deep for a walk's stack.
    count = most if WIDTH - 2 < last - first <= size else (last - first + size - 1) // size
    groups, left = [(0, 0)][:0], [(first, last, count)]
    while left:
        start, stop, count = left.pop()
        if count == 1:
            groups.append((start, stop))
            continue
        middle = start + (stop - start) * (count // 2) // count
        _partition(boxes, order[start:stop], middle - start)
        left += [(start, middle, count // 2), (middle, stop, count - count // 2)]
    return groups


@scalar
def _partition(boxes: Array, members: Array, rank: int) -> None:
    centres, spreads = np.empty((3, len(members)), F32), np.empty(3, F32)
    for axis in range(3):
        for k, g in enumerate(members):
            centres[axis, k] = boxes[g, 0, axis] + boxes[g, 1, axis]
        spreads[axis] = centres[axis].max() - centres[axis].min()
    along, low, high = centres[spreads.argmax()], 0, len(members) - 1
    while low < high:  # Hoare's selection. Numba's argpartition is slow to compile, and quadratic on ties.
        pivot, i, j = along[(low + high) // 2], low, high
        while i <= j:
            while along[i] < pivot:
                i += 1
            while along[j] > pivot:
                j -= 1
            if i <= j:
                along[i], along[j], members[i], members[j] = along[j], along[i], members[j], members[i]
                i, j = i + 1, j - 1
        low, high = (low, j) if rank <= j else (i, high) if rank >= i else (rank, rank)
