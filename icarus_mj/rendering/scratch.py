"""The records that a rendering thread works in.

Every inner loop has a fixed length and works within one record, so that LLVM vectorises it without checks.
"""

import numpy as np
from numba import get_num_threads

from icarus_mj.jit import scalar
from icarus_mj.rendering.records import SURFACE
from icarus_mj.scalars import F32, I32, Array, Int, Real, Vec
from icarus_mj.scene.tree import DEPTH, WIDTH

SIDE = 8  # of a tile, in pixels
PIXELS = SIDE * SIDE
CACHED = 256  # parts that a thread remembers as the view sees them


def _each(kind: str, names: str, *shape: Int) -> list[tuple[str, str, tuple[Int, ...]]]:
    return [(name, kind, shape) for name in names.split()]


def _of_pixels(count: int) -> list[tuple[str, str, tuple[Int, ...]]]:
    """Vectors are in the world frame."""
    return [
        *_each("f4", "ray inverse normal tangent point albedo mirror fill color", 3, count),
        *_each("f4", "depth limit lands u v side density roughness sheen share cover nearness open", count),
        *_each("i4", "part texel tint finish pixel", count),
        *_each("u4", "corner", 4, count),
        *_each("f4", "patch", 3, count + 16),
        *_each("u4", "words details", 4, count),
    ]


_STACK = [*_each("f4", "lane", WIDTH), *_each("f4", "rank", DEPTH), *_each("i4", "item", DEPTH)]
_WALK = [
    *_each("u8", "rays"),
    *_each("f4", "origin slowest fastest", 3),
    *_each("f4", "pad near"),
    *_each("i4", "size dense sorts"),
]
_VIEW = [
    *_each("f4", "optics", 7),
    *_each("f4", "eye", 3),
    *_each("f4", "axes", 3, 3),
    *_each("f4", "time_s"),
    *_each("i4", "bent glossy stamp zero"),
]
_FIELDS = [*_of_pixels(PIXELS), *_STACK, *_WALK, *_VIEW]
TILE = np.dtype([*_FIELDS, ("padding", "u1", (64 - np.dtype(_FIELDS).itemsize % 64,))])
# A CUDA thread's tile, of one pixel. Its stack lies elsewhere, so that all of this can be held in registers.
PIXEL = np.dtype([*_of_pixels(1), *_WALK, ("far", "f4"), *_VIEW], align=True)
MOUNTED = np.dtype(_VIEW, align=True)  # what `mount` fills in
# A part as one view sees it. Its axes may be in another order than the geom's own.
SEEN = np.dtype(
    [
        *_each("i4", "part stamp kind owner"),
        *_each("f4", "origin half centre", 3),  # the camera, the size, and the geom's place: all in its frame
        *_each("f4", "axes", 3, 3),
        ("hand", "f4"),  # −1 where those axes are left-handed
        *SURFACE.descr,
    ],
    align=True,
)


def scratch() -> tuple[Array, Array]:
    """For each thread, a tile that is aligned to cache lines, and a cache of parts."""
    threads = get_num_threads()
    raw = np.zeros(threads * TILE.itemsize + 64, np.uint8)
    return np.ndarray(threads, TILE, raw, -raw.ctypes.data % 64), np.zeros((threads, CACHED), SEEN)


@scalar
def at(vectors: Array, i: Int) -> Vec:
    return vectors[0, i], vectors[1, i], vectors[2, i]


@scalar
def set_at(vectors: Array, i: Int, value: Vec) -> None:
    vectors[0, i], vectors[1, i], vectors[2, i] = value


@scalar
def pick(zero: Int, condition: bool, new: Int, old: Int) -> Int:
    """A select. `zero` hides that `old` is written back, or LLVM would use masked stores: slow on AMD."""
    kept = I32(old ^ zero)
    return I32(new) if condition else kept


@scalar
def pick_real(zero: Int, condition: bool, new: Real, old: Real) -> Real:
    return I32(pick(zero, condition, F32(new).view(I32), F32(old).view(I32))).view(F32)


@scalar
def pick_at(zero: Int, condition: bool, vectors: Array, i: Int, new: Vec) -> None:
    vectors[0, i] = pick_real(zero, condition, new[0], vectors[0, i])
    vectors[1, i] = pick_real(zero, condition, new[1], vectors[1, i])
    vectors[2, i] = pick_real(zero, condition, new[2], vectors[2, i])


@scalar
def ordered(x: Real) -> Int:
    """An integer that sorts as `x` does. Minima of integers vectorise, and those of floats do not."""
    bits = F32(x).view(I32)
    return I32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@scalar
def unordered(rank: Int) -> Real:
    return I32(rank ^ ((I32(rank) >> 31) & 0x7FFFFFFF)).view(F32)


@scalar
def bounds(vectors: Array, chosen: Array) -> tuple[Vec, Vec]:
    """The least and the greatest of each component of a tile's vectors, where `chosen` is not negative."""
    low_x = low_y = low_z = most = I32(0x7FFFFFFF)
    high_x = high_y = high_z = least = I32(-0x80000000)
    for i in range(PIXELS):
        x, y, z = ordered(vectors[0, i]), ordered(vectors[1, i]), ordered(vectors[2, i])
        floor = most if chosen[i] < 0 else least
        low_x, low_y, low_z = min(low_x, max(x, floor)), min(low_y, max(y, floor)), min(low_z, max(z, floor))
        cap = I32(~floor)
        high_x, high_y, high_z = max(high_x, min(x, cap)), max(high_y, min(y, cap)), max(high_z, min(z, cap))
    low = unordered(low_x), unordered(low_y), unordered(low_z)
    return low, (unordered(high_x), unordered(high_y), unordered(high_z))
