"""Running an actor's fixed first layer on every world, step after step."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.env import Observation
from icarus_mj.policy.actor import Actor, image_of

CHUNK = 128  # images at a time on a CPU: larger batches fall out of the cache


def chunk_size(rows: Tensor) -> int:
    return CHUNK if rows.is_cpu else len(rows)


class Sight:
    """Keeps the layer's history in the chunks that it came in, so that it is never copied."""

    def __init__(self) -> None:
        self._past: list[Tensor] = []

    def look(self, actor: Actor, obs: Observation) -> Tensor:
        """What the actor sees of each world's next observation."""
        images, state = image_of(obs), obs["state"]
        if not (images.numel() or actor.past):
            return images
        size = chunk_size(images)
        past = self._past or state.new_zeros(len(state), actor.past).split(size)
        answers = [actor.perceive(*parts) for parts in zip(images.split(size), state.split(size), past, strict=True)]
        self._past = [history for _, history in answers if actor.past]
        return torch.cat([seen for seen, _ in answers])

    def peek(self, actor: Actor, obs: Observation, ids: NDArray[np.int64]) -> Tensor:
        """What it would see if these worlds' next observations were `obs`. The history stays as it is."""
        past = torch.cat(self._past)[ids] if self._past else obs["state"].new_zeros(len(ids), actor.past)
        return actor.perceive(image_of(obs), obs["state"], past)[0]

    def forget(self, ids: NDArray[np.int64]) -> None:
        """Clears the history of these worlds, whose episodes have ended."""
        for number, part in enumerate(self._past):
            chunk, rows = np.divmod(ids, len(self._past[0]))
            part[rows[chunk == number]] = 0.0

    def history(self) -> Tensor:
        return torch.cat(self._past).cpu() if self._past else torch.zeros(0)

    def restore(self, history: Tensor) -> None:
        self._past = list(history.split(chunk_size(history))) if len(history) else []
