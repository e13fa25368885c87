"""SOAP (Vyas et al. 2024): Adam, in the eigenbasis of each matrix's gradients.

A memory's slow units get far smaller gradients than its fast ones, in directions that no single
weight lines up with. Plain Adam spends most of a short run before it finds them.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

BETAS = 0.9, 0.99
MAX_SIDE = 256  # a longer side of a matrix keeps its own basis, which costs nothing
STEPS_PER_BASIS = 20


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        for weights in group["params"]:
            if weights.grad is None:
                continue
            gradient = _as_matrix(weights.grad)
            if weights not in self.state:
                self.state[weights] = {"moments": _Moments(gradient, rotates=weights.ndim > 1)}
            if weights.ndim > 1:
                weights.mul_(1 - group["lr"] * group["weight_decay"])
            direction = self.state[weights]["moments"].direction(gradient)
            real = torch.view_as_real(weights) if weights.is_complex() else weights
            real.sub_(direction.reshape(real.shape), alpha=group["lr"])


class _Moments:
    """One matrix's running moments, and a basis for its columns (side 0) and its rows (side 1)."""

    def __init__(self, gradient: Tensor, rotates: bool) -> None:
        self.steps, self.mean, self.square = 0, *torch.zeros(2, *gradient.shape).to(gradient)
        sizes = {side: n for side, n in enumerate(gradient.shape) if rotates and 1 < n <= MAX_SIDE}
        self.bases = {side: torch.eye(n).to(gradient) for side, n in sizes.items()}
        self.covariances = {side: torch.zeros_like(basis) for side, basis in self.bases.items()}

    def direction(self, gradient: Tensor) -> Tensor:
        first, second = BETAS
        for side, covariance in self.covariances.items():
            vectors = gradient.T if side else gradient
            covariance.addmm_(vectors, vectors.T, beta=second)
            if self.steps % STEPS_PER_BASIS == 0:
                self._turn(side)
        self.steps += 1
        self.mean.lerp_(gradient, 1 - first)
        mean = self.mean
        for side, basis in self.bases.items():
            gradient, mean = (x @ basis if side else basis.T @ x for x in (gradient, mean))
        self.square.lerp_(gradient.square(), 1 - second)
        direction = mean / self.square.sqrt().add_(1e-9)
        for side, basis in self.bases.items():
            direction = direction @ basis.T if side else basis @ direction
        return direction.mul_((1 - second**self.steps) ** 0.5 / (1 - first**self.steps))

    def _turn(self, side: int) -> None:
        """One step of power iteration toward the eigenvectors, the largest first."""
        basis, covariance = self.bases[side], self.covariances[side]
        turned = covariance @ basis / (covariance.trace() + 1e-30) + 1e-8 * basis
        order = (basis * turned).sum(0).argsort(descending=True)
        self.square = self.square.index_select(side, order)
        self.bases[side] = torch.linalg.qr(turned[:, order]).Q


def _as_matrix(tensor: Tensor) -> Tensor:
    real = torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
    return real.reshape(len(real) if real.ndim else 1, -1)
