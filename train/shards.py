"""One rank's share of a run's worlds. They keep the numbers, and so the episodes, that one process would give them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from icarus_mj import ranks
from icarus_mj.env import Env
from icarus_mj.env_config import EnvConfig
from icarus_mj.episodes import Episodes, Source, endless
from icarus_mj.errors import InputError
from icarus_mj.vehicle.load import load_airframe


def own_worlds(total: int) -> NDArray[np.int64]:
    if total % ranks.count():
        raise InputError(f"num_envs ({total}) must be a multiple of the {ranks.count()} ranks")
    return np.split(np.arange(total), ranks.count())[ranks.rank()]


def sharded_env(run: EnvConfig, stream: str, **changes: Any) -> Env:
    cfg = EnvConfig(**{field.name: getattr(run, field.name) for field in dataclasses.fields(EnvConfig)} | changes)
    own = dataclasses.replace(cfg, num_envs=len(own_worlds(cfg.num_envs)))
    return Env(own, staged_source([cfg], np.zeros((1, cfg.num_envs), np.int64), stream))


def staged_source(stages: Sequence[EnvConfig], firsts: NDArray[np.int64], stream: str) -> Source:
    """Endless training, where `firsts` (stages, all worlds) numbers the first episode that each stage lays out."""
    own, radius = own_worlds(firsts.shape[1]), load_airframe(stages[0].airframe).radius
    sources = [endless(stage.world, stage.seed, stream, radius) for stage in stages]

    def episodes(ids: NDArray[np.int64], numbers: NDArray[np.int64]) -> Episodes:
        worlds = own[ids]
        begun_in = (numbers >= firsts[:, worlds]).sum(0) - 1
        keys, scenes = np.empty(len(ids), np.uint64), np.empty(len(ids), object)
        for stage in set(begun_in.tolist()):
            rows = begun_in == stage
            keys[rows], scenes[rows], _ = sources[stage].episodes(worlds[rows], numbers[rows])
        return Episodes(keys, scenes.tolist(), None)

    return sources[0]._replace(episodes=episodes)


def gathered_state(env: Env, **more: Any) -> list[dict[str, Any]]:
    """Every rank's worlds, with `more` that belongs to them. All ranks must call it."""
    return ranks.gathered({"env": env.state_dict(), "episode": torch.from_numpy(env.episode.copy()), **more})


def restore(env: Env, shards: list[dict[str, Any]]) -> dict[str, Any]:
    """Goes on exactly, and returns this rank's shard. On another number of ranks, begins each world's next episode."""
    if len(shards) == ranks.count():
        env.load_state_dict(shards[ranks.rank()]["env"])
        return shards[ranks.rank()]
    numbers = torch.cat([shard["episode"] for shard in shards]).numpy()
    env.episode[:] = numbers[own_worlds(len(numbers))] + 1
    env.reset()
    return {}
