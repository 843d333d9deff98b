"""Which episodes a suite flies, in which rows. All input is read and checked here, before anything flies."""

import copy
import dataclasses
import functools
import hashlib
import math
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eval import maps
from eval.pilots import BASELINES, RATES, Entrant, load_pilot
from eval.request import AGAINST, BASELINE_NAMES, BLIND, OURS, RENDERERS, Request
from eval.stress import AXES
from icarus_mj.devices import CPU, resolve
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Trial
from icarus_mj.errors import InputError
from icarus_mj.flyable import require_flyable
from icarus_mj.folders import versions
from icarus_mj.physics.config import GROUPS
from icarus_mj.physics.fleet import Fleet
from icarus_mj.policy.file import default_policy
from icarus_mj.scene.scene import Scene
from icarus_mj.tasks.config import Practice
from icarus_mj.vehicle.load import load_airframe
from randomization.config import Draw

MAX_EPISODES = 1_000_000
CPU_WORLDS = 128  # with images, more are no faster, and more would be lost at an interruption
OWN_OPTIONS = {"wind": "--wind", "world": "--maps"}


class Entry(NamedTuple):
    """One pilot of a suite. Those of a team are training seeds of one method."""

    name: str
    team: str
    entrant: Entrant
    blind: bool = False


class Case(NamedTuple):
    group: str
    scene: Scene
    wind: float
    seed: int


class Job(NamedTuple):
    """One entry on every map, in every wind, with every seed. Those are its rows, from `first` on."""

    entry: Entry
    settings: list[str]
    cfg: EnvConfig
    maps: list[tuple[str, Scene]]  # each with its group
    winds: list[float]
    seeds: int
    first: int
    stress: tuple[str, float] | None  # the curve, and the value on it

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.maps), len(self.winds), self.seeds

    @property
    def rows(self) -> range:
        return range(self.first, self.first + math.prod(self.shape))

    def case(self, row: int) -> Case:
        place, wind, seed = map(int, np.unravel_index(row - self.first, self.shape))
        return Case(*self.maps[place], self.winds[wind], seed)

    def trial(self, row: int) -> Trial:
        case = self.case(row)
        return maps.trial(case.scene, case.seed, case.wind, self.cfg.seed)


