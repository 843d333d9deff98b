"""What every view has in common, and the read-outs that lie over a flight's first view."""

import numpy as np
from numpy.typing import NDArray

from icarus_mj.film.canvas import AMBER, BLUE, GLASS, GREEN, PALE, RED, WHITE, Canvas, Size, font, shortened
from icarus_mj.film.take import Take
from icarus_mj.tasks.endings import Outcome

COLORS = {Outcome.success: GREEN, Outcome.timeout: AMBER}  # every other ending is red
ROOMY, CRAMPED = 420, (260, 150)  # pixels, below which ever more is left out


class View:
    """A panel of one size that shows a take. `unit` scales lines and letters."""

    label = ""

    def __init__(self, take: Take, size: Size) -> None:
        self.take, self.size = take, size
        self.unit = max(min(size[0] / 640, size[1] / 360) ** 0.7, 0.75)

    def draw(self, time_s: float) -> Canvas:
        raise NotImplementedError

    def axes(self, time_s: float) -> NDArray[np.float64]:
        """(2, 2): the level directions of the world that the wind's dial shows as right and down."""
        return level_axes(self.take.yaw(time_s))


def level_axes(yaw: float) -> NDArray[np.float64]:
    """With ahead as up."""
    return np.array([[np.sin(yaw), -np.cos(yaw)], [-np.cos(yaw), -np.sin(yaw)]])


def draw_label(canvas: Canvas, view: View, unit: float) -> None:
    if view.label:
        _plate(canvas, 6 * unit, 6 * unit, [(view.label, 11 * unit, WHITE, False)], GLASS, canvas.width - 12 * unit)


def draw_readouts(canvas: Canvas, view: View, time_s: float, titled: bool = True) -> None:
    take, unit, roomy = view.take, view.unit, canvas.width >= ROOMY
    cramped = canvas.width < CRAMPED[0] or canvas.height < CRAMPED[1]
    margin, room = (3 * unit, canvas.width - 6 * unit) if cramped else (8 * unit, canvas.width - 80 * unit)
    if titled:
        episode = [(take.caption, 11.5 * unit, PALE, False)] if take.caption else []
        title = [(take.name, 14 * unit, WHITE, True)] if take.name else []
        _plate(canvas, margin, margin, title + episode, GLASS, room)
    if not cramped:
        _draw_wind(canvas, view, time_s)

    readings = [_steady(time_s, take.flight.time_s, 2) + " s", _steady(take.speed(time_s), take.top_speed, 1) + " m/s"]
    if gates := len(take.trial.scene.gates):
        readings.append(f"{take.gates_passed(time_s)}/{gates} gates")
    if roomy:
        readings.append(f"z {take.position(time_s)[2]:.1f} m")
    line = "  ·  ".join(readings)
    bottom = canvas.height - margin
    ended, room = time_s >= take.flight.time_s, canvas.width - 2 * margin
    if not (ended and cramped):
        bottom -= _plate(canvas, margin, bottom, [(line, 13 * unit, WHITE, False)], GLASS, room, True) + 5 * unit
    if ended:
        outcome = take.flight.outcome
        lines = [(outcome.name.replace("_", " ").capitalize(), 17 * unit, WHITE, True)]
        lines += [(take.cause, 12 * unit, WHITE, False)] if take.cause and not cramped else []
        _plate(canvas, margin, bottom, lines, COLORS.get(outcome, RED), room, True)


def draw_pace(canvas: Canvas, slow: float, unit: float) -> None:
    words, size = f"{slow:g}× slower", 12 * unit
    left = canvas.width - font(size).getlength(words) - size - 8 * unit
    _plate(canvas, left, canvas.height - 8 * unit, [(words, size, WHITE, False)], GLASS, canvas.width, True)


def _steady(value: float, most: float, decimals: int) -> str:
    """As wide as the most that it will be, so that what follows it stands still."""
    return f"{value:.{decimals}f}".rjust(len(f"{most:.{decimals}f}"), "\N{FIGURE SPACE}")


def _draw_wind(canvas: Canvas, view: View, time_s: float) -> None:
    """The wind at the vehicle, gusts and all. The arrow fills the dial at the flight's strongest."""
    take, unit = view.take, view.unit
    wind, (x, y) = take.between(take.wind, time_s), (canvas.width - 36 * unit, 8 * unit)
    canvas.box(x - 28 * unit, y, 56 * unit, 72 * unit, GLASS, 6 * unit)
    canvas.text(x, y + 9 * unit, "wind", 10 * unit, PALE, "mm")
    canvas.circle((x, y + 36 * unit), 18 * unit, None, "#ffffff50", unit)
    half = view.axes(time_s) @ wind[:2] / max(take.top_wind, 1.0)
    canvas.arrow((x, y + 36 * unit), 17 * unit * half / max(np.hypot(*half), 1e-9) ** 0.5, BLUE)
    canvas.text(x, y + 63 * unit, f"{np.linalg.norm(wind):.1f} m/s", 10.5 * unit, WHITE, "mm")


def _plate(
    canvas: Canvas,
    left: float,
    edge: float,
    lines: list[tuple[str, float, str, bool]],
    fill: str,
    room: float,
    upwards: bool = False,
) -> float:
    """Lines of (words, size, colour, bold) on a plate below `edge`, or above it. Gives its height."""
    if not lines:
        return 0.0
    pad = min(size for _, size, _, _ in lines) / 2
    lines = [(shortened(words, size, room - 2 * pad, bold), size, color, bold) for words, size, color, bold in lines]
    width = max(font(size, bold).getlength(words) for words, size, _, bold in lines) + 2 * pad
    height = sum(1.3 * size for _, size, _, _ in lines) + pad
    top = edge - height * upwards
    canvas.box(left, top, width, height, fill, 0.8 * pad)
    for words, size, color, bold in lines:
        canvas.text(left + pad, top + pad / 2 + 0.65 * size, words, size, color, bold=bold)
        top += 1.3 * size
    return height
