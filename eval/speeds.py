"""The benchmarks. Each yields rows of (what, ours a second, {peer: theirs a second})."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numba
import numpy as np

from eval import peers
from eval.timing import rate
from icarus_mj.config import load_config
from icarus_mj.errors import InputError
from icarus_mj.policy.file import load_policy
from icarus_mj.rendering.views import render
from icarus_mj.rendering.wardrobe import dressed
from icarus_mj.scene.files import load_map
from icarus_mj.scene.generators import generate
from icarus_mj.scene.mjcf_out import save_map
from randomization.looks import LooksConfig
from train.allocator import keep_freed_memory
from train.config import TrainConfig
from train.trainer import Trainer

BATCH = 256
SIZES = ((64, 64), (160, 120))


class Row(NamedTuple):
    what: str
    ours: float
    theirs: dict[str, float]


def example_map(folder: Path) -> str:
    save_map(dressed(generate("corridor-medium"), LooksConfig(), "test", np.uint64(0)), folder / "corridor.xml")
    return str(folder / "corridor.xml")


class Speeds:
    """`peer_script MAP WIDTH HEIGHT`, if given, prints the peers' frame rates as JSON in place of our own timing."""

    def __init__(self, path: str, with_peers: bool, peer_script: Path | None) -> None:
        self._path, self._scene, self._with_peers, self._peer_script = (path, load_map(path), with_peers, peer_script)
        if self._scene.goal is None:
            raise InputError(f'{path}: no site named "goal", which the camera moves towards')
        self._frame_rates: dict[tuple[int, int], dict[str, float]] = {}

    def render(self) -> Iterator[Row]:
        assert self._scene.goal is not None
        pos, quat = (np.linspace(self._scene.start, self._scene.goal, BATCH), np.tile([1.0, 0, 0, 0], (BATCH, 1)))
        for size in SIZES:
            theirs = self._peer_frames(*size)
            yield Row(
                "render {}×{}, frames/s".format(*size),
                rate(partial(render, self._scene, pos, quat, *size), BATCH),
                theirs,
            )

    def env(self) -> Iterator[Row]:
        """Under random commands, episodes are short, so there are more resets than in training."""
        theirs = self._peer_frames(*SIZES[0])
        envs = gymnasium.make_vec("icarus_mj:Icarus/Corridor-v0", num_envs=BATCH)
        envs.reset(seed=0)
        rng = np.random.default_rng(0)
        ours = rate(lambda: envs.step(rng.normal([2.5, 0, 0, 0], 1.0, (BATCH, 4))), BATCH)
        yield Row("Gymnasium environment, steps/s", ours, theirs)

    def ppo(self) -> Iterator[Row]:
        networks = {"SB3, stock CNN": "stock", "SB3, our network": "equal"} if self._with_peers else {}
        theirs = {
            name: float(_last_line(name, "-m", "eval.sb3_baseline", kind, self._path))
            for name, kind in networks.items()
        }
        keep_freed_memory()
        cfg = load_config(TrainConfig, overrides=["imitation.share=0", "ppo.critic_warmup=0"])
        yield Row("PPO loop, steps/s", rate(Trainer(cfg, load_policy()).update, cfg.rollout_steps), theirs)

    def _peer_frames(self, width: int, height: int) -> dict[str, float]:
        if self._with_peers and (width, height) not in self._frame_rates:
            if self._peer_script:
                rates = json.loads(
                    _last_line(str(self._peer_script), str(self._peer_script), self._path, str(width), str(height))
                )
            else:
                rates = {
                    name: peers.peer_rate(name, self._path, width, height, numba.get_num_threads())
                    for name in peers.PEERS
                }
            self._frame_rates[width, height] = rates
        return self._frame_rates.get((width, height), {})


def _last_line(name: str, *arguments: str) -> str:
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | peers.ENVIRONMENT
    )
    if done.returncode:
        raise InputError(f"{name} cannot run ({done.stderr.strip().rpartition(chr(10))[2]}); {peers.NEEDS}")
    return done.stdout.splitlines()[-1]
