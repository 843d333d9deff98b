"""Reach the goal without a touch: observations, reward terms and endings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

import torch
from torch import Tensor

from icarus_mj.tasks.frames import to_heading, yaw_and_up

# Columns of the `state` observation. All of it comes from the noisy estimate.
VEL_H, UP_B, RATE_B, GOAL_H, GOAL_M, LAST_ACTION = (
    slice(0, 3),
    slice(3, 6),
    slice(6, 9),
    slice(9, 12),  # unit length
    slice(12, 14),  # the goal's range and height above the vehicle
    slice(14, None),
)
MAX_GOAL_RANGE_M, MAX_GOAL_HEIGHT_M = 8.0, 2.0  # so that a policy takes goals at any distance
MAX_CLEARANCE_M = 2.0


class Outcome(IntEnum):
    flying = 0
    success = 1
    collision = 2
    timeout = 3
    out_of_bounds = 4
    diverged = 5


@dataclass
class TaskConfig:
    rewards: dict[str, float] = field(
        default_factory=lambda: {
            "progress": 1.0,
            "success": 3.0,
            "crash": -15.0,
            "proximity": -6.0,
            "smoothness": -0.01,
            "wind": 0.0,
        }
    )
    cruise_m_s: float = field(default=2.35, metadata={"above": 0})  # flying faster earns no more progress
    margin_m: float = field(default=0.35, metadata={"above": 0})  # the clearance at which `proximity` begins
    start_jitter_m: float = field(default=0.5, metadata={"min": 0})
    start_jitter_rad: float = field(default=0.4, metadata={"min": 0})
    start_speed_m_s: float = field(default=1.0, metadata={"min": 0})  # the most, on each axis

    def check(self) -> None:
        for name in self.rewards.keys() - REWARDS.keys():
            raise ValueError(f"rewards.{name} is not a reward term; the terms are {', '.join(REWARDS)}")


@dataclass
class Transition:
    """What happened to each vehicle in one control step. Every tensor is (N,) unless it says otherwise."""

    dt_s: float
    range_before_m: Tensor  # to the goal
    range_m: Tensor
    clearance_m: Tensor  # the least during the step, from the collision sphere
    action_change: Tensor  # (N, A)
    wind_m_s: Tensor  # where the vehicle is
    outcome: Tensor


def inside(pos: Tensor, bounds: Tensor) -> Tensor:
    return ((bounds[:, 0] <= pos) & (pos <= bounds[:, 1])).all(-1)


def reached(path: Tensor, radius: Tensor, normal: Tensor, bounds: Tensor) -> Tensor:
    """Whether a path (N, K, 3) meets the goal, from which it and `bounds` (N, 2, 3) are measured.

    The goal is a ball, or where `normal` (N, 3) is not zero, as much of a plane as lies within the bounds.
    """
    move = path.diff(dim=1)
    # The nearest point to the goal on each physics step: a small goal is not jumped over.
    share = (-(path[:, :-1] * move).sum(-1) / move.square().sum(-1).clamp(min=1e-18)).clamp(0, 1)
    in_ball = (path[:, :-1] + share[..., None] * move).norm(dim=-1).amin(1) <= radius
    if not normal.any():
        return in_ball
    past = (path[:, -1] * normal).sum(-1)
    crossed = (past >= 0) & inside(path[:, -1] - past[:, None] * normal, bounds)
    return torch.where(normal.any(-1), crossed, in_ball)


def outcome(diverged: Tensor, clearance_m: Tensor, reached: Tensor, inside: Tensor, late: Tensor) -> Tensor:
    """Where several endings fall in one step, the later line wins: a touch spoils an arrival."""
    result = torch.zeros(len(late), dtype=torch.int64)
    result.masked_fill_(late, Outcome.timeout)
    result.masked_fill_(~inside, Outcome.out_of_bounds)
    result.masked_fill_(reached, Outcome.success)
    result.masked_fill_(clearance_m <= 0, Outcome.collision)
    return result.masked_fill_(diverged, Outcome.diverged)


def progress(step: Transition, cfg: TaskConfig) -> Tensor:
    """Metres gained on the goal."""
    return (step.range_before_m - step.range_m).clamp(max=cfg.cruise_m_s * step.dt_s)


def success(step: Transition, cfg: TaskConfig) -> Tensor:
    return (step.outcome == Outcome.success).float()


def crash(step: Transition, cfg: TaskConfig) -> Tensor:
    """Any ending but success and the time limit."""
    return ((step.outcome == Outcome.collision) | (step.outcome >= Outcome.out_of_bounds)).float()


def proximity(step: Transition, cfg: TaskConfig) -> Tensor:
    """Seconds, weighted by the square of how deep into the margin they were spent."""
    return (1 - step.clearance_m / cfg.margin_m).clamp(0, 1).square() * step.dt_s


def smoothness(step: Transition, cfg: TaskConfig) -> Tensor:
    return step.action_change.square().sum(-1) * step.dt_s


def wind(step: Transition, cfg: TaskConfig) -> Tensor:
    """Metres of air that blew past. A negative weight keeps a policy from lingering in high wind."""
    return step.wind_m_s * step.dt_s


REWARDS: dict[str, Callable[[Transition, TaskConfig], Tensor]] = {
    term.__name__: term for term in (progress, success, crash, proximity, smoothness, wind)
}


def state(estimate: Tensor, goal: Tensor, last_action: Tensor) -> Tensor:
    """What a policy knows besides its image, from an estimate (N, 13) of position, attitude and rates."""
    pos, quat, vel_w, rate_b = estimate.split([3, 4, 3, 3], -1)
    yaw, up_b = yaw_and_up(quat)
    vel_h, offset_h = to_heading(torch.stack([vel_w, goal - pos], 1), yaw).unbind(1)
    distance = offset_h.norm(dim=-1, keepdim=True).clamp(min=1e-6)
    goal_m = [distance.clamp(max=MAX_GOAL_RANGE_M), offset_h[:, 2:].clamp(-MAX_GOAL_HEIGHT_M, MAX_GOAL_HEIGHT_M)]
    return torch.cat([vel_h, up_b, rate_b, offset_h / distance, *goal_m, last_action], -1)


def privileged(quat: Tensor, vel_w: Tensor, wind_w: Tensor, mass_ratio: Tensor, clearance_m: Tensor) -> Tensor:
    """True velocity and wind in the heading frame, mass and clearance (N, 8): for critics alone."""
    motion_h = to_heading(torch.stack([vel_w, wind_w], 1), yaw_and_up(quat)[0]).flatten(1)
    return torch.cat([motion_h, mass_ratio[:, None], clearance_m.clamp(0, MAX_CLEARANCE_M)[:, None]], -1)
