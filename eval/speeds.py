"""The benchmarks. Each yields rows of (what, ours a second, {peer: theirs a second})."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numba
import numpy as np

from eval import peers
from eval.examples import write_canyon, yard
from eval.gpu_speeds import PPO_ALONE, hovering
from eval.timing import rate
from icarus_mj.config import load_config
from icarus_mj.devices import CPU, missing
from icarus_mj.errors import InputError
from icarus_mj.policy.file import load_policy
from icarus_mj.rendering.config import QUALITIES
from icarus_mj.rendering.views import render
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.files import load_map
from icarus_mj.scene.generators import KINDS, generate
from icarus_mj.scene.mjcf_out import save_map
from icarus_mj.scene.scene import Scene
from randomization.config import LooksConfig
from train.allocator import keep_freed_memory
from train.config import TrainConfig
from train.setup import fresh
from train.trainer import Trainer

BATCH, FRAMES_PER_WORLD = 256, 200
LEVEL, CRUISE = (1.0, 0.0, 0.0, 0.0), (2.5, 0.0, 0.0)
Size = tuple[int, int]
SIZES = ((64, 64), (160, 120))


class Row(NamedTuple):
    what: str
    ours: float
    theirs: dict[str, float]


class Speeds:
    """`peer_script MAP WIDTH HEIGHT`, if given, prints the peers' frame rates as JSON in place of our own timing."""

    def __init__(self, path: str | None, scratch: Path, with_peers: bool, peer_script: Path | None) -> None:
        self._scratch, self._with_peers, self._peer_script = scratch, with_peers, peer_script
        self._path = path or self._written("corridor-medium")
        self._scene = load_map(self._path)
        if self._scene.goal is None:
            raise InputError(f'{path}: no site named "goal", which the camera moves towards')
        self._frame_rates: dict[tuple[str, Size], dict[str, float]] = {}

    def render(self) -> Iterator[Row]:
        for size, quality in product(SIZES, QUALITIES):
            theirs = self._peer_frames(self._path, size)
            yield Row(_label("render", quality, size), _frame_rate(self._scene, quality, size), theirs)

    def worlds(self) -> Iterator[Row]:
        """With a new world every 200 frames, made and dressed on the clock. Peers draw one, written beforehand."""
        for kind, size, quality in product(KINDS, SIZES, QUALITIES):
            name = f"{kind}-medium"
            theirs = self._peer_frames(self._written(name), size) if size == SIZES[0] else {}
            ours = rate(partial(_new_world, name, quality, size, count()), FRAMES_PER_WORLD)
            yield Row(_label(name, quality, size), ours, theirs)

    def scale(self) -> Iterator[Row]:
        for quality in QUALITIES:
            few, many = (_frame_rate(yard(geoms), quality, SIZES[0]) for geoms in (300, 3000))
            yield Row(_label("3,000 geoms", quality, SIZES[0]), many, {"300 on a tenth of the area": few})

    def mesh(self) -> Iterator[Row]:
        path = str(write_canyon(self._scratch))
        triangles = len(load_map(path).shapes.patches)
        yield Row(
            f"loading {triangles:,} triangles, triangles/s", rate(lambda: load_map(path).shapes, triangles, 3), {}
        )
        for quality in QUALITIES:
            theirs = self._peer_frames(path, SIZES[0])
            yield Row(_label("mesh", quality, SIZES[0]), _frame_rate(load_map(path), quality, SIZES[0]), theirs)

    def physics(self) -> Iterator[Row]:
        """With the controller, wind and sensors. MJX is on the CPU too, and left out where it is not installed."""
        for physics, worlds in product(("batch",) if missing("mjx") else ("batch", "mjx"), (BATCH, 16 * BATCH)):
            yield Row(f"{physics}, {worlds:,} worlds, physics steps/s", rate(*hovering(physics, worlds, CPU)), {})

    def env(self) -> Iterator[Row]:
        theirs = self._peer_frames(self._path, SIZES[0])
        for quality in QUALITIES:
            yield Row(f"Gymnasium environment, {quality}, steps/s", _step_rate(quality), theirs)

    def ppo(self) -> Iterator[Row]:
        networks = {"SB3, stock CNN": "stock", "SB3, our network": "equal"} if self._with_peers else {}
        theirs = {
            name: float(_last_line(name, "-m", "eval.sb3_baseline", kind, self._path))
            for name, kind in networks.items()
        }
        keep_freed_memory()
        for quality in QUALITIES:
            cfg = load_config(TrainConfig, overrides=[*PPO_ALONE, "device=cpu", f"quality={quality}"])
            yield Row(
                f"PPO loop, {quality}, steps/s", rate(Trainer(cfg, load_policy()).update, cfg.rollout_steps, 3), theirs
            )

    def race(self) -> Iterator[Row]:
        """`racer` has twice the worlds, and wider networks."""
        keep_freed_memory()
        for preset in ("race", "racer"):
            cfg = fresh(preset, ["device=cpu"], None).cfg
            peer = ("SB3, the same networks", "-m", "eval.sb3_race", preset)
            theirs = {peer[0]: float(_last_line(*peer))} if self._with_peers else {}
            ours = rate(Trainer(cfg).update, cfg.rollout_steps)
            yield Row(f"PPO loop, {preset}, {cfg.num_envs} worlds, steps/s", ours, theirs)

    def features(self, words: Sequence[str] = ()) -> Iterator[Row]:
        """Those whose names hold any of `words`, or all. One that needs a library that is missing says so."""
        from eval.features import features  # it loads the report, the videos and more

        keep_freed_memory()
        rows = [row for row in features(self._scratch) if any(word in row[0] for word in words or [""])]
        if not rows:
            raise InputError(f"--match: no feature's name holds {' or '.join(words)}")
        for what, set_up in rows:
            try:
                yield Row(what, rate(*set_up(), rounds=1), {})
            except (ImportError, InputError, OSError) as error:
                print(f"{what}: cannot run ({error})", flush=True)

    def _written(self, name: str) -> str:
        path = self._scratch / f"{name}.xml"
        if not path.exists():
            save_map(dressed(generate(name), LooksConfig(), "test", np.uint64(0)), path)
        return str(path)

    def _peer_frames(self, path: str, size: Size) -> dict[str, float]:
        if self._with_peers and (path, size) not in self._frame_rates:
            if script := str(self._peer_script or ""):
                rates = json.loads(_last_line(script, script, path, *map(str, size)))
            else:
                rates = {name: peers.peer_rate(name, path, *size, numba.get_num_threads()) for name in peers.PEERS}
            self._frame_rates[path, size] = rates
        return self._frame_rates.get((path, size), {})


