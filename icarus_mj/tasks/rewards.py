"""The reward terms. Each is weighted by `task.rewards`, and logged under its name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.linalg import vector_norm

from icarus_mj.tasks.config import REWARDS, TaskConfig, reward_term
from icarus_mj.tasks.endings import Outcome

GATE_SPEED_UNIT_M_S = 5.0
LEAD = 0.5  # `tracking` aims this share of the way along the gate's axis, so that it arrives square


@dataclass
class Transition:
    """What truly happened to each vehicle in one control step. Every tensor is (N,) unless it says otherwise.

    The target is the goal, or the gate that was next when the step began.
    """

    dt_s: float
    offset_m: Tensor  # (N, 3) from the vehicle to the target, in the world frame
    normal: Tensor  # (N, 3) the way through the target; zero for a goal that is a ball
    quat: Tensor  # (N, 4)
    nose_w: Tensor  # (N, 3) the body's x
    vel_w: Tensor  # (N, 3)
    rate_b: Tensor  # (N, 3)
    first_range_m: Tensor  # from the start site to the first target
    range_before_m: Tensor  # to the target
    thrust_g: Tensor  # of all rotors, over the nominal weight
    clearance_m: Tensor  # the least during the step, from the collision sphere
    wind_m_s: Tensor  # where the vehicle is
    passed: Tensor  # whether it went through the target
    action_change: Tensor  # (N, A)
    outcome: Tensor
    find_obstacles: Callable[[], Tensor]  # (N, 10, 4) as `Sensed.obstacles`; to be called within the step

    @cached_property
    def range_m(self) -> Tensor:
        return _length(self.offset_m)

    @cached_property
    def ahead_m(self) -> Tensor:
        """How far it still is to the target's plane."""
        return (self.offset_m * self.normal).sum(1)

    @cached_property
    def through_m_s(self) -> Tensor:
        """The velocity along the target's normal, where that is forwards."""
        return (self.vel_w * self.normal).sum(1).clamp(min=0)


def weighted_terms(step: Transition, cfg: TaskConfig) -> dict[str, Tensor]:
    return {name: weight * REWARDS[name](step, cfg) for name, weight in cfg.rewards.items() if weight}


@reward_term
def progress(step: Transition, cfg: TaskConfig) -> Tensor:
    """Metres gained on the target."""
    return (step.range_before_m - step.range_m).clamp(max=cfg.cruise_m_s * step.dt_s)


@reward_term
def relative_progress(step: Transition, cfg: TaskConfig) -> Tensor:
    """The share of the way from the start that was gained, at any speed."""
    return (step.range_before_m - step.range_m) / (step.first_range_m + 1e-6)


@reward_term
def success(step: Transition, cfg: TaskConfig) -> Tensor:
    return (step.outcome == Outcome.success).float()


@reward_term
def timeout(step: Transition, cfg: TaskConfig) -> Tensor:
    return (step.outcome == Outcome.timeout).float()


@reward_term
def crash(step: Transition, cfg: TaskConfig) -> Tensor:
    """Any ending but success and the time limit."""
    return ((step.outcome == Outcome.collision) | (step.outcome >= Outcome.out_of_bounds)).float()


@reward_term
def crash_speed(step: Transition, cfg: TaskConfig) -> Tensor:
    """The speed of a `crash`, in m/s."""
    return crash(step, cfg) * _length(step.vel_w)


@reward_term
def time(step: Transition, cfg: TaskConfig) -> Tensor:
    """1 a step."""
    return torch.ones_like(step.range_before_m)


@reward_term
def proximity(step: Transition, cfg: TaskConfig) -> Tensor:
    """Seconds, weighted by the square of how deep into the margin they were spent."""
    return (1 - step.clearance_m / cfg.margin_m).clamp(0, 1).square() * step.dt_s


@reward_term
def smoothness(step: Transition, cfg: TaskConfig) -> Tensor:
    return step.action_change.square().sum(-1) * step.dt_s


