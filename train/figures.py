"""What is logged of flights."""

import numpy as np
import torch

from icarus_mj.env import Step
from icarus_mj.tasks.endings import Outcome


def flight_figures(steps: list[Step]) -> dict[str, float]:
    """Each reward term's mean, and how the episodes ended, if any did."""
    terms = {name: torch.cat([step.terms[name] for step in steps]) for name in steps[0].terms}
    figures = {f"reward/{name}": float(values.mean()) for name, values in terms.items()}
    outcomes = np.concatenate([step.ended.outcome for step in steps])
    if not len(outcomes):
        return figures
    figures |= {f"episode/{ending.name}": float((outcomes == ending).mean()) for ending in list(Outcome)[1:]}
    figures["episode/return"] = float(np.concatenate([step.ended.reward for step in steps]).mean())
    figures["episode/time_s"] = float(np.concatenate([step.ended.time_s for step in steps]).mean())
    passes = np.concatenate([step.ended.passes.reshape(-1, 3) for step in steps])
    passed = passes[np.isfinite(passes[:, 0])]
    if len(passes):
        figures["episode/gates"] = len(passed) / len(outcomes)
    if len(passed):
        figures["episode/gate_speed_m_s"], figures["episode/crossing_deg"] = passed[:, 1:].mean(0).tolist()
    return figures
