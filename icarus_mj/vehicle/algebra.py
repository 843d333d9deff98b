"""Quaternions (wxyz) and other fours, as tuples of components in double precision.

The vehicle's functions are built from these, from the vectors of `icarus_mj.scalars` and from NumPy's element-wise
functions, with no branch on a value. So a component may be a number under Numba, or an array under any NumPy-like
library.
"""

import types
from collections.abc import Callable
from typing import Any

import numpy as np

from icarus_mj.jit import scalar
from icarus_mj.scalars import Vec, cross, dot, plus, scaled

Quad = tuple[float, float, float, float]  # a quaternion, or one number a rotor
Record = Any  # a row of a structured array, or anything else with the same attributes
Row = Any  # anything that can be indexed

GRAVITY = 9.81  # m/s², MuJoCo's default
TINY = 1e-12  # keeps a quotient finite


def plain(function: Any, library: Any = np) -> Callable[..., Any]:
    """A `scalar` function and all that it calls, as plain Python on the arrays of a NumPy-like `library`."""
    function = getattr(function, "py_func", function)
    names = dict(function.__globals__, np=library)
    for name in set(function.__code__.co_names) - {function.__name__}:
        if hasattr(names.get(name), "py_func"):
            names[name] = plain(names[name], library)
    return types.FunctionType(function.__code__, names, function.__name__, function.__defaults__)


@scalar
def vec(row: Row, start: int = 0) -> Vec:
    return row[start], row[start + 1], row[start + 2]


@scalar
def quad(row: Row, start: int = 0) -> Quad:
    return row[start], row[start + 1], row[start + 2], row[start + 3]


@scalar
def clip(x: float, low: float, high: float) -> float:
    return np.minimum(np.maximum(x, low), high)


@scalar
def dot4(a: Row, b: Row) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@scalar
def scale4(a: Row, factor: float) -> Quad:
    return a[0] * factor, a[1] * factor, a[2] * factor, a[3] * factor


@scalar
def blend4(a: Row, of_a: float, b: Row, of_b: float) -> Quad:
    return (a[0] * of_a + b[0] * of_b, a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b, a[3] * of_a + b[3] * of_b)


@scalar
def times4(a: Row, b: Row) -> Quad:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]


@scalar
def sum4(a: Row) -> float:
    return a[0] + a[1] + a[2] + a[3]


@scalar
def sqrt4(a: Row) -> Quad:
    """Rounding can leave a stopped rotor's thrust just below zero, so that counts as zero."""
    return (
        np.sqrt(np.maximum(a[0], 0.0)),
        np.sqrt(np.maximum(a[1], 0.0)),
        np.sqrt(np.maximum(a[2], 0.0)),
        np.sqrt(np.maximum(a[3], 0.0)),
    )


@scalar
def min4(a: Row) -> float:
    return np.minimum(np.minimum(a[0], a[1]), np.minimum(a[2], a[3]))


@scalar
def max4(a: Row) -> float:
    return np.maximum(np.maximum(a[0], a[1]), np.maximum(a[2], a[3]))


@scalar
def unit4(q: Row) -> Quad:
    return scale4(q, 1.0 / np.sqrt(dot4(q, q)))


@scalar
def to_world(q: Row, v_b: Row) -> Vec:
    axis = q[1], q[2], q[3]
    twice = scaled(cross(axis, v_b), 2.0)
    return plus(plus(v_b, scaled(twice, q[0])), cross(axis, twice))


@scalar
def to_body(q: Row, v_w: Row) -> Vec:
    return to_world((-q[0], q[1], q[2], q[3]), v_w)


@scalar
def turned(q: Row, angle_w: Row) -> Quad:
    """`q` after a small rotation about the world's axes."""
    half, axis = scaled(angle_w, 0.5), (q[1], q[2], q[3])
    x, y, z = plus(plus(axis, scaled(half, q[0])), cross(half, axis))
    return unit4((q[0] - dot(half, axis), x, y, z))


@scalar
def heading(q: Row) -> tuple[float, float]:
    """Cosine and sine of yaw: where the nose points, seen from above."""
    x, y, _ = to_world(q, (1.0, 0.0, 0.0))
    inverse = 1.0 / np.sqrt(x * x + y * y + TINY)
    return x * inverse, y * inverse


@scalar
def yawed(v: Row, cos: float, sin: float) -> Vec:
    return cos * v[0] - sin * v[1], sin * v[0] + cos * v[1], v[2]
