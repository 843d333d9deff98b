"""The stress curves: what each one varies, and over which values."""

from collections.abc import Callable
from typing import NamedTuple


class Axis(NamedTuple):
    label: str
    values: tuple[float, ...]
    usual: tuple[float, float]  # the range that default training draws from
    # The settings for a value, given whether the images are photos. Wind and density change the trials instead.
    settings: Callable[[float, bool], list[str]] = lambda value, photo: []


def _fixed(key: str, value: float, relative: bool = False) -> list[str]:
    group = key.partition(".")[0]
    return [f"{key}.values=[{value:g}]", f"{key}.relative={relative}", f"{group}.strength=1"]


def _light(stops: float, photo: bool) -> list[str]:
    """A photo's metering would undo dimmer lamps, so there the light is taken away after it."""
    if photo:
        return _fixed("imaging.exposure", stops)
    return [f"looks.{name}=[{2**stops:g},{2**stops:g}]" for name in ("lamps", "ambient", "sun")]


AXES = {
    "wind": Axis("wind, m/s", (0, 2, 4, 6, 8, 10), (0, 6)),
    "mass": Axis(
        "mass over nominal",
        (0.5, 0.75, 1, 1.25, 1.5, 2),
        (0.85, 1.15),
        lambda ratio, photo: _fixed("dynamics.mass", ratio, relative=True),
    ),
    "latency": Axis(
        "action latency, ms",
        (0, 20, 50, 100, 150, 250),
        (5, 20),
        lambda ms, photo: _fixed("dynamics.action_latency", ms / 1000),
    ),
    "light": Axis("light, stops", (-8, -6, -4, -2, 0, 2, 4), (-0.6, 0.6), _light),
    "density": Axis("obstacles over usual", (0.5, 1, 1.5, 2), (1, 1)),
}
