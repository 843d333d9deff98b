"""Running an actor's fixed first layer on every world, step after step."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from icarus_mj.env import Observation
from icarus_mj.policy.actor import Actor, image_of

CHUNK = 128  # images at a time on a CPU: larger batches fall out of the cache


def chunks(*columns: Tensor) -> list[tuple[Tensor, ...]]:
    """The same rows of every column, in batches of the size that is fastest for images."""
    size = CHUNK if columns[0].is_cpu else len(columns[0])
    return list(zip(*(column.split(size) for column in columns), strict=True))


class Sight:
    """Keeps the layer's history in the chunks that it came in, so that it is never copied."""

    def __init__(self) -> None:
        self._past: list[Tensor] = []

    def look(self, actor: Actor, obs: Observation) -> Tensor:
        """What the actor sees of each world's next observation."""
        images, state = image_of(obs), obs["state"]
        if not (images.numel() or actor.past):
            return images
        parts = chunks(images, state)
        past = self._past or [state.new_zeros(len(rows), actor.past) for rows, _ in parts]
        answers = [actor.perceive(image, rows, history) for (image, rows), history in zip(parts, past, strict=True)]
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
        self._past = [part for (part,) in chunks(history)] if len(history) else []