class Schedule:
    """`jobs` has one for each entry, and `stress_jobs` the points of the curves. `notes` say what was left out."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.notes: list[str] = []
        self.jobs: list[Job] = []
        self.stress_jobs: list[Job] = []
        self.total = 0
        _require_allowed(request)
        winds = list(dict.fromkeys(map(float, request.winds)))
        entries = _entries(request)
        groups = maps.find_maps(request.maps)
        self.task = _task(entries, groups, request.overrides)
        scenes = self._suitable(maps.by_folder(groups) or maps.find_maps(maps.default_maps(self.task)))
        for entry in self._with_baselines(entries):
            self.jobs.append(self._job(entry, self._settings(entry), scenes, winds, request.seeds))
        self._add_stress(scenes, max(winds))
        self.departs = self._note_departures()
        radius = max(load_airframe(job.cfg.airframe).radius for job in self.jobs)
        for _, scene in scenes:
            require_flyable(scene, radius)

    @property
    def teams(self) -> dict[str, list[Job]]:
        """The first is the one whose figures head the results."""
        names = sorted(dict.fromkeys(job.entry.team for job in self.jobs), key=lambda name: name != OURS)
        return {name: [job for job in self.jobs if job.entry.team == name] for name in names}

    def replay(self, job: Job, row: int) -> str:
        """The shell command that films an episode."""
        case, renderer = job.case(row), self.request.renderer or ""
        words = ["--policy", _as_value(job.entry.entrant.name), "--maps", _as_value(case.scene.name)]
        words += ["--seed", str(case.seed), "--wind", repr(case.wind).removesuffix(".0")]
        words += ["--renderer", renderer] * bool(renderer) + ["--blind"] * job.entry.blind
        settings = [setting for setting in job.settings if setting not in RENDERERS.get(renderer, ())]
        if job.entry.entrant.task is None and self.task == "navigate" and len(case.scene.gates):
            settings.append("task.name=navigate")  # on this map alone, it would race
        return shlex.join(["python", "-m", "eval.video", *words, *settings])

    def digest(self) -> str:
        """Changes with whatever could change an episode, as far as that can be known."""
        total = hashlib.sha256(repr((versions(), self.request.trajectories)).encode())
        scenes: dict[str, Scene] = {}
        for job in self.jobs + self.stress_jobs:
            conditions = dataclasses.replace(job.cfg, num_envs=1), load_airframe(job.cfg.airframe), job.winds, job.seeds
            names = [(group, scene.name) for group, scene in job.maps]
            pilot = job.entry.name, job.entry.entrant.sha256, job.entry.team, job.entry.blind
            total.update(repr((pilot, conditions, names)).encode())
            scenes |= {scene.name: scene for _, scene in job.maps}
        for scene in scenes.values():
            total.update(maps.checksum(scene) + maps.assets_checksum(scene))
            total.update(Path(scene.name).read_bytes() if Path(scene.name).is_file() else b"")
        return total.hexdigest()[:16]

    def _suitable(self, groups: dict[str, list[Scene]]) -> list[tuple[str, Scene]]:
        found = [(group, scene) for group, scenes in groups.items() for scene in scenes]
        # A map with neither goal nor gates stays, to be refused for that.
        unfit = {scene for _, scene in found if self.task not in (maps.tasks_of(scene) or [self.task])}
        lack = "gates" if self.task == "race" else "goal"
        if len(unfit) == len(found):
            raise InputError(f"{found[0][1].name}: the policy's task is to {self.task}, and this map has no {lack}")
        if unfit:
            self.notes.append(f"Left out {len(unfit)} of {len(found)} maps, which have no {lack}.")
        return [(group, scene) for group, scene in found if scene not in unfit]

    def _note_departures(self) -> bool:
        """What pilots bring can make the task easier. Returns whether any breaks the benchmark's rules."""
        (control_hz, physics_hz), departs = RATES[self.task].values(), False
        for name, cfg in ((job.entry.name, job.cfg) for job in self.jobs):
            if cfg.airframe != EnvConfig.airframe:
                own = load_airframe(cfg.airframe)
                self.notes.append(f"{name} flies the airframe {own.name}, a sphere of {own.radius:.3g} m radius.")
            if cfg.beyond_rgb:
                departs = True
                self.notes.append(f"Not an RGB policy: {name} is given {' and '.join(cfg.beyond_rgb)}.")
            if cfg.control_hz != control_hz or cfg.physics_hz < physics_hz:
                departs = True
                self.notes.append(
                    f"Non-standard rates: {name} acts at {cfg.control_hz} Hz over physics at {cfg.physics_hz} Hz, "
                    f"not at {control_hz} Hz over {physics_hz} Hz or more."
                )
        return departs

    def _with_baselines(self, entries: list[Entry]) -> list[Entry]:
        request = self.request
        seeing = [entry for entry in entries if entry.entrant.env_config(self._settings(entry)).images]
        if request.blind:
            if not seeing:
                raise InputError(f"--blind changes nothing: {entries[0].name} has no camera")
            entries = [entry._replace(blind=entry in seeing) for entry in entries]
        for name in dict.fromkeys(request.baselines):
            if name == BLIND and not seeing:
                self.notes.append("There is no blind baseline, which needs a policy that sees.")
            elif name == BLIND and not request.blind:
                entries += [Entry(f"{e.name} (blind)", BLIND, e.entrant, True) for e in seeing if e.team == OURS]
            elif name in BASELINES and name not in [entry.name for entry in entries]:
                entries.append(Entry(name, name, _entrant(name)))
        return entries

    def _settings(self, entry: Entry) -> list[str]:
        """A baseline flies the vehicle of the first policy."""
        own = [f"task.name={self.task}"] if entry.entrant.task is None and self.task != "navigate" else []
        if entry.name in BASELINES and self.jobs and self.jobs[0].cfg.airframe != EnvConfig.airframe:
            own.append("airframe='{}'".format(self.jobs[0].cfg.airframe.replace("'", "''")))
        return list(dict.fromkeys([*own, *RENDERERS.get(self.request.renderer or "", ()), *self.request.overrides]))

    def _job(
        self,
        entry: Entry,
        settings: list[str],
        scenes: list[tuple[str, Scene]],
        winds: list[float],
        seeds: int,
        stress: tuple[str, float] | None = None,
    ) -> Job:
        cfg = entry.entrant.env_config(settings)
        if cfg.task.practice != Practice():
            raise InputError("task.practice applies only to training; a scored flight keeps to the benchmark's rules")
        if stress is None:
            _require_repeatable(cfg)
        if cfg.images and resolve(cfg.device) == CPU and not any(each.startswith("num_envs=") for each in settings):
            cfg.num_envs = CPU_WORLDS
        job = Job(entry, settings, cfg, scenes, winds, seeds, self.total, stress)
        self.total += len(job.rows)
        if self.total > MAX_EPISODES:
            raise InputError(f"that makes over {self.total - 1} episodes; the limit is {MAX_EPISODES}")
        return job

    def _add_stress(self, scenes: list[tuple[str, Scene]], wind: float) -> None:
        """Every point flies the same even sample of the maps, in the suite's strongest wind."""
        count = self.request.stress_episodes
        sample = [scenes[i * len(scenes) // min(count, len(scenes))] for i in range(min(count, len(scenes)))]
        for name in dict.fromkeys(self.request.stress):
            jobs = [job for job in self.jobs if not job.entry.blind and (job.cfg.images or name != "light")]
            if not jobs or (name == "density" and not all(maps.denser_name(scene, 1) for _, scene in sample)):
                needs = "built-in maps with obstacles at rest" if jobs else "a policy that sees"
                self.notes.append(f"There is no curve of {name}, which needs {needs}.")
                continue
            for value in AXES[name].values:
                flown = [(group, _denser(scene, value)) for group, scene in sample] if name == "density" else sample
                for job in jobs:
                    photo = (job.cfg.renderer, job.cfg.quality) == ("builtin", "photo")
                    settings = job.settings + AXES[name].settings(value, photo)
                    winds, seeds = [float(value) if name == "wind" else wind], math.ceil(count / len(sample))
                    self.stress_jobs.append(self._job(job.entry, settings, flown, winds, seeds, (name, value)))


def _require_allowed(request: Request) -> None:
    for option, names, known in (
        ("renderer", [request.renderer] if request.renderer else [], RENDERERS),
        ("baselines", request.baselines, BASELINE_NAMES),
        ("stress", request.stress, AXES),
    ):
        for name in set(names) - set(known):
            raise InputError(f"--{option} must be among {', '.join(known)}, not {name!r}")
    if request.stress_episodes != Request.stress_episodes and not request.stress:
        raise InputError("--stress-episodes needs --stress")
    for setting in request.overrides:
        key = re.split("[.=]", setting)[0]
        if key in OWN_OPTIONS:
            raise InputError(f"{setting} applies only to training; use {OWN_OPTIONS[key]}")
        if request.renderer and key in [own.partition("=")[0] for own in RENDERERS[request.renderer]]:
            raise InputError(f"--renderer {request.renderer} sets {key}; leave out {setting}")
    for wind in request.winds:
        maps.require_wind(wind)


def _require_repeatable(cfg: EnvConfig) -> None:
    for group in GROUPS:
        for name, draw in vars(getattr(cfg, group)).items():
            if isinstance(draw, Draw) and draw.when == "startup":
                raise InputError(f"{group}.{name}.when=startup would make results depend on the batch; use reset")
    Fleet(cfg, 1)  # refuses draws that the airframe cannot have


def _entrant(word: str) -> Entrant:
    """One that reads each list of settings only once, since that is slow."""
    entrant = load_pilot(word)
    # At once, since training may replace the file.
    sha256 = hashlib.sha256(entrant.path.read_bytes()).hexdigest() if entrant.path else None
    read = functools.cache(entrant.env_config)
    return entrant._replace(sha256=sha256, env_config=lambda settings: copy.deepcopy(read(tuple(settings))))


def _entries(request: Request) -> list[Entry]:
    words = [(word, OURS) for word in request.policies or [default_policy()]]
    entries, seen = [], set()
    for word, team in [*words, *((word, AGAINST) for word in request.against)]:
        entrant = _entrant(word)
        file = entrant.path and entrant.path.resolve()
        identity = file, word.rpartition(":")[2] if not file or file.suffix.lower() == ".py" else ""
        if identity in seen:
            raise InputError(f"{word} is named twice, so it would count twice")
        seen.add(identity)
        entries.append(Entry(word, word if word in BASELINES else team, entrant))
    return entries


def _task(entries: Sequence[Entry], groups: dict[str, list[Scene]], overrides: Sequence[str]) -> str:
    """That of the policies; else the one that was set; else that of the first map."""
    tasks = {entry.entrant.task: entry.name for entry in entries if entry.entrant.task}
    if len(tasks) > 1:
        raise InputError("{} and {} have different tasks; score each on its own".format(*tasks.values()))
    task = entries[0].entrant.env_config(overrides).task.name
    if tasks or not groups or task != "navigate" or "task.name=navigate" in overrides:
        return next(iter(tasks), task)
    return next(iter(maps.tasks_of(next(iter(groups.values()))[0])), task)


def _denser(scene: Scene, density: float) -> Scene:
    name = maps.denser_name(scene, density)
    assert name
    return maps.find_maps([name])[name][0]


def _as_value(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
