"""The light that one pixel sends to the camera."""

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import (
    F32,
    HALF,
    I32,
    ONE,
    TINY,
    ZERO,
    Int,
    Real,
    Vec,
    along,
    clamp,
    cross,
    dot,
    greater,
    lesser,
    mixed,
    plus,
    saturate,
    scaled,
    times,
    unit,
)

WHITE = (ONE, ONE, ONE)
MATT = F32(0.68)  # the roughness from which a non-metal has no highlight
GLASSY = F32(0.04)  # what a non-metal reflects head on


@scalar
def lamp_bearing(offset: Vec, axis: Vec, normal: Vec) -> tuple[Real, Real, Real, Real]:
    """For a lamp at `offset`: the distance, its inverse, and the cosines with its `axis` and the `normal`."""
    square = dot(offset, offset) + TINY
    nearness = ONE / np.sqrt(square)
    return square * nearness, nearness, -dot(offset, axis) * nearness, dot(offset, normal) * nearness


@scalar
def lamp_strength(off_axis: Real, distance: Real, cone: tuple[Real, Real], fade: Vec, whole: bool) -> Real:
    """The share of a lamp's colour that arrives, as in MuJoCo.

    `off_axis` is a cosine. `cone` holds the least such, and an exponent, which is 0 or 1 if `whole`.
    """
    spot = ONE + cone[1] * (off_axis - ONE) if whole else _spot_fade(cone[1], off_axis)
    strength = spot / (fade[0] + distance * (fade[1] + fade[2] * distance))
    return ZERO if off_axis < cone[0] else strength


@scalar
def _spot_fade(exponent: Real, off_axis: Real) -> Real:
    """cos^exponent to within 0.01 or so, without a call to `pow`, which would not vectorise."""
    cosine = greater(off_axis, F32(1e-3))
    ratio = (ONE - cosine) / (ONE + cosine)
    return decay(F32(2) * exponent * ratio * (ONE + ratio * ratio * (F32(1 / 3) + F32(0.3) * ratio * ratio)))


@scalar
def decay(x: Real) -> Real:
    """exp(−x), for x from 0 up."""
    root = ONE / (ONE + x * (F32(1 / 4) + x * (F32(1 / 32) + x * F32(1 / 384))))
    return root * root * root * root


@scalar
def plain_pixel(texel: Int, tint: Int, light: Vec) -> Real:
    """Quality "fast": a packed pixel from a packed texel and tint, lit in display values as MuJoCo does."""
    glow = byte(tint, 24)
    red, green = _channel(texel, tint, 0, light[0] + glow), _channel(texel, tint, 8, light[1] + glow)
    return I32(red | (green << 8) | (_channel(texel, tint, 16, light[2] + glow) << 16))


@scalar
def _channel(texel: Int, tint: Int, shift: Int, light: Real) -> Real:
    return I32(F32(I32((texel >> shift) & 255)) * saturate(byte(tint, shift) * light) + HALF)


@scalar
def byte(word: Int, shift: Int) -> Real:
    return F32(I32((word >> shift) & 255)) * F32(1 / 255)


@scalar
def reflectance(texel: Int, tint: Int) -> Vec:
    """The linear colour of a packed sRGB texel under a packed tint."""
    red, green = linear(byte(texel, 0) * byte(tint, 0)), linear(byte(texel, 8) * byte(tint, 8))
    return red, green, linear(byte(texel, 16) * byte(tint, 16))


@scalar
def linear(value: Real) -> Real:
    """sRGB's curve, to within 0.002."""
    return value * (F32(0.0125) + value * (F32(0.6822) + value * F32(0.3053)))


@scalar
def bumped(normal: Vec, tangent: Vec, detail: Int, mirrored: bool) -> Vec:
    """The normal, tilted as the first two bytes of a detail texel say."""
    right, up = (byte(detail, 0) - F32(128 / 255)) * F32(2), (byte(detail, 8) - F32(128 / 255)) * F32(2)
    tilted = along(scaled(normal, np.sqrt(greater(ONE - right * right - up * up, F32(0.05)))), tangent, right)
    return unit(along(tilted, cross(normal, tangent), -up if mirrored else up))


@scalar
def split_metal(color: Vec, metal: Real) -> tuple[Vec, Vec]:
    """What a material scatters, and what it mirrors head on."""
    return scaled(color, ONE - metal), mixed((GLASSY, GLASSY, GLASSY), color, metal)


@scalar
def sheen(roughness: Real, metal: Real) -> Real:
    """How much of its highlight a material keeps. A rough non-metal's is faint and even, and counts as scattered."""
    return saturate(F32(10) * (metal + MATT - roughness))


@scalar
def matt_response(albedo: Vec, normal: Vec, to_lamp: Vec) -> Vec:
    """π × the reflectance function × the cosine, by Lambert's law."""
    return scaled(albedo, greater(dot(normal, to_lamp), ZERO))


@scalar
def glossy_response(albedo: Vec, mirror: Vec, kept: Real, width: Real, normal: Vec, to_eye: Vec, to_lamp: Vec) -> Vec:
    """As `matt_response`, under a GGX lobe of `width` (roughness squared). `kept` is the `sheen`."""
    lit, seen = greater(dot(normal, to_lamp), ZERO), greater(dot(normal, to_eye), F32(1e-3))
    # Of the halfway vector: its squared cosines with the eye and with the normal.
    to_halfway, square = greater(HALF + HALF * dot(to_eye, to_lamp), F32(1e-4)), width * width
    spread = lesser((lit + seen) * (lit + seen) / (F32(4) * to_halfway), ONE) * (square - ONE) + ONE
    shadowing = F32(2) * lit * seen * (ONE - width) + width * (lit + seen)  # Hammon's fit to Smith's term
    gloss = kept * HALF * square / greater(spread * spread * shadowing, TINY)
    fresnel = mixed(mirror, WHITE, _fifth(ONE - np.sqrt(to_halfway)))
    return scaled(along(scaled(albedo, ONE - kept * GLASSY), fresnel, gloss), lit)


@scalar
def ambient_response(albedo: Vec, mirror: Vec, roughness: Real, seen: Real, scattered: Vec, mirrored: Vec) -> Vec:
    """The answer to light from all round. What is not mirrored is left to scatter, so white loses and gains none."""
    edge, grazing = ONE - roughness, _fifth(ONE - clamp(seen, ZERO, ONE))
    fresnel = mixed(mirror, (greater(edge, mirror[0]), greater(edge, mirror[1]), greater(edge, mirror[2])), grazing)
    return plus(times(times(albedo, scattered), along(WHITE, fresnel, -ONE)), times(fresnel, mirrored))


@scalar
def _fifth(x: Real) -> Real:
    return x * x * x * x * x
