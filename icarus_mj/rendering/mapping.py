"""Where on its texture a point of a surface lies, and which texels are there."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import F32, HALF, I32, ONE, ZERO, Int, Real, Vec, clamp, greater, lesser

U32 = np.uint32


@scalar
def flat_place(
    scale: Vec, corner: Vec, p: Vec, normal: Vec, hand: Real, readable: bool
) -> tuple[Real, Real, Real, Vec, Real]:
    """u, v, repeats per metre, the direction in which u grows, and −1 if the texture is seen mirrored.

    It is projected along whichever axis the surface faces most, from `corner`. MuJoCo's textures are mirrored on
    half of the faces; a `readable` one is on none.
    """
    x, y, z = abs(normal[0]), abs(normal[1]), abs(normal[2])
    on_z = z >= greater(x, y)
    on_x = (x > y) & (not on_z)
    mirrored = hand * np.copysign(ONE, normal[2] if on_z else (normal[0] if on_x else -normal[1]))
    way = mirrored if readable else ONE
    u = (corner[1] + way * p[1]) * scale[1] if on_x else (corner[0] + way * p[0]) * scale[0]
    v = (corner[1] - p[1]) * scale[1] if on_z else (corner[2] - p[2]) * scale[2]
    density = greater(scale[1] if on_x else scale[0], scale[1] if on_z else scale[2])
    return u, v, density, (ZERO if on_x else way, way if on_x else ZERO, ZERO), way * mirrored


@scalar
def cube_place(scale: Vec, p: Vec) -> tuple[Real, Real, Real, Real]:
    """u, v, the face, and repeats per metre of a cube map, by OpenGL's rule, looking from the geom's centre."""
    x, y, z = p[0] * scale[0], p[1] * scale[1], p[2] * scale[2]
    on_z = abs(z) >= greater(abs(x), abs(y))
    on_x = (abs(x) >= abs(y)) & (not on_z)
    major = z if on_z else (x if on_x else y)
    signed, plain = HALF / major, HALF / abs(major)
    u = x * signed if on_z else (-z * signed if on_x else x * plain)
    v = -y * plain if on_z | on_x else z * signed
    face = (F32(4) if on_z else (ZERO if on_x else F32(2))) + (ONE if major < ZERO else ZERO)
    return u + HALF, v + HALF, face, plain * lesser(scale[0], scale[1])


@scalar
def sky_place(direction: Vec) -> tuple[Real, Real]:
    """A unit vector's place on the disc that holds the whole sky, by equal areas, with the zenith in the middle."""
    shrink = F32(0.49) / np.sqrt(F32(2) * greater(ONE + direction[2], F32(1e-3)))
    return HALF + shrink * direction[0], HALF + shrink * direction[1]


@scalar
def level_side(finest: Real, footprint: Real) -> Real:
    """The side of the mip level whose texels are about `footprint` repeats across."""
    wanted = clamp(F32(1.4) / footprint, ONE, finest)
    return I32(F32(wanted).view(I32) & I32(0x7F800000)).view(F32)  # rounded down to a power of two


@scalar
def level_start(side: Real) -> Int:
    """The texels in all the coarser levels."""
    return I32(side * side * F32(1 / 3))


@scalar
def nearest_texel(side: Real, u: Real, v: Real) -> Int:
    return I32(I32(np.floor(_wrapped(v, side)) * side) + I32(_wrapped(u, side)))


@scalar
def four_texels(side: Real, u: Real, v: Real) -> tuple[tuple[Int, Int, Int, Int], Real, Real]:
    """The texels around a place within a level, row by row, and how far across and down among them it lies."""
    x, y = _wrapped(u - HALF / side, side), _wrapped(v - HALF / side, side)
    left, top = np.floor(x), np.floor(y)
    right, upper = left + ONE if left + ONE < side else ZERO, top * side
    lower = upper + side if top + ONE < side else ZERO
    return (I32(upper + left), I32(upper + right), I32(lower + left), I32(lower + right)), x - left, y - top


@scalar
def blended(words: tuple[Int, Int, Int, Int], across: Real, down: Real) -> Int:
    """Bilinear interpolation of four packed bytes, two at a time."""
    x, y = U32(I32(across * F32(256))), U32(I32(down * F32(256)))
    even = _between(_between(words[0], words[1], x), _between(words[2], words[3], x), y)
    odd = _between(_between(words[0] >> 8, words[1] >> 8, x), _between(words[2] >> 8, words[3] >> 8, x), y)
    return U32((even & 0xFF00FF) | (odd & 0xFF00FF) << 8)


@scalar
def _between(first: Int, second: Int, weight: Int) -> Int:
    a, b = U32(first & 0xFF00FF), U32(second & 0xFF00FF)
    return U32(U32((a << 8) + U32(b - a) * weight + 0x800080) >> 8)


@scalar
def _wrapped(x: Real, side: Real) -> Real:
    return clamp((x - np.floor(x)) * side, ZERO, side * F32(1 - 1e-6))  # this also stops a NaN becoming a wild index
