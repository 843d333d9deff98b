"""Where flights go in a frame, and views in a flight's cell."""

import math
from typing import NamedTuple

from icarus_mj.film.canvas import Size

GAP = 2  # pixels between panels
BAND, COLUMN, ROW = 0.32, 0.42, 0.42  # the most of a cell that a long map, and views beside or below the first, take


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def region(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def columns(self, weights: list[float], gap: int = GAP) -> list[Box]:
        return [self._replace(left=self.left + at, width=size) for at, size in _divided(self.width, weights, gap)]

    def rows(self, weights: list[float], gap: int = GAP) -> list[Box]:
        return [self._replace(top=self.top + at, height=size) for at, size in _divided(self.height, weights, gap)]


def cells(size: Size, count: int, group: int) -> list[Box]:
    """A grid in reading order. Each `group` of cells, the policies of one episode, stays in one row if it can."""
    if group == count and count > 3:
        group = 1

    def area(columns: int) -> float:
        """Of the largest 3:2 picture that fits a cell."""
        return min(size[0] / columns / 1.5, size[1] / math.ceil(count / columns))

    across = max(range(group, count + 1, group), key=lambda columns: (area(columns), -(-count % columns)))
    rows = Box(0, 0, *size).rows([1.0] * math.ceil(count / across), 2 * GAP)
    return [cell for row in rows for cell in row.columns([1.0] * across, 2 * GAP)][:count]


def panels(cell: Box, aspects: dict[str, float]) -> dict[str, Box]:
    """`aspects` are the views' natural widths over heights. The first view gets what the others leave."""
    (first, *others), boxes = aspects, {}
    if "top" in others and aspects["top"] > 2 and 1.3 < cell.width / cell.height < 2.2:
        others.remove("top")
        cell, boxes["top"] = cell.rows([1 - BAND, BAND])
    shapes = [min(aspects[name], 2.4) for name in others]
    if others and cell.width > 1.3 * cell.height:
        width = min(cell.height / sum(1 / shape for shape in shapes), COLUMN * cell.width)
        cell, side = cell.columns([cell.width - width, width + GAP])
        boxes |= zip(others, side.rows([1 / shape for shape in shapes]), strict=True)
    elif others:
        height = min(cell.width / sum(shapes), ROW * cell.height)
        cell, side = cell.rows([cell.height - height, height + GAP])
        boxes |= zip(others, side.columns(shapes), strict=True)
    return {first: cell, **boxes}


def _divided(length: int, weights: list[float], gap: int) -> list[tuple[int, int]]:
    edges = [round((length + gap) * sum(weights[:k]) / sum(weights)) for k in range(len(weights) + 1)]
    return [(edges[k], edges[k + 1] - edges[k] - gap) for k in range(len(weights))]
