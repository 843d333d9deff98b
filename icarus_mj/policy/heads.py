"""How a network's outputs become actions.

Both heads choose one of K components and add Gaussian noise to its mean, under one log-probability.
`Steering` has a component for each cell of the image, so that "left" and "right" stay separate choices
and are never averaged into the obstacle between them.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from icarus_mj.policy.config import CELL, PolicyConfig
from icarus_mj.rendering.camera import rays_of
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.tasks.frames import body_axes_h
from icarus_mj.tasks.observations import LAST_ACTION, UP_B


class Choice(NamedTuple):
    component: Tensor  # (N,)
    values: Tensor  # (N, D) of about unit size


class Mixture(NamedTuple):
    log_weights: Tensor  # (N, K)
    means: Tensor  # (N, K, D)
    log_std: Tensor  # (D,)

    def mode(self) -> Choice:
        component = self.log_weights.argmax(1)
        return Choice(component, self._mean(component))

    def sample(self, generator: torch.Generator) -> Choice:
        component = torch.multinomial(self.log_weights.exp(), 1, generator=generator)[:, 0]
        mean = self._mean(component)
        return Choice(component, mean + self.log_std.exp() * torch.empty_like(mean).normal_(generator=generator))

    def log_prob(self, choice: Choice) -> Tensor:
        deviation = (choice.values - self._mean(choice.component)) / self.log_std.exp()
        gaussian = -0.5 * deviation.square() - self.log_std - 0.5 * math.log(2 * math.pi)
        return self.log_weights.gather(1, choice.component[:, None])[:, 0] + gaussian.sum(1)

    def entropy(self) -> Tensor:
        gaussian = (self.log_std + 0.5 * math.log(2 * math.pi * math.e)).sum()
        return gaussian - (self.log_weights.exp() * self.log_weights).sum(1)

    def divergence(self, log_weights: Tensor, means: Tensor) -> Tensor:
        """KL (N,) from a mixture of these weights and means, with the same noise, to this one."""
        apart = 0.5 * (self.means - means).square() @ (-2 * self.log_std.detach()).exp()
        return (log_weights.exp() * (log_weights - self.log_weights + apart)).sum(1)

    def _mean(self, component: Tensor) -> Tensor:
        return self.means.gather(1, component[:, None, None].expand(-1, 1, self.means.shape[2]))[:, 0]


def cell_rays(camera: CameraConfig, cell: int = CELL) -> Tensor:
    """(rows, columns, 3): the ray (1, left, up) in the camera's frame through the middle of each cell."""
    return torch.from_numpy(rays_of(camera, cell))


