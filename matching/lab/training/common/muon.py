"""Muon (Jordan et al. 2024): orthogonalised momentum, which trains convolutions in far fewer steps than Adam."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


class Muon:
    def __init__(self, rate_multipliers: Mapping[nn.Module, float]) -> None:
        """A step moves a module's 3 x 3 kernels by its multiplier times the learning rate, relative to their norm."""
        self.rate_multipliers = {
            kernel: multiplier
            for module, multiplier in rate_multipliers.items()
            for kernel in module.parameters()
            if kernel.shape[2:] == (3, 3) and kernel.requires_grad
        }
        self.momenta = {kernel: torch.zeros_like(kernel) for kernel in self.rate_multipliers}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for kernel, multiplier in self.rate_multipliers.items():
            nesterov_gradient = kernel.grad.lerp(self.momenta[kernel].lerp_(kernel.grad, 0.1), 0.9)
            update = _orthogonalize(nesterov_gradient.flatten(1)).view(kernel.shape)
            norm = kernel.norm()
            kernel.sub_(update * (rate * multiplier * norm / len(kernel) ** 0.5))
            kernel.mul_(norm / kernel.norm())  # batch normalisation follows, so only the direction matters


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Bring every singular value of a wide matrix near 1, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-12)
    if matrix.is_cuda:  # many CPUs only emulate bfloat16, which is far slower than float32
        matrix = matrix.bfloat16()
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix.float()
