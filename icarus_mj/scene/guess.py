"""What a map's bare geoms stand for, so that they get plausible materials."""

import re
from collections.abc import Container, Sequence

import numpy as np
from numpy.typing import NDArray

from icarus_mj.scene.geoms import CAPSULE, CYLINDER, ELLIPSOID, MESH, SPHERE
from randomization.roles import ROLES, VARIANTS, look

_NAMED = re.compile(r"([a-z]+)(?:[_.-]?(\d+))?(?![a-z])")


def guess_looks(
    geoms: NDArray[np.void], names: Sequence[str], start: NDArray[np.float64], of_gates: Container[int] = ()
) -> list[int]:
    """A geom whose name begins with a role has it, as in `wall` or `trunk_2_17`; a number after it is the variant.

    The others look like a gate if they are among `of_gates`, and else are told by shape.
    """
    looks = []
    for g, (geom, name) in enumerate(zip(geoms, names, strict=True)):
        named = _NAMED.match(name.lower())
        if named and named[1] in ROLES:
            looks.append(look(named[1], int((named[2] or "0")[-6:])))
        elif g in of_gates:
            looks.append(look("gate"))
        else:
            looks.append(look(_by_shape(geom, start), g))
    return looks


def name_for(look: int, g: int) -> str:
    """A name for geom `g` from which `guess_looks` reads that look."""
    return f"{list(ROLES)[look // VARIANTS]}_{look % VARIANTS}_{g}"


def _by_shape(geom: np.void, start: NDArray[np.float64]) -> str:
    kind, half, upright = geom["kind"], geom["half"].tolist(), np.abs(geom["rot"][2]) > 0.7
    if kind in (SPHERE, ELLIPSOID):
        return "ball"
    if kind in (CYLINDER, CAPSULE):
        return "pillar" if upright[2] else "pipe"
    if kind == MESH:  # a wide, low one under the start is terrain
        return "ground" if sorted(half)[1] > max(3.0, 2 * min(half)) and geom["pos"][2] < start[2] else "any"
    thin, _, longest = sorted(half)
    if longest < 1.2 or (thin > 0.35 * sorted(half)[1] and thin > 0.15):
        return "crate"
    if not upright[half.index(thin)]:
        return "wall"
    return "floor" if geom["pos"][2] < start[2] else "ceiling"
