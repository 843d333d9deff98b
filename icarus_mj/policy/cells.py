"""The network that looks at an image cell by cell.

Convolutions describe each 8×8 cell of the image. One small network then judges every cell, from that
description, a summary of the whole view and the vehicle's state, and the cell's direction. What is learned
about an obstacle in one place thus holds in every other, which is why minutes of training are enough.
"""

import torch
from torch import Tensor, nn

from icarus_mj.env_config import EnvConfig
from icarus_mj.policy import edges, parallax
from icarus_mj.policy.actor import Actor, Output
from icarus_mj.policy.config import CELL, ODOMETRY, PolicyConfig
from icarus_mj.policy.heads import Head, Mixture, Steering, cell_rays, to_body
from icarus_mj.policy.mirror import mirror_cells, mirror_state, mirror_values
from icarus_mj.rendering import nearness
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.tasks.config import DEFAULT_OBSERVATIONS
from icarus_mj.tasks.frames import body_axes_h
from icarus_mj.tasks.observations import GOAL_H, UP_B, VEL_H

PARTS = CELL // nearness.CELL  # a cell's side, in the cells of the nearness grid
NARROW = 8  # channels that each cell sends to the summary, and gets back
GEOMETRY = 8  # a cell's direction; how well that agrees with the velocity and the goal; and how far it is aside of each


def split_cells(grid: Tensor) -> Tensor:
    """A grid (N, H, W) at the nearness grid's resolution as (N, cells, PARTS²)."""
    return grid.unflatten(2, (-1, PARTS)).unflatten(1, (-1, PARTS)).transpose(2, 3).flatten(3).flatten(1, 2)


def rounded(features: Tensor) -> Tensor:
    """For storing. In flight they are not, or the last bit, in which runtimes differ, could become a whole level."""
    return features.round().to(torch.int8)


