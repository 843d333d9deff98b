"""Racing from pixels: one network finds the next gate in the image, and another flies to it.

The second is a dense policy that is told of one gate. It can thus be learned beforehand from state, which is quick,
and images need only teach where a gate is, for which every view has an exact label.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from icarus_mj.policy.actor import Output
from icarus_mj.policy.cells import GEOMETRY, CellNetwork
from icarus_mj.policy.config import PolicyConfig
from icarus_mj.policy.dense import DenseActor
from icarus_mj.policy.edges import LATENCY_S
from icarus_mj.rendering.config import CameraConfig
from icarus_mj.tasks.observations import RATE_B, UP_B, gate_vectors

VEL_B = slice(0, 3)
GATE_STATES = 9
# A cell's answers: how likely the gate's centre is in it, and if it is, three things about the gate.
LOGIT, AIM, RANGE, SKEW, ANSWERS = 0, slice(1, 4), slice(4, 5), slice(5, 8), 8
AIM_UNIT, RANGE_UNIT_M, SKEW_UNIT = 0.15, 3.0, 0.5
NEIGHBOUR_COS = 0.92  # cells within 23° of the likeliest have a say
# Between these odds that the gate is among them, the guess gives way to one level ahead. Else a gate that is lost
# would stay put in the image as the vehicle banked towards it.
DOUBTFUL, SURE, AHEAD_M = 0.55, 0.85, 6.0


class FinderActor(CellNetwork):
    def __init__(self, cfg: PolicyConfig, camera: CameraConfig, limits: Tensor, states: int) -> None:
        super().__init__(cfg, camera, states, known=3, answers=ANSWERS)
        self.pilot = DenseActor(cfg, None, limits, states + GATE_STATES)
        self.head, self.mirrors = self.pilot.head, camera.symmetric

    def forward(self, seen: Tensor, state: Tensor, memory: Tensor | None = None, first: Tensor | None = None) -> Output:
        """It guesses at the "answers" of each cell, and at the "gate": its offset and normal (N, 2, 3) just now."""
        # It is not told its velocity, or it would learn that the gate is wherever it is heading.
        up = state[:, UP_B]
        answers = self._judged(seen, up, self._geometry(up))
        gate, odds = self._gate(answers)
        ahead = normalize(up.new_tensor([1.0, 0, 0]) - up[:, :1] * up, dim=1)
        trust = ((odds - DOUBTFUL) / (SURE - DOUBTFUL)).clamp(0, 1)[:, None, None]
        gate = trust * gate + (1 - trust) * torch.stack([AHEAD_M * ahead, ahead], 1)
        gate = gate - LATENCY_S * torch.linalg.cross(state[:, None, RATE_B].expand_as(gate), gate)
        offset, normal = gate[:, :1] - LATENCY_S * state[:, None, VEL_B], gate[:, 1:]
        output = self.pilot(seen, torch.cat([state, gate_vectors(offset, normal).flatten(1)], 1))
        return output._replace(guesses={"answers": answers, "gate": torch.cat([offset, normal], 1)})

    def decide(self, image: Tensor, state: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return self.head.likeliest_action(self(self.edges(image), state).policy, state), memory

    def answers_for(self, gate: Tensor) -> Tensor:
        """The right answers (N, cells, ANSWERS) for gates (N, 2, 3), with a cosine in place of the logit."""
        distance = gate[:, :1].norm(dim=2, keepdim=True).clamp(min=0.1)
        direction, cells = gate[:, :1] / distance, len(self.directions_b)
        shared = torch.cat([(distance / RANGE_UNIT_M).log(), (gate[:, 1:] - direction) / SKEW_UNIT], 2)
        cosine = self.directions_b @ direction.mT
        return torch.cat([cosine, (direction - self.directions_b) / AIM_UNIT, shared.expand(-1, cells, -1)], 2)

    def _gate(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        """The gate (N, 2, 3) by the cells around the likeliest, and the odds (N,) that it is there."""
        logits = answers[..., LOGIT]
        near = self.directions_b[logits.argmax(1)] @ self.directions_b.T > NEIGHBOUR_COS
        weights = logits.masked_fill(~near, -torch.inf).softmax(1)
        mean = (weights[..., None] * answers).sum(1)
        direction = normalize(weights @ self.directions_b + AIM_UNIT * mean[:, AIM], dim=1)
        offset = RANGE_UNIT_M * mean[:, RANGE].clamp(max=3).exp() * direction
        normal = normalize(direction + SKEW_UNIT * mean[:, SKEW], dim=1)
        return torch.stack([offset, normal], 1), (logits.softmax(1) * near).sum(1)

    def _geometry(self, up: Tensor) -> Tensor:
        """Each cell's direction, its elevation, and the world's z."""
        directions = self.directions_b.expand(up.shape[0], -1, -1)
        parts = [directions, directions @ up[:, :, None], up[:, None].expand_as(directions)]
        geometry = 2.0 * torch.cat([*parts, torch.zeros_like(parts[1])], 2)
        assert geometry.shape[2] == GEOMETRY
        return geometry - geometry.new_tensor([1.5, 0, 0, 0, 0, 0, 1.8, 0])
