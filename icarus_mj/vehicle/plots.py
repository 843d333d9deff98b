"""The figure of `python -m icarus_mj.vehicle.check`."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from icarus_mj.physics.config import FleetConfig
from icarus_mj.physics.fleet import Fleet
from icarus_mj.vehicle.airframe import MIN_THRUST_TO_WEIGHT, Airframe
from icarus_mj.vehicle.config import SensorConfig
from icarus_mj.vehicle.trials import Array, launch, record, step_response
from randomization.dynamics import DynamicsConfig
from randomization.streams import episode_keys

DRAWS = 32
RISEN = 1 - math.exp(-1)


class Step(NamedTuple):
    title: str
    unit: str
    action: str
    change: tuple[float, float, float, float]
    reading: str
    column: int
    seconds: float


STEPS = (
    Step("forward speed", "m/s", "velocity", (1, 0, 0, 0), "vel_w", 0, 2.0),
    Step("climb", "m/s", "velocity", (0, 0, 1, 0), "vel_w", 2, 2.0),
    Step("yaw rate", "rad/s", "velocity", (0, 0, 0, 1), "rate_b", 2, 1.0),
    Step("roll", "rad", "attitude", (0.3, 0, 0, 0), "quat", 1, 1.0),
    Step("roll rate", "rad/s", "rates", (2, 0, 0, 0), "rate_b", 0, 0.6),
    Step("rotor thrust", "N", "rotors", (0.1, 0.1, 0.1, 0.1), "thrust", 0, 0.6),
)


def show(cfg: FleetConfig, airframe: Airframe, seed: int) -> Figure:
    """Prints its findings as it draws them."""
    figure = Figure(figsize=(13, 10), layout="constrained")
    figure.suptitle(_describe(airframe))
    print(_describe(airframe))
    print(_weakest_draw(cfg, seed))
    panels = list(figure.subplots(3, 3).flat)
    for panel, step in zip(panels, STEPS, strict=False):
        print(_plot_step(panel, cfg, step, seed))
    panels[0].legend(loc="lower right")
    _plot_gusts(panels[6], panels[7], cfg, seed)
    _plot_field(panels[8], cfg, seed)
    return figure


def _describe(airframe: Airframe) -> str:
    ratio = airframe.max_thrust_n / airframe.hover_thrust_n.max()
    size = f"{airframe.mass_kg:.4g} kg, radius {airframe.radius:.3g} m"
    return f"{airframe.name}: {size}, thrust {ratio:.2f} times its weight"


def _weakest_draw(cfg: FleetConfig, seed: int) -> str:
    fleet = launch(replace(cfg, action="rotors"), 500, 0.0, seed)
    thrust = record(fleet, 1.0, cfg.control_hz, ["thrust"])["thrust"][-1]
    ratio = (thrust / fleet.airframe.hover_thrust_n / fleet.mass_ratio[:, None]).min()
    advice = "" if ratio >= MIN_THRUST_TO_WEIGHT else "; that is too little, so narrow dynamics.mass"
    return f"the weakest of {len(thrust)} draws has {ratio:.2f} times its weight at full throttle{advice}"


def _response(cfg: FleetConfig, step: Step, episodes: int, seed: int) -> tuple[Array, Array]:
    times, values = step_response(cfg, step.action, step.change, step.reading, step.seconds, episodes, seed)
    picked = values[..., step.column]
    return times, 2 * np.arctan2(picked, values[..., 0]) if step.reading == "quat" else picked


def _plot_step(panel: Axes, cfg: FleetConfig, step: Step, seed: int) -> str:
    times, drawn = _response(cfg, step, DRAWS, seed)
    nominal_cfg = replace(cfg, dynamics=DynamicsConfig(strength=0), sensors=SensorConfig(strength=0))
    nominal = _response(nominal_cfg, step, 1, seed)[1][:, 0]
    panel.plot(times, drawn, color="C0", alpha=0.25, linewidth=0.8)[0].set_label(f"{DRAWS} draws")
    panel.plot(times, nominal, color="black", label="nominal")
    target = nominal.max() if step.action == "rotors" else max(step.change)
    panel.axhline(target, color="C1", linestyle=":", label="target")
    risen = nominal >= nominal[0] + RISEN * (target - nominal[0])
    summary = f"{step.title}: " + (f"63% in {times[risen.argmax()]:.2f} s" if risen.any() else "stays below 63%")
    panel.set(title=summary, xlabel="s", ylabel=step.unit)
    return summary


def _plot_gusts(course: Axes, ride: Axes, cfg: FleetConfig, seed: int) -> None:
    steps = 20 * cfg.control_hz
    flight = record(launch(replace(cfg, action="velocity"), 1, None, seed), 0.0, steps, ["wind_w", "vel_w"])
    times = np.arange(steps + 1) / cfg.control_hz
    for panel, reading, title in (
        (course, "wind_w", "one episode's wind"),
        (ride, "vel_w", "velocity in it, told to hover"),
    ):
        panel.plot(times, flight[reading][:, 0], linewidth=1, label=["x", "y", "z"])
        panel.set(title=title, xlabel="s", ylabel="m/s")
        panel.margins(y=0.2)
        panel.legend(loc="upper right", ncols=3)


def _plot_field(panel: Axes, cfg: FleetConfig, seed: int) -> None:
    # One episode in every world of a fleet, so that each call samples a whole row of points.
    axis = np.linspace(-12, 12, 121)
    fleet, keys = Fleet(cfg, len(axis)), episode_keys(seed, "test", np.zeros(len(axis), int), 0)
    doorways = np.tile([0, 0, 1, 1, 0, 0, 0.6], (len(axis), 1, 1))
    fleet.reset(np.arange(len(axis)), keys, [0, 0, 1], 0.0, [0, 0, 0], draughts=doorways)
    field = np.array([fleet.wind_at(np.column_stack(np.broadcast_arrays(axis, y, 1.0))) for y in axis])
    image = panel.pcolormesh(axis, axis, np.linalg.norm(field, axis=2))
    panel.quiver(axis[5::10], axis[5::10], field[5::10, 5::10, 0], field[5::10, 5::10, 1], color="white")
    panel.figure.colorbar(image, ax=panel, label="m/s")
    panel.set(title="its field at 0 s; a doorway at (0, 0)", xlabel="x, m", ylabel="y, m", aspect=1)