class CellNetwork(Actor):
    """Gives `answers` numbers for each cell. `known` numbers of the state go into the summary."""

    directions_b: Tensor

    def __init__(
        self, cfg: PolicyConfig, camera: CameraConfig, states: int, known: int, answers: int, cues: int = 0
    ) -> None:
        """It sees so many `cues` for each place besides edges."""
        super().__init__(cfg, states)
        rays = cell_rays(camera)
        cells = rays.shape[0] * rays.shape[1]
        self.register_buffer("directions_b", to_body(rays.flatten(0, 1), camera), persistent=False)
        self.edges = edges.Edges()
        self.stem = nn.Conv2d(edges.CHANNELS + cues, cfg.channels, 4, stride=2, padding=1, bias=False)
        self.place = nn.Parameter(torch.zeros(*rays.shape[:2], cfg.channels))
        self.orient = nn.Linear(GEOMETRY, cfg.channels, bias=False)
        self.blocks = nn.ModuleList(nn.Conv2d(cfg.channels, cfg.channels, 3, padding=1) for _ in range(cfg.blocks))
        self.narrow = nn.Linear(cfg.channels, NARROW, bias=False)
        self.gather = nn.Linear(cells * NARROW + known, cfg.summary)
        self.think = nn.Linear(cfg.summary, cfg.summary)
        self.scatter = nn.Linear(cfg.summary, cells * NARROW)
        self.broadcast = nn.Linear(cfg.summary, cfg.hidden)
        self.judge = nn.Linear(cfg.channels + NARROW + GEOMETRY, cfg.hidden, bias=False)
        self.refine = nn.Linear(cfg.hidden, cfg.hidden)
        self.output = nn.Linear(cfg.hidden, answers)
        self.output.weight.data *= 0.1
        self.output.bias.data.zero_()
        for layer in (self.orient, self.judge):  # stored by columns, their gradients take a faster product
            layer.weight.data = layer.weight.data.T.contiguous().T
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def perceive(self, image: Tensor, state: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        return rounded(self.edges(image)), past

    def _judged(self, seen: Tensor, known: Tensor, geometry: Tensor) -> Tensor:
        """(N, cells, answers), where `geometry` (N, cells, GEOMETRY) says how each cell lies."""
        where = self.orient(geometry).unflatten(1, self.place.shape[:2]) + self.place
        x = self.stem(seen.permute(0, 3, 1, 2) / edges.UNIT).add_(where.permute(0, 3, 1, 2)).relu_()
        for block in self.blocks:
            x = x + block(x).relu_()
        cells = x.permute(0, 2, 3, 1).flatten(1, 2)

        summary = self.gather(torch.cat([self.narrow(cells).flatten(1), known], 1)).relu()
        summary = summary + self.think(summary).relu()
        context = self.scatter(summary).unflatten(1, (-1, NARROW))
        hidden = self.judge(torch.cat([cells, context, geometry], 2)).add_(self.broadcast(summary)[:, None]).relu_()
        return self.output(hidden + self.refine(hidden).relu())


class CellActor(CellNetwork):
    """Steers through clutter. `limits` (3, A) are the lowest action, the highest, and the one that hovers."""

    def __init__(self, cfg: PolicyConfig, env: EnvConfig, limits: Tensor, states: int) -> None:
        camera = env.camera
        known = states + parallax.POSITION.start * cfg.parallax  # where it is, and which way is north, tell nothing
        super().__init__(cfg, camera, states, known, 1 + limits.shape[1] + PARTS**2, parallax.CHANNELS * cfg.parallax)
        self._known, self.parallax = known, parallax.Parallax(camera) if cfg.parallax else None
        self.past = self.parallax.past if self.parallax else 0
        steers = env.action.startswith("velocity")
        usual = DEFAULT_OBSERVATIONS["navigate"] + ODOMETRY * cfg.parallax  # others have no known mirror image
        self.mirrors = steers and camera.symmetric and env.task.observations == usual
        self.head = Steering(limits, cfg, camera, env.control_hz) if steers else Head(limits, cfg)

    def perceive(self, image: Tensor, state: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        shifts, past = self._shifts(image, state, past)
        return rounded(self.beside_edges(image, shifts)), past

    def beside_edges(self, image: Tensor, shifts: Tensor | None, mirrored: bool = False) -> Tensor:
        """What it sees of an image, or of its mirror image, given that image's parallax."""
        parts = [self.edges(image.flip(2) if mirrored else image)]
        return torch.cat(parts if shifts is None else [*parts, shifts.flip(2) if mirrored else shifts], 3)

    def forward(self, seen: Tensor, state: Tensor, memory: Tensor | None = None, first: Tensor | None = None) -> Output:
        """It guesses at "nearness" (N, cells, PARTS²)."""
        answers = self._judged(seen, self.normalizer(state)[:, : self._known], self._geometry(state))
        outputs, near = answers.split([self.output.out_features - PARTS**2, PARTS**2], 2)
        return Output(self.head.mixture(outputs), {"nearness": 0.3 + 0.1 * near}, state[:, :0])

    def decide(self, image: Tensor, state: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        shifts, memory = self._shifts(image, state, memory)
        return self.head.likeliest_action(self._considered(image, shifts, state), state), memory

    def _shifts(self, image: Tensor, state: Tensor, past: Tensor) -> tuple[Tensor | None, Tensor]:
        return self.parallax(image, state, past) if self.parallax else (None, past)

    def _considered(self, image: Tensor, shifts: Tensor | None, state: Tensor) -> Mixture:
        """A steering policy also looks at the mirror image, since what it misses there is partly different."""
        policy, columns = self(self.beside_edges(image, shifts), state)[0], self.place.shape[1]
        if not self.mirrors:
            return policy
        other = self(self.beside_edges(image, shifts, mirrored=True), mirror_state(state))[0]
        log_weights = (policy.log_weights + mirror_cells(other.log_weights, columns)) / 2
        return Mixture(
            log_weights.log_softmax(1), (policy.means + mirror_values(other.means, columns)) / 2, policy.log_std
        )

    def _geometry(self, state: Tensor) -> Tensor:
        axes = body_axes_h(state[:, UP_B])
        vel, goal = state[:, VEL_H] / Steering.SPEED_M_S, state[:, GOAL_H]
        up = vel.new_tensor([0.0, 0.0, 1.0]).expand_as(vel)
        left = torch.linalg.cross(up, vel)
        wishes_h = torch.stack([vel, goal, left, torch.linalg.cross(vel, left), torch.linalg.cross(up, goal)], 2)
        geometry = self.directions_b @ (3.0 * torch.cat([axes, axes @ wishes_h], 2))
        return geometry.sub_(geometry.new_tensor([2.4, 0, 0, 2.4, 2.4, 0, 0, 0]))  # about zero mean and unit size