def cell_sizes(camera: CameraConfig) -> Tensor:
    """(cells, 1): how far apart rays are, a cell apart. A wide lens spreads its outer ones."""
    quarters = cell_rays(camera, CELL // 2)
    falling, rising = quarters[::2, ::2] - quarters[1::2, 1::2], quarters[::2, 1::2] - quarters[1::2, ::2]
    return (falling.norm(dim=2) + rising.norm(dim=2)).view(-1, 1) / math.sqrt(2)


def tilt(camera: CameraConfig) -> Tensor:
    """Its rows are the camera's axes in the body frame."""
    cos, sin = math.cos(math.radians(camera.tilt_deg)), math.sin(math.radians(camera.tilt_deg))
    return torch.tensor([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


def to_body(rays: Tensor, camera: CameraConfig) -> Tensor:
    """Unit vectors (..., 3) in the body frame, along rays in the camera's."""
    return nn.functional.normalize(rays, dim=-1) @ tilt(camera).to(rays)


class Head(nn.Module):
    """Values are offsets from a centre, for any action mode. `limits` (3, A): lowest, highest, hover."""

    limits: Tensor

    def __init__(self, limits: Tensor, cfg: PolicyConfig) -> None:
        super().__init__()
        self._cfg = cfg
        self.register_buffer("limits", limits.float().clone())
        self.log_std = nn.Parameter(torch.full((limits.shape[1],), cfg.log_std))

    def mixture(self, cells: Tensor) -> Mixture:
        """From each cell's logit and values (N, K, 1 + D). Here the logits only weigh the cells' votes."""
        means = (cells[..., :1].softmax(1) * cells[..., 1:]).sum(1, keepdim=True)
        return Mixture(means.new_zeros(means.shape[0], 1), means, self.log_std)

    def action(self, choice: Choice, state: Tensor, held: float = 1.0) -> Tensor:
        """It will be `held` for so many control steps."""
        return self._unclipped(choice, state, held).clamp(self.limits[0], self.limits[1])

    def likeliest_action(self, policy: Mixture, state: Tensor, held: float = 1.0) -> Tensor:
        return self.action(policy.mode(), state, held)

    def _unclipped(self, choice: Choice, state: Tensor, held: float) -> Tensor:
        cfg, (low, high, hover) = self._cfg, self.limits.unbind()
        centre = hover if cfg.action_centre == "hover" else (low + high) / 2
        return centre + (cfg.action_unit or cfg.action_span * (high - low)) * choice.values


class Steering(Head):
    """Velocity commands: fly through a cell. Values are its offset left and up, the speed and the yaw rate."""

    rays: Tensor
    directions_b: Tensor
    noise: Tensor
    offset_units: Tensor
    SPEED_M_S, SPEED_UNIT, YAW_UNIT, OFFSET_UNIT = 2.5, 0.6, 0.6, 0.4  # the offset's unit is in cells
    SPEED_NOISE = 0.7  # more log std than the other values': under less, PPO cannot tell what speed does
    SMOOTHING_S = 0.07  # of the commands. Without it, doubts between two ways shake the vehicle and its camera.
    RESOLVE = 5.0  # without exploration, cells gain so much log weight times their cosine to the last command

    def __init__(self, limits: Tensor, cfg: PolicyConfig, camera: CameraConfig, control_hz: int) -> None:
        super().__init__(limits, cfg)
        self.register_buffer("noise", self.SPEED_NOISE * (torch.arange(limits.shape[1]) == 2), persistent=False)
        self._kept = math.exp(-1 / (control_hz * self.SMOOTHING_S))
        self.register_buffer("rays", cell_rays(camera).flatten(0, 1), persistent=False)
        self.register_buffer("directions_b", to_body(self.rays, camera), persistent=False)
        self.register_buffer("offset_units", self.OFFSET_UNIT * cell_sizes(camera), persistent=False)
        self._camera = camera

    def mixture(self, cells: Tensor) -> Mixture:
        return Mixture(cells[..., 0].log_softmax(1), cells[..., 1:], self.log_std + self.noise)

    def likeliest_action(self, policy: Mixture, state: Tensor, held: float = 1.0) -> Tensor:
        """The mean over the likeliest cell and its eight neighbours, which flies more smoothly than it alone."""
        last_b = body_axes_h(state[:, UP_B]) @ nn.functional.normalize(self._last(state)[:, :3], dim=1)[..., None]
        logits = policy.log_weights + self.RESOLVE * last_b[..., 0] @ self.directions_b.T
        best = logits.argmax(1)
        offsets = self.rays[:, 1:] + self.offset_units * policy.means[..., :2] - self.rays[best, None, 1:]
        cells, columns = torch.arange(len(self.rays), device=best.device), self._camera.width // CELL
        places = torch.stack([cells // columns, cells % columns], 1)
        near = (places - places[best, None]).abs().amax(2) <= 1
        values = torch.cat([offsets / self.offset_units[best, None], policy.means[..., 2:]], 2)
        weights = logits.masked_fill(~near, -torch.inf).softmax(1)
        return self.action(Choice(best, (weights[..., None] * values).sum(1)), state, held)

    def values_for(self, offset: Tensor, speed: Tensor, yaw_rate: Tensor) -> Tensor:
        """The values (N, K, D) that give an offset (N, K, 2) from each cell's ray, a speed and a yaw rate."""
        rest = torch.stack([(speed - self.SPEED_M_S) / self.SPEED_UNIT, yaw_rate / self.YAW_UNIT], -1)
        return torch.cat([offset / self.offset_units, rest], -1)[..., : len(self.log_std)]

    def _unclipped(self, choice: Choice, state: Tensor, held: float) -> Tensor:
        values = choice.values
        offset = self.offset_units[choice.component] * values[:, :2]
        ray = self.rays[choice.component] + nn.functional.pad(offset, (1, 0))
        ray_h = (to_body(ray, self._camera)[:, :, None] * body_axes_h(state[:, UP_B])).sum(1)
        speed = (self.SPEED_M_S + self.SPEED_UNIT * values[:, 2:3]).clamp(min=0)
        return torch.cat([speed * ray_h, self.YAW_UNIT * values[:, 3:]], 1).lerp(self._last(state), self._kept**held)

    def _last(self, state: Tensor) -> Tensor:
        return state[:, LAST_ACTION][:, : len(self.log_std)]