@reward_term
def thrust_spike(step: Transition, cfg: TaskConfig) -> Tensor:
    """Seconds, weighted by the square of the thrust beyond `spike_g`."""
    return (step.thrust_g - cfg.spike_g).clamp(min=0).square() * step.dt_s


@reward_term
def spin(step: Transition, cfg: TaskConfig) -> Tensor:
    """Radians turned."""
    return _length(step.rate_b) * step.dt_s


@reward_term
def wind(step: Transition, cfg: TaskConfig) -> Tensor:
    """Metres of air that blew past, beyond `calm_m_s`. A negative weight keeps a policy from lingering in high wind."""
    return (step.wind_m_s - cfg.calm_m_s).clamp(min=0) * step.dt_s


@reward_term
def gate(step: Transition, cfg: TaskConfig) -> Tensor:
    """1 for each gate passed."""
    return step.passed.float()


@reward_term
def off_centre(step: Transition, cfg: TaskConfig) -> Tensor:
    """At a gate, the square of the metres from its axis. Unlike a crash, it tells of every pass."""
    return step.passed * (step.range_m.square() - step.ahead_m.square())


@reward_term
def alignment(step: Transition, cfg: TaskConfig) -> Tensor:
    """At each step, the cosine between the velocity and the gate's normal, where it is positive."""
    return step.through_m_s / _length(step.vel_w).clamp(min=1e-6)


@reward_term
def passage(step: Transition, cfg: TaskConfig) -> Tensor:
    """At a gate, the speed along its normal."""
    return step.passed * step.through_m_s


@reward_term
def gate_speed(step: Transition, cfg: TaskConfig) -> Tensor:
    """At a gate, the square of the speed along its normal, in units of 5 m/s."""
    return step.passed * (step.through_m_s / GATE_SPEED_UNIT_M_S).square()


@reward_term
def axis(step: Transition, cfg: TaskConfig) -> Tensor:
    """At each step, a Gaussian of the distance from the gate's axis."""
    bonus = ((step.ahead_m.square() - step.range_m.square()) / (2 * cfg.axis_sigma_m**2)).exp()
    return bonus if cfg.axis_reach_m is None else bonus * (step.range_m <= cfg.axis_reach_m)


@reward_term
def view(step: Transition, cfg: TaskConfig) -> Tensor:
    """Seconds, weighted by how well the nose points at the gate: 0 straight at it, and −2 straight away."""
    towards = _unit(step.offset_m + step.normal)  # a metre beyond it, so as not to swing round inside it
    return ((step.nose_w * towards).sum(1) - 1) * step.dt_s


@reward_term
def tracking(step: Transition, cfg: TaskConfig) -> Tensor:
    """Metres at `cruise_m_s`, less the distance from where flying at that speed onto the gate's axis would lead."""
    ahead = step.ahead_m[:, None]
    wanted = _unit(step.offset_m + ((ahead * (1 - LEAD)).clamp(min=0.5) - ahead) * step.normal)
    return (cfg.cruise_m_s - _length(step.vel_w.sub(wanted, alpha=cfg.cruise_m_s))) * step.dt_s


@reward_term
def velocity_error(step: Transition, cfg: TaskConfig) -> Tensor:
    """Metres from where flying at `goal_velocity_m_s` would have led."""
    return _length(step.vel_w - step.vel_w.new_tensor(cfg.goal_velocity_m_s)) * step.dt_s


@reward_term
def spheres(step: Transition, cfg: TaskConfig) -> Tensor:
    """At each step, exp(−metres to the centre), summed over those of the ten nearest that are within `margin_m`."""
    offsets, radii = step.find_obstacles().split_with_sizes([3, 1], 2)
    range_m = _length(offsets).double()  # or exp's last bit would depend on a row's place in the batch
    return ((-range_m).exp() * (range_m <= radii[..., 0] + cfg.margin_m)).sum(1).float()


def _length(vectors: Tensor) -> Tensor:
    return vector_norm(vectors, dim=-1)


def _unit(vectors: Tensor) -> Tensor:
    return vectors / vector_norm(vectors, dim=-1, keepdim=True).clamp(min=1e-12)