def _label(what: str, quality: str, size: Size) -> str:
    return f"{what}, {quality}, {size[0]}×{size[1]}, frames/s"


def _frame_rate(scene: Scene, quality: str, size: Size) -> float:
    assert scene.goal is not None
    pos = np.linspace(scene.start, scene.goal, BATCH)
    return rate(lambda: render(scene, pos, np.tile(LEVEL, (BATCH, 1)), *size, quality=quality, vel=CRUISE), BATCH)


def _new_world(name: str, quality: str, size: Size, seeds: Iterator[int]) -> None:
    scene = generate(name, seed := next(seeds))
    assert scene.route is not None
    pos = scene.route[np.linspace(0, len(scene.route) - 1, FRAMES_PER_WORLD).astype(int)]
    render(scene, pos, np.tile(LEVEL, (len(pos), 1)), *size, quality=quality, seed=seed, vel=CRUISE)


def _step_rate(quality: str) -> float:
    """Under random commands, episodes are short, so there are more resets than in training."""
    envs, rng = (
        gymnasium.make_vec(
            "icarus_mj:Icarus/Corridor-v0", num_envs=BATCH, quality=quality, device="cpu", physical_actions=True
        ),
        np.random.default_rng(0),
    )
    envs.reset(seed=0)
    return rate(lambda: envs.step(rng.normal([*CRUISE, 0], 1.0, (BATCH, 4))), BATCH)


def _last_line(name: str, *arguments: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | peers.ENVIRONMENT
    )
    if done.returncode:
        raise InputError(f"{name} cannot run ({done.stderr.strip().rpartition(chr(10))[2]}); {peers.NEEDS}")
    return done.stdout.splitlines()[-1]
