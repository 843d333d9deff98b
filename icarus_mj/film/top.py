"""The top-down view: the path by speed on a plan of the world, with its gates, goal and crash site."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from icarus_mj.film.canvas import AMBER, GREEN, INK, RED, SPEEDS, WHITE, Canvas, Size
from icarus_mj.film.hud import View
from icarus_mj.film.plan import Plan
from icarus_mj.film.take import Take
from icarus_mj.tasks.endings import Outcome

GREY, PAPER = "#7c8799", "#f7f8fae0"
DART = np.array([[1.0, 0.0], [-0.75, 0.7], [-0.35, 0.0], [-0.75, -0.7]])


class Top(View):
    """`rivals` flew the same episode. They share the window and the colours of speed, and are drawn in grey.

    The places at the times `marks_s` are labelled, for a strip of frames.
    """

    def __init__(self, take: Take, size: Size, rivals: Sequence[Take] = (), marks_s: Sequence[float] = ()) -> None:
        super().__init__(take, size)
        self.unit = max((size[0] * size[1] / (640 * 360)) ** 0.3, 0.75)
        self._rivals, self._top_speed = rivals, max(each.top_speed for each in (take, *rivals))
        goal = [] if take.goal is None else [take.goal[None]]
        self.plan = Plan(take.trial.scene, take.path, size, [rival.path for rival in rivals] + goal)
        self._marks_s = marks_s

    def axes(self, time_s: float) -> NDArray[np.float64]:
        return self.plan.axes

    def draw(self, time_s: float) -> Canvas:
        take, plan, unit, canvas = self.take, self.plan, self.unit, Canvas(self.plan.image(time_s))
        if canvas.width >= 300 * unit and canvas.height >= 150 * unit:
            self._draw_legend(canvas)  # first, so that it hides no gate or crash
        self._draw_course(canvas, take.gates_passed(time_s))
        for rival in self._rivals:
            points = plan.pixels(rival.position(rival.times_until(time_s)))
            canvas.line(points, GREY, 1.2 * unit)
            canvas.circle(points[-1], 2.5 * unit, GREY)
        times = take.times_until(time_s)
        points = plan.pixels(take.position(times))
        canvas.line(points, WHITE, 4.5 * unit)
        canvas.trail(points, take.speed(times) / self._top_speed, 2.6 * unit)
        canvas.circle(points[0], 3.5 * unit, WHITE, INK, 1.3 * unit)

        yaw, radius = take.yaw(time_s), take.airframe.radius / plan.pixel_m
        x, y = plan.axes @ [np.cos(yaw), np.sin(yaw)]
        canvas.circle(points[-1], radius, "#11151c30")  # the collision sphere, to scale
        canvas.shape(points[-1] + max(radius, 6 * unit) * DART @ [[x, y], [-y, x]], INK, WHITE, unit)
        if time_s >= take.flight.time_s and take.flight.outcome not in (Outcome.success, Outcome.timeout):
            site = plan.pixels(take.touch.point) if take.touch else points[-1]
            canvas.circle(site, 14 * unit, f"{RED}28", RED, 1.2 * unit)
            canvas.cross(site, 6 * unit)
        self._draw_marks(canvas)
        return canvas

    def _draw_marks(self, canvas: Canvas) -> None:
        taken = np.zeros((0, 2))
        for time_s in reversed(self._marks_s):
            x, y = self.plan.pixels(self.take.position(time_s))
            if time_s < self.take.flight.time_s:
                canvas.circle((x, y), 3 * self.unit, WHITE, INK, self.unit)
            if (np.abs(taken - [x, y]) < self.unit * np.array([40, 14])).all(1).any():
                continue  # its label would cover a later one
            taken = np.vstack([taken, [x, y]])
            canvas.box(x - 20 * self.unit, y - 30 * self.unit, 40 * self.unit, 14 * self.unit, PAPER, 3 * self.unit)
            canvas.text(x, y - 23 * self.unit, f"{time_s:.2f} s", 10 * self.unit, INK, "mm")

    def _draw_course(self, canvas: Canvas, passed: int) -> None:
        scene, goal, plan, unit = self.take.trial.scene, self.take.goal, self.plan, self.unit
        if goal is not None and scene.goal_normal is None:
            canvas.circle(plan.pixels(goal), max(scene.goal_radius / plan.pixel_m, 4 * unit), f"{GREEN}40", GREEN, unit)
        elif goal is not None and scene.goal_normal is not None:
            across = np.cross(scene.goal_normal, [0, 0, 1]) * plan.pixel_m * sum(self.size)
            canvas.line(plan.pixels([goal - across, goal + across]), GREEN, 2 * unit)
        # A gate that is passed on every lap is drawn once, as its next or else its last passing.
        order = [*range(passed), *range(len(scene.gates) - 1, passed - 1, -1)]
        for number in {scene.gates["pos"][k].tobytes(): k for k in order}.values():
            gate, color = scene.gates[number], GREEN if number < passed else AMBER if number == passed else GREY
            middle, across = plan.pixels(gate["pos"]), plan.axes @ gate["axes"][1, :2]
            half = max(gate["half"][0] / plan.pixel_m, 4 * unit)
            canvas.line([middle - half * across, middle + half * across], color, 3 * unit)
            x, y = middle + (half + 9 * unit) * across
            canvas.text(x, y, str(number + 1), 10 * unit, color, "mm", bold=True)

    def _draw_legend(self, canvas: Canvas) -> None:
        unit = self.unit
        most = 60 * unit * self.plan.pixel_m
        metres = max(step for step in 10 ** np.floor(np.log10(most)) * np.array([1, 2, 5]) if step <= most)
        bar, size, y = metres / self.plan.pixel_m, 10 * unit, canvas.height - 14 * unit
        left = canvas.width - 172 * unit - bar
        canvas.box(left - 6 * unit, y - 9 * unit, bar + 173 * unit, 18 * unit, PAPER, 4 * unit)
        canvas.line(
            np.array([[0, -3 * unit], [0, 0], [bar, 0], [bar, -3 * unit]]) + np.array([left, y + unit]), INK, unit
        )
        canvas.text(left + bar + 4 * unit, y, f"{metres:g} m", size, INK)
        left += bar + 54 * unit
        canvas.text(left - 3 * unit, y, "0", size, INK, "rm")
        for k, color in enumerate(SPEEDS):
            canvas.box(left + 2.4 * unit * k, y - 3 * unit, 3.4 * unit, 6 * unit, color)
        canvas.text(left + 62 * unit, y, f"{self._top_speed:.1f} m/s", size, INK)
