"""Arithmetic on numbers and 3-tuples, for kernels.

It keeps the precision that it is given. A Python float literal would turn a whole expression into doubles and halve
the vector width, hence the single-precision constants.
"""

from typing import Any

import numpy as np

from icarus_mj.jit import scalar

F32, I32 = np.float32, np.int32
Real = Any  # a float32 in compiled code
Int = Any  # an integer whose width and sign matter there
Vec = tuple[Real, Real, Real]
Array = Any  # an array, or a record of a structured array

ZERO, HALF, ONE, TINY, INF = F32(0), F32(0.5), F32(1), F32(1e-12), F32(np.inf)


@scalar
def lesser(a: Real, b: Real) -> Real:
    """`min` as one instruction: it gives `b` if either is NaN."""
    return a if a < b else b


@scalar
def greater(a: Real, b: Real) -> Real:
    return a if a > b else b


@scalar
def clamp(x: Real, low: Real, high: Real) -> Real:
    return lesser(greater(x, low), high)


@scalar
def saturate(x: Real) -> Real:
    return clamp(x, ZERO, ONE)


@scalar
def vec(row: Array) -> Vec:
    return F32(row[0]), F32(row[1]), F32(row[2])


@scalar
def dot(a: Vec, b: Vec) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@scalar
def norm(a: Vec) -> Real:
    return np.sqrt(dot(a, a))


@scalar
def minus(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@scalar
def plus(a: Vec, b: Vec) -> Vec:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@scalar
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@scalar
def unit(a: Vec) -> Vec:
    return scaled(a, ONE / np.sqrt(dot(a, a) + TINY))


@scalar
def mixed(a: Vec, b: Vec, share: Real) -> Vec:
    return along(a, minus(b, a), share)


@scalar
def put(row: Array, a: Vec) -> None:
    row[0], row[1], row[2] = a


@scalar
def times(a: Vec, b: Vec) -> Vec:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@scalar
def scaled(a: Vec, factor: Real) -> Vec:
    return a[0] * factor, a[1] * factor, a[2] * factor


@scalar
def along(origin: Vec, direction: Vec, t: Real) -> Vec:
    return origin[0] + t * direction[0], origin[1] + t * direction[1], origin[2] + t * direction[2]


@scalar
def columns(matrix: Array) -> tuple[Vec, Vec, Vec]:
    """A rotation matrix's three axes, held in registers."""
    return (
        (matrix[0, 0], matrix[1, 0], matrix[2, 0]),
        (matrix[0, 1], matrix[1, 1], matrix[2, 1]),
        (matrix[0, 2], matrix[1, 2], matrix[2, 2]),
    )


@scalar
def into(axes: tuple[Vec, Vec, Vec], v: Vec) -> Vec:
    """`v` in the frame that has these axes."""
    return dot(axes[0], v), dot(axes[1], v), dot(axes[2], v)


@scalar
def out_of(axes: tuple[Vec, Vec, Vec], v: Vec) -> Vec:
    """The inverse of `into`."""
    return along(along(scaled(axes[0], v[0]), axes[1], v[1]), axes[2], v[2])


@scalar
def quat_axes(quat: Array) -> tuple[Vec, Vec, Vec]:
    """The axes of a wxyz quaternion of any length."""
    w, x, y, z = F32(quat[0]), F32(quat[1]), F32(quat[2]), F32(quat[3])
    s = F32(2) / (w * w + x * x + y * y + z * z)
    return (
        (ONE - s * (y * y + z * z), s * (x * y + w * z), s * (x * z - w * y)),
        (s * (x * y - w * z), ONE - s * (x * x + z * z), s * (y * z + w * x)),
        (s * (x * z + w * y), s * (y * z - w * x), ONE - s * (x * x + y * y)),
    )
