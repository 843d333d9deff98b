"""The policy view: the very image that the policy was given, or without a camera, its state."""

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.colors import to_hex
from PIL import Image, ImageOps

from icarus_mj.env_config import EnvConfig
from icarus_mj.film.canvas import BLUE, INK, PALE, Canvas, Size
from icarus_mj.film.hud import View
from icarus_mj.film.take import Take
from icarus_mj.policy.actor import Focus
from icarus_mj.tasks.config import MAX_LOOK_AHEAD, OBSERVATIONS
from icarus_mj.tasks.observations import Sensed
from icarus_mj.tasks.obstacles import COUNT
from icarus_mj.vehicle.config import MODES

DIMMEST = 0.25  # the brightness of a place that gets no attention


class SeenImage(View):
    """With the policy's keypoints as dots, or its attention as light."""

    def __init__(self, take: Take, size: Size) -> None:
        super().__init__(take, size)
        camera, renderer = take.cfg.camera, take.cfg.renderer
        source = ["depth"] * (take.cfg.camera_input == "depth")
        source += ["another world"] * take.blind + [renderer] * (renderer != "builtin")
        self._focus = _focus(take)
        source += ["keypoints" if focus.weights is None else "attention" for focus in self._focus[:1]]
        self.label = ", ".join([f"Policy input, {camera.width}×{camera.height}", *source])

    def draw(self, time_s: float) -> Canvas:
        image = Image.fromarray(self.take.image(time_s))
        resampling = Image.Resampling.NEAREST if image.height <= self.size[1] else Image.Resampling.BOX
        image, focus = ImageOps.contain(image, self.size, resampling), None
        if self._focus:
            focus = self._focus[self.take.step(time_s)]
        if focus and focus.weights is not None:
            shares = Image.fromarray((focus.weights[0] / focus.weights.max()).cpu().numpy())
            light = DIMMEST + (1 - DIMMEST) * np.asarray(shares.resize(image.size, Image.Resampling.BILINEAR))
            image = Image.fromarray((np.asarray(image) * light[..., None]).astype(np.uint8))
        canvas = Canvas(np.asarray(ImageOps.pad(image, self.size, resampling, INK)))
        for number, point in enumerate(focus.points[0].cpu().numpy() if focus else ()):
            middle = (self.size + point * image.size) / 2
            canvas.circle(middle, 5 * self.unit, to_hex(colormaps["tab20"](number % 20)), width=1.5 * self.unit)
        return canvas


class SeenState(View):
    """A row of bars for each term, to the scale of its largest value in the flight."""

    label = "Policy input: state"

    def __init__(self, take: Take, size: Size) -> None:
        super().__init__(take, size)
        terms = np.split(take.flight.track["state"], np.cumsum(_widths(take.cfg))[:-1], axis=1)
        self._terms = [term / max(np.abs(term).max(), 1e-9) for term in terms]

    def draw(self, time_s: float) -> Canvas:
        canvas, unit = Canvas(np.asarray(Image.new("RGB", self.size, INK))), self.unit
        top, left = max(30 * unit, 0.15 * canvas.height), 96 * unit  # room for the label, and for the names
        row = (canvas.height - top) / (len(self._terms) + 0.2)
        pitch = max(canvas.width - left - 10 * unit, 1.0) / max(term.shape[1] for term in self._terms)
        for k, (name, term) in enumerate(zip(self.take.cfg.task.observations, self._terms, strict=True)):
            y = top + (k + 0.5) * row
            canvas.text(10 * unit, y, name.rpartition(".")[2], 11 * unit, PALE)
            canvas.line([[left, y], [left + pitch * term.shape[1], y]], "#ffffff40", unit)
            for column, height in enumerate(0.44 * row * term[self.take.step(time_s)]):
                canvas.box(left + (column + 0.15) * pitch, y - max(height, 0), 0.7 * pitch, abs(height), BLUE)
        return canvas


@torch.no_grad()
def _focus(take: Take) -> list[Focus]:
    """At each step, from the images that the pilot was given. It is empty for a network that has none."""
    if (actor := take.actor) is None:
        return []
    device, found = actor.head.limits.device, []
    past = torch.zeros(1, actor.past, device=device)
    for step, state in enumerate(take.flight.track["state"][:-1]):
        given = take.reel.given(step, take.flight.trial), state.astype(np.float32)
        image, known = (torch.tensor(each[None], device=device) for each in given)
        seen, past = actor.perceive(image, known, past)
        if (focus := actor.focus(seen)) is None:
            break
        found.append(focus)
    return found


def _widths(cfg: EnvConfig) -> list[int]:
    shapes = (13,), (6,), (len(MODES[cfg.action][1]),), (3,), (MAX_LOOK_AHEAD, 6), (COUNT, 4)
    sensed = Sensed(*(torch.ones(1, *shape, dtype=torch.float64) for shape in shapes))
    return [OBSERVATIONS[name](sensed, cfg.task).shape[1] for name in cfg.task.observations]
