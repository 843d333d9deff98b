"""Muon for the networks' hidden weights, and Adam for everything else."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from icarus_mj import ranks

MOMENTUM, WEIGHT_DECAY = 0.9, 0.05
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the coefficients that torch.optim.Muon uses
SMALL = 64  # matrices up to this size cost more in calls than in arithmetic, and are padded to share a batch


class _Weight:
    """A parameter, and what its optimiser keeps: Muon's momentum, or Adam's two moments and count."""

    def __init__(self, name: str, value: nn.Parameter, muon: bool) -> None:
        self.value = value
        self.muon = muon and value.dim() > 1 and name.endswith("weight") and not name.endswith("output.weight")
        self.state = [torch.zeros_like(value)]
        if not self.muon:
            self.state += [torch.zeros_like(value), value.new_zeros(())]


class Optimizer:
    """Muon steps along the nearest orthogonal matrix to the momentum, and needs fewer samples than Adam.

    torch's own takes no convolutions, and works in bfloat16, which many processors only emulate. With small networks
    the time goes on calls to torch, so each call here serves all the weights that it can.
    """

    def __init__(self, networks: Sequence[nn.Module], kind: str, betas: Sequence[float], epsilon: float) -> None:
        self._networks = [
            [_Weight(name, value, kind == "muon") for name, value in network.named_parameters() if value.requires_grad]
            for network in networks
        ]
        self._adam: dict[str, Any] = {"beta1": betas[0], "beta2": betas[1], "eps": epsilon, "weight_decay": 0.0}
        self._adam |= {"amsgrad": False, "maximize": False}

    def step(self, loss: Tensor, rates: Sequence[float], max_norm: float | None, together: bool = False) -> Tensor:
        """Each network has its rate, and unless `together`, is clipped alone. Returns the whole gradient's norm."""
        loss.backward()
        with torch.no_grad():
            reached = [[weight for weight in network if weight.value.grad is not None] for network in self._networks]
            grads = [_grads(network) for network in reached if network]
            ranks.average(every := [grad for network in grads for grad in network])
            norms = [_clip(group, max_norm) for group in ([every] if together else grads)]
            pairs = list(zip(reached, rates, strict=True))
            for network, rate in pairs:
                _adam([weight for weight in network if not weight.muon], rate, self._adam)
            _muon([(weight, rate) for network, rate in pairs for weight in network if weight.muon])
        for network in reached:
            for weight in network:
                weight.value.grad = None
        return torch.stack(norms).norm()

    def state_dict(self) -> dict[str, Any]:
        return {"tensors": [each for network in self._networks for weight in network for each in weight.state]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for own, saved in zip(self.state_dict()["tensors"], state["tensors"], strict=True):
            own.copy_(saved)


def orthogonalized(matrices: Tensor) -> Tensor:
    """Matrices (B, m, n) with m ≤ n, with their singular values brought near 1. Rows of zeros change nothing."""
    x, (a, b, c) = matrices / (torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True) + 1e-7), NEWTON_SCHULZ
    for _ in range(5):
        gram = x.bmm(x.mT)
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _grads(weights: list[_Weight]) -> list[Any]:
    return [weight.value.grad for weight in weights]


def _clip(grads: list[Tensor], max_norm: float | None) -> Tensor:
    norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(grads)))
    if max_norm:
        torch._foreach_div_(grads, (norm / max_norm).clamp_(min=1.0))
    return norm


def _adam(weights: list[_Weight], rate: float, settings: dict[str, Any]) -> None:
    """The kernel of `torch.optim.Adam(fused=True)`, whose checks around it take longer than it does."""
    if weights:
        means, squares, counts = zip(*(weight.state for weight in weights), strict=True)
        torch._foreach_add_(counts, [counts[0].new_ones(())] * len(counts))
        values: list[Tensor] = [weight.value for weight in weights]
        torch._fused_adam_(values, _grads(weights), means, squares, [], counts, lr=rate, **settings)


def _muon(weights: list[tuple[_Weight, float]]) -> None:
    if not weights:
        return
    grads, momenta = _grads([weight for weight, _ in weights]), [weight.state[0] for weight, _ in weights]
    torch._foreach_lerp_(momenta, grads, 1 - MOMENTUM)
    torch._foreach_lerp_(grads, momenta, MOMENTUM)
    batches = defaultdict(list)
    for (weight, rate), grad in zip(weights, grads, strict=True):
        matrix = grad.flatten(1)
        short, long = sorted(matrix.shape)
        batches[long, short * (long > SMALL)].append((weight.value, rate, matrix if short == len(matrix) else matrix.T))
    for (long, _), batch in batches.items():
        updates = orthogonalized(pad_sequence([wide for *_, wide in batch], batch_first=True))
        for (value, rate, wide), padded in zip(batch, updates.unbind(), strict=True):
            update = padded[: len(wide)] if len(wide) == len(value) else padded[: len(wide)].T
            size = 0.2 * long**0.5  # of an Adam step, so that the two share a rate
            value.sub_(value, alpha=rate * WEIGHT_DECAY).sub_(update.reshape(value.shape), alpha=rate * size)
