"""Every feature of the product as a row to time: what it is, and how to set it up."""

import contextlib
import dataclasses
import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, product
from pathlib import Path

import numpy as np
import torch

from eval import adapters, baselines, report, scoring
from eval.journal import Journal
from eval.maps import SPLIT, trial
from eval.request import Request
from eval.schedule import Schedule
from eval.summary import summarize
from icarus_mj.config import load_config
from icarus_mj.deploy.export import export
from icarus_mj.env import Env
from icarus_mj.env_config import RACE_RATES, RENDERERS, EnvConfig
from icarus_mj.film import Options, shoot, write
from icarus_mj.film.compose import frames
from icarus_mj.policy.file import load_policy
from icarus_mj.rendering.config import QUALITIES
from icarus_mj.scene.config import TRACK
from icarus_mj.scene.files import load_map
from icarus_mj.scene.generators import KINDS, LEVELS, generate
from icarus_mj.scene.mjcf_out import save_map
from icarus_mj.vehicle.config import MODES
from train.setup import fresh

Work = tuple[Callable[[], object], int]  # a call, and the items that it does
WORLDS, USUAL = (1, 64, 4096), 64
IMAGES = ((16, 16), (160, 120), (640, 360))
STATE, RACE = "images=false", ("task.name=race", "action=rates", *(f"{k}={hz}" for k, hz in RACE_RATES.items()))
ADAPTERS = {"Gymnasium": None, "dm_env": None, "Gymnasium vector": USUAL, "Stable-Baselines3": USUAL}
ACTIONS = 16  # random ones, which take turns


def features(scratch: Path) -> Iterator[tuple[str, Callable[[], Work]]]:
    for kind, quality in product(LEVELS, QUALITIES):
        yield f"world {kind}, {quality}, steps/s", partial(_steps, USUAL, *_world(kind), f"quality={quality}")
    for worlds, look in product(WORLDS, (STATE, "camera_input=depth", *(f"quality={each}" for each in QUALITIES))):
        yield f"batch of {worlds:,}, {look}, steps/s", partial(_steps, worlds, look)
    for (width, height), quality in product(IMAGES, QUALITIES):
        camera = f"camera={{width: {width}, height: {height}}}", f"quality={quality}"
        yield f"image {width}×{height}, {quality}, steps/s", partial(_steps, USUAL, *camera)
    for worlds in WORLDS:
        yield f"task race, batch of {worlds:,}, steps/s", partial(_steps, worlds, *_world(TRACK), STATE)
    yield "task agile-flight, steps/s", lambda: _stepping(Env(fresh("agile-flight", ["device=cpu"], None).cfg))
    for mode in MODES:
        yield f"action {mode}, steps/s", partial(_steps, USUAL, f"action={mode}", STATE)
    for worlds in WORLDS:
        yield f"back end mjx, batch of {worlds:,}, steps/s", partial(_steps, worlds, "physics=mjx", STATE)
    for renderer in RENDERERS[1:]:
        yield f"back end {renderer}, steps/s", partial(_steps, 1, f"renderer={renderer}")
    for name in ADAPTERS:
        yield f"adapter {name}, steps/s", partial(_adapter, name)
    for kind in LEVELS:
        yield f"reset {kind}, worlds/s", partial(_resets, kind)
        yield f"map {kind}, saved/s", partial(_saving, kind, scratch)
        yield f"map {kind}, loaded/s", partial(_loading, kind, scratch)
    for kind in KINDS:
        yield f"planning {kind}, worlds/s", partial(_planning, kind)
    yield "evaluation, navigator, episodes/s", _evaluation
    yield "report, 40 episodes, pages/s", partial(_report, scratch)
    yield "video, 640×360, frames/s", partial(_video, scratch)
    yield "export, navigator, files/s", lambda: (partial(export, "navigator", scratch / "navigator.onnx"), 1)


def _world(kind: str) -> tuple[str, ...]:
    return f"world.kind={kind}", *RACE * (kind == TRACK)


def _env(worlds: int, *settings: str) -> Env:
    return Env(load_config(EnvConfig, {"num_envs": worlds, "device": "cpu"}, overrides=settings))


def _steps(worlds: int, *settings: str) -> Work:
    return _stepping(_env(worlds, *settings))


def _stepping(env: Env) -> Work:
    """Under small random actions, with the resets that they bring."""
    env.reset()
    low, high, hover = env.limits
    noise = torch.randn(ACTIONS, *env.last_action.shape, generator=torch.Generator().manual_seed(0))
    actions, turns = hover + adapters.SPREAD / 2 * (high - low) * noise, count()
    return lambda: env.step(actions[next(turns) % ACTIONS]), env.cfg.num_envs


def _adapter(name: str) -> Work:
    worlds = ADAPTERS[name] or 1
    step = adapters.stepper(name, "corridor", worlds, {"images": False})
    rng = np.random.default_rng(0)
    return lambda: step(rng.normal(0, adapters.SPREAD, (worlds, 4))), worlds


def _next_episodes(env: Env) -> dict[str, torch.Tensor]:
    env.episode += 1
    return env.reset()


def _resets(kind: str) -> Work:
    """Making, dressing and drawing new worlds."""
    return partial(_next_episodes, _env(USUAL, *_world(kind))), USUAL


def _saving(kind: str, scratch: Path) -> Work:
    scene, numbers = generate(f"{kind}-hard"), count()
    return lambda: save_map(scene, scratch / f"{kind}-{next(numbers)}.xml"), 1


def _loading(kind: str, scratch: Path) -> Work:
    save_map(generate(f"{kind}-hard"), path := scratch / f"{kind}.xml")
    return lambda: load_map(path).shapes, 1


def _planning(kind: str) -> Work:
    """A new world, its field of costs, and the first action."""
    act = baselines.planner(env := _env(8, *_world(kind), STATE))
    return lambda: act(_next_episodes(env)), 8


def _evaluation() -> Work:
    return partial(_quietly, scoring.score, ["navigator"], ["corridor-medium/0-3"], seeds=1, winds=[5.0]), 4


def _report(scratch: Path) -> Work:
    schedule = Schedule(Request(["straight"], ["corridor-medium/0-19"], seeds=1))
    opened = partial(Journal, scratch / "journal.jsonl", schedule.digest(), schedule.total)
    with contextlib.closing(opened()) as journal:
        _quietly(scoring.run, schedule, journal)

    def page() -> str:
        with contextlib.closing(opened()) as journal:
            return report.page(schedule, journal, summarize(schedule, journal.figures) | {"videos": []})

    return page, 1


def _video(scratch: Path) -> Work:
    policy, scene = load_policy(), generate("corridor-medium")
    brief = trial(dataclasses.replace(scene, time_limit=0.5), 0, 5.0, 0)
    takes, options = [shoot(policy.actor.act, policy.env_config(), [brief], SPLIT)], Options(size=(640, 360), fps=20)
    frames_written = sum(1 for _ in frames(takes, options, (640, 360), 20))
    return partial(write, takes, scratch / "flight.mp4", options), frames_written


def _quietly(function: Callable[..., object], *args: object, **options: object) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        function(*args, **options)
