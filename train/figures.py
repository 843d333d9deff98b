"""What is logged of flights."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from icarus_mj import ranks
from icarus_mj.env import Step
from icarus_mj.tasks.endings import rates


def flight_figures(steps: list[Step], sizes: Mapping[str, Tensor] | None = None) -> dict[str, float]:
    """Each reward term's mean and share, and how the episodes ended, if any did. Terms were divided by `sizes`."""
    names = list(steps[0].terms)
    terms = torch.cat([step.terms[name] for name in names for step in steps]).view(len(names), -1)
    amounts = terms.abs().mean(1) / (torch.cat([sizes[name] for name in names]) if sizes else 1.0)
    figures: dict[str, float] = {}
    for group, values in (("reward", terms.mean(1)), ("reward_share", amounts / amounts.sum().clamp(min=1e-30))):
        figures |= {f"{group}/{name}": value for name, value in zip(names, values.tolist(), strict=True)}
    outcomes = np.concatenate([step.ended.outcome for step in steps])
    if not len(outcomes):
        return figures
    figures |= {f"episode/{name}": rate for name, rate in rates(outcomes).items()}
    returns = np.concatenate([step.ended.reward for step in steps])
    figures["episode/return"], figures["episode/return_std"] = float(returns.mean()), float(returns.std())
    figures["episode/count"] = len(returns) * ranks.count()  # the ranks' figures are averaged
    figures["episode/time_s"] = float(np.concatenate([step.ended.time_s for step in steps]).mean())
    passes = np.concatenate([step.ended.passes.reshape(-1, 3) for step in steps])
    passed = passes[np.isfinite(passes[:, 0])]
    if len(passes):
        figures["episode/gates"] = len(passed) / len(outcomes)
    if len(passed):
        figures["episode/gate_speed_m_s"], figures["episode/crossing_deg"] = passed[:, 1:].mean(0).tolist()
    return figures
