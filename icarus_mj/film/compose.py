"""Takes and their views, put together as a video or as a strip of frames."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError
from icarus_mj.film.cameras import Chase, Onboard
from icarus_mj.film.canvas import INK, Picture, Size
from icarus_mj.film.encode import encode
from icarus_mj.film.hud import View, draw_label, draw_pace, draw_readouts
from icarus_mj.film.inputs import SeenImage, SeenState
from icarus_mj.film.layout import GAP, Box, cells, panels
from icarus_mj.film.options import ONE, SEVERAL, STILL, Options
from icarus_mj.film.plan import framing
from icarus_mj.film.take import Take, shoot
from icarus_mj.film.top import Top
from icarus_mj.flights import Flight, Pilot
from icarus_mj.storage import atomic

HOLD_S = 1.0  # the last frame stays up, to show the outcome
LEAST_PANEL, MOST_DETAILED = 32, 3  # pixels; and the most flights that get more than one view unasked


def film(
    pilot: Pilot,
    cfg: EnvConfig,
    trial: Trial,
    split: str,
    path: Path,
    options: Options = Options(),  # noqa: B008
    blind: bool = False,
) -> Flight:
    """Flies the trial and writes it to an `.mp4`, a `.gif` or a `.png`."""
    options.check(path)
    (take,) = shoot(pilot, cfg, [trial], split, blind)
    write([[take]], path, options)
    return take.flight


def write(episodes: Sequence[Sequence[Take]], path: Path, options: Options) -> None:
    """Each of `episodes` holds the takes of one trial, one for each policy."""
    takes = [take for rivals in episodes for take in rivals]
    options.check(path, len(takes))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".png":
        with atomic(path) as draft:
            Image.fromarray(strip(episodes, options)).save(draft, "PNG")
        return
    size = options.size or (ONE if len(takes) == 1 else SEVERAL)
    fps = options.rate(path, max(take.cfg.control_hz for take in takes))
    encode(frames(episodes, options, size, fps), size, fps, path)


def frames(episodes: Sequence[Sequence[Take]], options: Options, size: Size, fps: int) -> Iterator[Picture]:
    """Frame k shows the time k / fps / slow. A flight that has ended stands still."""
    cast = [(take, [other for other in rivals if other is not take]) for rivals in episodes for take in rivals]
    scenes: list[list[tuple[Box, View]]] = []
    for (take, rivals), cell in zip(cast, cells(size, len(cast), len(episodes[0])), strict=True):
        names = options.views or (_usual_views(take) if len(cast) <= MOST_DETAILED else ("chase",))
        boxes = panels(cell, {name: _aspect(name, take, rivals) for name in names})
        if min(min(box.size) for box in boxes.values()) < LEAST_PANEL:
            raise InputError(f"{size[0]}x{size[1]} is too small for so many panels; raise --size or name fewer views")
        scenes.append([(box, _view(name, take, box.size, rivals)) for name, box in boxes.items()])

    frame, pace = _blank(size, INK), fps * options.slow
    lasts = [math.ceil(take.flight.time_s * pace - 1e-6) for take, _ in cast]
    for k in tqdm(range(max(lasts) + 1), unit="frame", leave=False, disable=None):
        for last, ((box, first), *others) in zip(lasts, scenes, strict=True):
            if k <= last:
                time_s = first.take.flight.time_s if k == last else k / pace
                canvas = first.draw(time_s)
                draw_readouts(canvas, first, time_s)
                if options.slow != 1:
                    draw_pace(canvas, options.slow, first.unit)
                frame[box.region] = canvas.picture()
                for box, view in others:
                    canvas = view.draw(time_s)
                    draw_label(canvas, view, first.unit)
                    frame[box.region] = canvas.picture()
        yield frame.copy()
    yield from [frame] * (round(HOLD_S * fps) - 1)


def strip(episodes: Sequence[Sequence[Take]], options: Options) -> Picture:
    """For each flight, a row for each view at evenly spaced times, from the first to the last; and its one plan."""
    (width, height), rows = options.size or STILL, []
    whole = options.frames * (width + GAP) - GAP
    for rivals in episodes:
        for take in rivals:
            others, times = [other for other in rivals if other is not take], _instants(take, options.frames)
            for order, name in enumerate(dict.fromkeys(options.views or ("chase", "top"))):
                if name == "top":
                    tall = int(np.clip(whole / _aspect(name, take, others), height, 2 * height))
                    view: View = Top(take, (whole, tall), others, times)
                else:
                    view = _view(name, take, (width, height), others)
                for column, time_s in enumerate(times[-1:] if name == "top" else times):
                    canvas = view.draw(time_s)
                    if order == 0:
                        draw_readouts(canvas, view, time_s, titled=column == 0)
                    elif column == 0:
                        draw_label(canvas, view, view.unit)
                    if column == 0:
                        rows.append(_blank((whole, canvas.height + GAP), "white"))
                    rows[-1][Box(column * (width + GAP), 0, *view.size).region] = canvas.picture()
    return np.vstack(rows)[:-GAP]


def _instants(take: Take, count: int) -> list[float]:
    return take.times[np.rint(np.linspace(0, len(take.times) - 1, count)).astype(int)].tolist()


def _usual_views(take: Take) -> tuple[str, ...]:
    return "chase", "policy" if take.cfg.images else "onboard", "top"


def _view(name: str, take: Take, size: Size, rivals: Sequence[Take]) -> View:
    if name == "top":
        return Top(take, size, rivals)
    return {"chase": Chase, "onboard": Onboard, "policy": SeenImage if take.cfg.images else SeenState}[name](take, size)


def _aspect(name: str, take: Take, rivals: Sequence[Take]) -> float:
    if name == "top":
        width, height = framing(take.trial.scene, np.vstack([each.path for each in (take, *rivals)]), 3.0)[1]
        return max(float(width / height), 1.0)
    return take.cfg.camera.width / take.cfg.camera.height


def _blank(size: Size, color: str) -> Picture:
    return np.array(Image.new("RGB", size, color))
