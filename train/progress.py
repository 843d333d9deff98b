"""What a run's logged figures say: how far the return rose, and whether learning has collapsed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from train.curves import History

# The fewest episodes that are judged together. There is also one for each world: worlds that began together go on
# arriving in waves, and between two waves only crashes end.
BLOCK = 50
LARGE_KL, LARGE_FALL = 0.5, 0.3  # nats in an update; and of the success rate


class Block(NamedTuple):
    """The episodes that ended in consecutive updates."""

    success: float
    reward: float  # the mean return
    spread: float  # its standard deviation among them


def returns(history: History, worlds: int) -> dict[str, float]:
    """The mean return of PPO's first, last and best blocks of episodes. A short run has smaller blocks."""
    rows = [row for row in history if row["stage/ppo"] and "episode/count" in row]
    rows = [row for row in rows if _settled(row)] or rows
    if not rows:
        return {}
    size = max(min(BLOCK, _count(rows) / 10), min(worlds, _count(rows) / 2))
    means, final = [block.reward for block in _blocks(rows, size)], next(_blocks(rows[::-1], size)).reward
    return {"first": means[0], "final": final, "best": max(*means, final), "net_gain": final - means[0]}


class Watch:
    """Takes each update's figures in turn. It begins anew with each stage of a curriculum, which is harder."""

    def __init__(self, history: History, worlds: int) -> None:
        self._size = max(BLOCK, worlds)
        self._rows: History = []  # of the block that is not yet whole
        self._ends: list[Block] = []  # the first, and the one of the best return
        self._stage, self._top_success, self._fall, self._reason = 0.0, 0.0, "", ""
        for row in history:
            self.note(dict(row))

    def note(self, row: dict[str, float]) -> str:
        """Writes "collapse" into a row of PPO. Returns the reason if one begins with it."""
        if not row["stage/ppo"]:
            return ""
        if row["curriculum/stage"] != self._stage:
            self._rows, self._ends = [], []
            self._stage, self._top_success, self._fall = row["curriculum/stage"], 0.0, ""
        if "episode/count" in row and _settled(row):
            self._rows.append(row)
        if _count(self._rows) >= self._size:
            self._fall, self._rows = self._judged(_pooled(self._rows)), []
        kl, before = row.get("ppo/kl", 0.0), self._reason
        self._reason = self._fall or f"an update moved the policy by a KL divergence of {kl:.2g}" * (kl > LARGE_KL)
        row["collapse"] = float(bool(self._reason))
        return "" if before else self._reason

    def _judged(self, now: Block) -> str:
        first, best = self._ends or (now, now)
        self._ends, top = [first, now if now.reward > best.reward else best], self._top_success
        self._top_success = max(top, now.success)
        if top - now.success > max(LARGE_FALL, top / 2):
            return f"success fell from {top:.0%} to {now.success:.0%}"
        if best.reward - now.reward > max((best.reward - first.reward) / 2, best.spread, now.spread):
            return f"the return fell from {best.reward:.3g} to {now.reward:.3g}"
        return ""


def _settled(row: dict[str, float]) -> bool:
    """All worlds begin together, so until each has ended an episode, the short ones are too many."""
    return row["episode/worlds"] == 1


def _count(rows: History) -> float:
    return sum(row["episode/count"] for row in rows)


def _blocks(rows: History, size: float) -> Iterator[Block]:
    begin = 0
    for end in range(1, len(rows) + 1):
        if _count(rows[begin:end]) >= size:
            yield _pooled(rows[begin:end])
            begin = end


def _pooled(rows: Sequence[dict[str, float]]) -> Block:
    counts, success, mean, std = (
        np.array([row[f"episode/{name}"] for row in rows]) for name in ("count", "success", "return", "return_std")
    )
    shares = counts / counts.sum()
    variance = shares @ (std**2 + (mean - shares @ mean) ** 2)
    return Block(float(shares @ success), float(shares @ mean), float(variance**0.5))
