"""The colour of one pixel: its texel, and the direct light on it, as in MuJoCo's own lighting model."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import F32, HALF, ONE, TINY, ZERO, Real, Vec, clamp, dot, greater, lesser

SURFACE = np.dtype(
    [
        ("scale", "f4", (3,)),  # texture repeats per metre, along the geom's axes
        ("side", "f4"),  # of the texture's finest level
        ("offset", "i4"),  # of the texture in the atlas
        ("tint", "i4"),  # red, green, blue and emission, a byte each
        ("cube", "i4"),  # whether the texture is a cube map
    ]
)
LIGHTING = np.dtype(
    [
        ("count", "i4"),  # of lights
        ("ambient", "f4", (3,)),
        ("headlight", "f4", (3,)),
        ("sky", "i4"),
    ],
    align=True,
)
I32 = np.int32


@scalar
def flat_texel(scale: Vec, side: Real, corner: Vec, p: Vec, normal: Vec, footprint: Real) -> Real:
    """Index within a 2-D texture, projected along whichever axis of the geom the surface faces most.

    As in MuJoCo, it begins at a corner of the geom: `corner` is its half size, or 0 where that is infinite.
    """
    x, y, z = abs(normal[0]), abs(normal[1]), abs(normal[2])
    on_z = z >= greater(x, y)
    u = (corner[1] + p[1]) * scale[1] if (x > y) & (not on_z) else (corner[0] + p[0]) * scale[0]
    v = (corner[1] - p[1]) * scale[1] if on_z else (corner[2] - p[2]) * scale[2]
    return _texel(side, u, v, footprint * greater(scale[0], scale[1]))


@scalar
def cube_texel(scale: Vec, side: Real, p: Vec, footprint: Real) -> Real:
    """Index within a cube map's six faces, by OpenGL's rule, in the direction from the geom's centre."""
    x, y, z = p[0] * scale[0], p[1] * scale[1], p[2] * scale[2]
    on_z = abs(z) >= greater(abs(x), abs(y))
    on_x = (abs(x) >= abs(y)) & (not on_z)
    major = z if on_z else (x if on_x else y)
    signed, plain = HALF / major, HALF / abs(major)
    u = x * signed if on_z else (-z * signed if on_x else x * plain)
    v = -y * plain if on_z | on_x else z * signed
    face = (F32(4) if on_z else (ZERO if on_x else F32(2))) + (ONE if major < ZERO else ZERO)
    within = _texel(side, u + HALF, v + HALF, footprint * plain * lesser(scale[0], scale[1]))
    return I32(within + I32(face * F32(2) * side * side))


@scalar
def _texel(finest: Real, u: Real, v: Real, footprint: Real) -> Real:
    """The nearest texel of the mip level whose texels are about `footprint` repeats across."""
    wanted = clamp(F32(1.4) / footprint, ONE, finest)
    side = I32(F32(wanted).view(I32) & I32(0x7F800000)).view(F32)  # rounded down to a power of two
    last = side - ONE  # the clamps also stop a NaN from becoming a wild index
    column = np.floor(clamp((u - np.floor(u)) * side, ZERO, last))
    row = np.floor(clamp((v - np.floor(v)) * side, ZERO, last))
    return I32((side + row) * side + column)


@scalar
def lamp_light(offset: Vec, normal: Vec, axis: Vec, cone: tuple[Real, Real], fade: Vec) -> Real:
    """The share of a lamp's colour that a surface at `offset` from it gets. `cone`: cosine, exponent."""
    square = greater(dot(offset, offset), TINY)
    distance = np.sqrt(square)
    off_axis = dot(offset, axis) / distance
    strength = greater(-dot(offset, normal), ZERO) / (distance * (fade[0] + fade[1] * distance + fade[2] * square))
    return ZERO if off_axis < cone[0] else strength * _spot_fade(cone[1], off_axis)


@scalar
def _spot_fade(exponent: Real, off_axis: Real) -> Real:
    """cos^exponent to within 0.01 or so, without a call to `pow`, which would not vectorise."""
    cosine = greater(off_axis, F32(1e-3))
    ratio = (ONE - cosine) / (ONE + cosine)
    power = F32(2) * exponent * ratio * (ONE + ratio * ratio * (F32(1 / 3) + F32(0.3) * ratio * ratio))
    root = ONE / (ONE + power * (F32(1 / 4) + power * (F32(1 / 32) + power * F32(1 / 384))))  # exp(−power / 4)
    return root * root * root * root


@scalar
def shade(texel: int, tint: int, light: Vec) -> Real:
    """A packed pixel from a packed texel and tint."""
    glow = _byte(tint, 24) * F32(1 / 255)
    red, green = _channel(texel, tint, 0, light[0] + glow), _channel(texel, tint, 8, light[1] + glow)
    return I32(red | (green << 8) | (_channel(texel, tint, 16, light[2] + glow) << 16))


@scalar
def _channel(texel: int, tint: int, shift: int, light: Real) -> Real:
    return I32(_byte(texel, shift) * clamp(_byte(tint, shift) * F32(1 / 255) * light, ZERO, ONE) + HALF)


@scalar
def _byte(word: int, shift: int) -> Real:
    return F32(I32((word >> shift) & 255))
