"""Muon for a network's hidden weights, and Adam for everything else."""

from typing import Any

import torch
from torch import Tensor, nn

from icarus_mj import ranks

OPTIMIZERS = ("muon", "adam")
MOMENTUM, WEIGHT_DECAY, MAX_GRAD_NORM = 0.9, 0.05, 1.0
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the coefficients that torch.optim.Muon uses


class Optimizer:
    """Muon steps along the nearest orthogonal matrix to the momentum, and needs fewer samples than Adam.

    torch's own takes no convolutions, and works in bfloat16, which many processors only emulate.
    """

    def __init__(self, network: nn.Module, kind: str) -> None:
        self._parameters, named = list(network.parameters()), dict(network.named_parameters())
        hidden = [name for name in named if name.endswith("weight") and not name.endswith("output.weight")]
        self._matrices = [named.pop(name) for name in hidden if kind == "muon"]
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._adam = torch.optim.Adam(named.values(), betas=(0.9, 0.99), fused=True)

    def step(self, loss: Tensor, rate: float) -> None:
        loss.backward()
        ranks.average([parameter.grad for parameter in self._parameters if parameter.grad is not None])
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRAD_NORM, error_if_nonfinite=True, foreach=True)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
                if matrix.grad is None:
                    continue
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                update = orthogonalized(matrix.grad.lerp(momentum, MOMENTUM).flatten(1))
                size = 0.2 * max(update.shape) ** 0.5  # of an Adam step, so that the two share a rate
                matrix.mul_(1 - rate * WEIGHT_DECAY).sub_(update.reshape(matrix.shape), alpha=rate * size)
        for parameter in self._parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self._momenta, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for momentum, saved in zip(self._momenta, state["momenta"], strict=True):
            momentum.copy_(saved)
        self._adam.load_state_dict(state["adam"])


def orthogonalized(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalized(matrix.T).T
    x, (a, b, c) = matrix / (matrix.norm() + 1e-7), NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
