"""The terms of the `state` observation, which is all that a policy knows besides its image."""

import torch
from torch import Tensor
from torch.linalg import vector_norm

from icarus_mj.errors import InputError
from icarus_mj.tasks.config import OBSERVATIONS, TaskConfig, observation_term
from icarus_mj.tasks.frames import heading, rotation, to_heading
from icarus_mj.vehicle.algebra import GRAVITY

# The columns of navigation's own terms.
VEL_H, UP_B, RATE_B, GOAL_H, GOAL_M, LAST_ACTION = (
    slice(0, 3),
    slice(3, 6),
    slice(6, 9),
    slice(9, 12),  # unit length
    slice(12, 14),  # the goal's range and height above the vehicle
    slice(14, 18),  # of an action mode with four commands
)
MAX_GOAL_RANGE_M, MAX_GOAL_HEIGHT_M = 8.0, 2.0  # so that a policy takes goals at any distance
MAX_GATE_RANGE_M, MAX_ASIDE_M = 15.0, 1.0


class Sensed:
    """What the vehicles know. Every tensor has a row for each.

    `estimate` (N, 13) holds position, attitude, world velocity and body rates, and `imu` (N, 6) the accelerometer and
    gyro. `goal` (N, 3) is a point in the world, and `gates` (N, 3, 6) the centres and normals of the next three.
    `obstacles` (N, 10, 4) is there only if the task names that term. `axes` (N, 3, 3) is the attitude as a matrix.
    """

    def __init__(
        self,
        estimate: Tensor,
        imu: Tensor,
        last_action: Tensor,
        goal: Tensor,
        gates: Tensor,
        obstacles: Tensor | None = None,
        axes: Tensor | None = None,
    ) -> None:
        self.pos, self.quat, self.vel_w, self.rate_b = estimate.split_with_sizes([3, 4, 3, 3], -1)
        self.imu, self.last_action, self.goal, self.gates = imu, last_action, goal, gates
        self.obstacles, self.axes = obstacles, rotation(self.quat) if axes is None else axes

    def to_body(self, vectors_w: Tensor) -> Tensor:
        """(N, K, 3) in the world frame to (N, 3 K) in the body's."""
        return vectors_w.bmm(self.axes).flatten(1)

    def to_heading(self, vector_w: Tensor) -> Tensor:
        return to_heading(vector_w[:, None], heading(self.axes))[:, 0]


def state(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    return torch.cat([OBSERVATIONS[name](sensed, cfg) for name in cfg.observations], 1)


@observation_term
def position(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """In the world frame."""
    return sensed.pos


@observation_term
def attitude(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """As a wxyz quaternion."""
    return sensed.quat


@observation_term
def attitude_matrix(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """Row by row. Its columns are the body's axes."""
    return sensed.axes.flatten(1)


@observation_term
def yaw(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """Radians from the world's x to the nose, within ±π."""
    return heading(sensed.axes)[:, None]


@observation_term
def velocity(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """In the heading frame."""
    return sensed.to_heading(sensed.vel_w)


@observation_term
def world_velocity(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    return sensed.vel_w


@observation_term
def body_velocity(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    return sensed.to_body(sensed.vel_w[:, None])


@observation_term
def up(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """The world's z in the body frame."""
    return sensed.axes[:, 2]


@observation_term
def rates(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    return sensed.rate_b


@observation_term
def accelerometer(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """In g. Its x and y are the drag, and so tell of the wind."""
    return sensed.imu[:, :3] / GRAVITY


@observation_term
def gyro(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    return sensed.imu[:, 3:]


@observation_term
def last_action(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    return sensed.last_action


@observation_term
def goal(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """Its direction in the heading frame, its range and its height."""
    offset_h = sensed.to_heading(sensed.goal - sensed.pos)
    distance = vector_norm(offset_h, dim=-1, keepdim=True).clamp(min=1e-6)
    height = offset_h[:, 2:].clamp(-MAX_GOAL_HEIGHT_M, MAX_GOAL_HEIGHT_M)
    return torch.cat([offset_h / distance, distance.clamp(max=MAX_GOAL_RANGE_M), height], 1)


@observation_term
def gates(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """In the body frame: the way onto the next gate's axis, each gate's offset from the one before, and its normal."""
    return gates_seen(sensed.pos, sensed.axes, sensed.gates, cfg)


@observation_term
def goal_velocity(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """The constant `goal_velocity_m_s`."""
    return sensed.pos.new_tensor(cfg.goal_velocity_m_s).expand(len(sensed.pos), 3)


@observation_term
def obstacles(sensed: Sensed, cfg: TaskConfig) -> Tensor:
    """The true offset, in the world frame, and the radius of each of the ten nearest spheres."""
    if sensed.obstacles is None:
        raise InputError("the policy is told of obstacles, which only the simulator knows")
    return sensed.obstacles.flatten(1)


def gates_seen(pos: Tensor, axes: Tensor, gates: Tensor, cfg: TaskConfig) -> Tensor:
    """The term `gates` from any pose."""
    centres, normals = gates[:, : cfg.look_ahead].split_with_sizes([3, 3], 2)
    legs = centres - torch.cat([pos[:, None], centres[:, :-1]], 1)
    return gate_vectors(legs, normals).bmm(axes).flatten(1)


def gate_vectors(legs: Tensor, normals: Tensor) -> Tensor:
    """`gates` as vectors (N, 1 + 2 K, 3), in the frame of the legs and normals (N, K, 3)."""
    leg, normal = legs[:, :1], normals[:, :1]
    aside = leg - (leg * normal).sum(2, keepdim=True) * normal
    return torch.cat([_within(aside, MAX_ASIDE_M), _within(legs, MAX_GATE_RANGE_M), normals], 1)


def _within(vectors: Tensor, length: float) -> Tensor:
    return vectors / (vector_norm(vectors, dim=-1, keepdim=True) / length).clamp(min=1)
