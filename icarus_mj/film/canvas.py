"""Smooth lines and text over a picture. Places are in pixels from its top left corner."""

from functools import cache
from pathlib import Path as FilePath

import numpy as np
from matplotlib import colormaps, get_data_path
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

Picture = NDArray[np.uint8]  # (H, W, 3)
Size = tuple[int, int]  # width and height
INK, GLASS, WHITE, PALE = "#11151c", "#11151cc0", "#ffffff", "#c3cad6"
GREEN, RED, AMBER, BLUE = "#169c5b", "#e0323c", "#c97a0a", "#55b7ff"
SPEEDS = [
    "#{:02x}{:02x}{:02x}".format(*rgba) for rgba in colormaps["plasma"](np.linspace(0.05, 0.85, 24), bytes=True)
]  # from rest to a flight's top speed


class Canvas:
    """Text lies over every shape, whichever came first."""

    def __init__(self, picture: Picture) -> None:
        self.height, self.width = picture.shape[:2]
        self._agg = RendererAgg(self.width, self.height, 72)  # a point is a pixel
        self._flip = Affine2D().scale(1, -1).translate(0, self.height)
        np.asarray(self._agg.buffer_rgba())[:] = np.asarray(Image.fromarray(picture).convert("RGBA"))
        self._texts: list[tuple[tuple[float, float], str, str, ImageFont.FreeTypeFont, str]] = []

    def line(self, points: ArrayLike, color: str, width: float) -> None:
        """A row of NaN breaks it."""
        self._draw(Path(np.asarray(points, float)), None, color, width)

    def shape(self, points: ArrayLike, fill: str, edge: str = WHITE, width: float = 0.0) -> None:
        corners = np.asarray(points, float)
        self._draw(Path(np.vstack([corners, corners[0]]), closed=True), fill, edge, width)

    def circle(self, middle: ArrayLike, radius: float, fill: str | None, edge: str = WHITE, width: float = 0.0) -> None:
        self._draw(Path.circle(tuple(np.asarray(middle)), radius), fill, edge, width)

    def box(self, left: float, top: float, width: float, height: float, fill: str, rounding: float = 0.0) -> None:
        corners = np.array([[1, 1], [0, 1], [0, 0], [1, 0]]) * [width - 2 * rounding, height - 2 * rounding]
        angles = np.pi / 2 * (np.arange(4)[:, None] + np.linspace(0, 1, 6))
        outline = corners[:, None] + rounding * (1 + np.dstack([np.cos(angles), np.sin(angles)]))
        self.shape(outline.reshape(-1, 2) + np.array([left, top]), fill)

    def arrow(self, middle: ArrayLike, half: ArrayLike, fill: str) -> None:
        """From `middle - half` to `middle + half`."""
        (x, y), side = np.asarray(half), np.array([[-1, 0.13], [0.2, 0.13], [0.2, 0.48]])
        self.shape(np.vstack([side, [1, 0], side[::-1] * [1, -1]]) @ np.array([[x, y], [-y, x]]) + middle, fill)

    def cross(self, middle: ArrayLike, radius: float) -> None:
        """The mark of a crash site."""
        strokes = np.array([[-1, -1], [1, 1], [np.nan, np.nan], [-1, 1], [1, -1]]) * 0.7 * radius + middle
        self.line(strokes, WHITE, 0.75 * radius)
        self.line(strokes, RED, 0.4 * radius)

    def trail(self, points: NDArray[np.float64], shares: NDArray[np.float64], width: float) -> None:
        """A line in the colours of `SPEEDS`, by a share from 0 to 1 at each point."""
        pieces = np.stack([points[:-1], points[1:], np.full_like(points[1:], np.nan)], 1)
        shades = np.rint(shares[1:].clip(0, 1) * (len(SPEEDS) - 1)).astype(int)
        for shade in np.unique(shades):
            self.line(pieces[shades == shade].reshape(-1, 2), SPEEDS[shade], width)

    def text(
        self, x: float, y: float, words: str, size: float, color: str = WHITE, anchor: str = "lm", bold: bool = False
    ) -> None:
        self._texts.append(((round(x), round(y)), words, color, font(size, bold), anchor))

    def picture(self) -> Picture:
        image = Image.fromarray(np.asarray(self._agg.buffer_rgba())).convert("RGB")
        pen = ImageDraw.Draw(image)
        for place, words, color, face, anchor in self._texts:
            pen.text(place, words, color, face, anchor)
        return np.asarray(image)

    def _draw(self, path: Path, fill: str | None, edge: str, width: float) -> None:
        pen = self._agg.new_gc()
        pen.set_foreground(to_rgba(edge), isRGBA=True)
        pen.set_linewidth(width)
        pen.set_capstyle("round")
        pen.set_joinstyle("round")
        pen.set_snap(False)
        self._agg.draw_path(pen, path, self._flip, to_rgba(fill) if fill else None)


def font(size: float, bold: bool = False) -> ImageFont.FreeTypeFont:
    return _font(round(size), bold)


def shortened(words: str, size: float, width: float, bold: bool = False) -> str:
    """On one line, and if it is too wide, without its start, which in a path says least."""
    words = " ".join(words.splitlines())
    while len(words) > 1 and font(size, bold).getlength(words) > width:
        words = f"…{words[2:]}"
    return words


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    path = FilePath(get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
