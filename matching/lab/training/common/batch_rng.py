"""Random draws on the training device, shaped to broadcast over a batch of (count, 1, height, width) images."""

import math
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from matching.engine.types.geometry import Size
from matching.lab.training.common.loop import DEVICE


@dataclass(frozen=True)
class BatchRng:
    """Random values of shape (count, 1, 1, 1): one for each image of a batch whose images have `size`."""

    count: int
    size: Size = (1, 1)

    @classmethod
    def from_batch(cls, images: Tensor) -> "BatchRng":
        return cls(len(images), (images.shape[-1], images.shape[-2]))

    def uniform(self, low: float, high: float) -> Tensor:
        return torch.empty(self.count, 1, 1, 1, device=DEVICE).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, std: float) -> Tensor:
        """Return normal values, clipped at 2.2 standard deviations."""
        return std * torch.randn(self.count, 1, 1, 1, device=DEVICE).clamp(-2.2, 2.2)

    def bernoulli(self, probability: float) -> Tensor:
        """Return booleans that are true with `probability`."""
        return self.uniform(0, 1) < probability

    def sparse_uniform(self, probability: float, low: float, high: float) -> Tensor:
        """Return a uniform value with `probability`, and otherwise zero."""
        return self.uniform(low, high) * self.bernoulli(probability)

    def random_sign(self) -> Tensor:
        return torch.where(self.bernoulli(0.5), -1.0, 1.0)

    def shift(self, std: float) -> Tensor:
        """Return normal (x, y) offsets, shape (count, 2, 1, 1)."""
        return torch.cat([self.normal(std), self.normal(std)], 1)

    def smooth_noise(self, feature_size_px: float, channels: int = 1) -> Tensor:
        """Return smooth noise of about unit variance, shape (count, channels, height, width)."""
        x_matrix, y_matrix = (_build_upsampling_matrix(side, feature_size_px) for side in self.size)
        return y_matrix.T @ torch.randn(self.count, channels, len(y_matrix), len(x_matrix), device=DEVICE) @ x_matrix


@cache
def _build_upsampling_matrix(length: int, feature_size_px: float) -> Tensor:
    """Return cubic interpolation along one axis as a matrix, which is much faster on a CPU."""
    knot_count = int(length / feature_size_px) + 2
    return functional.interpolate(
        torch.eye(knot_count, device=DEVICE)[None, None], (knot_count, length), mode="bicubic"
    )[0, 0]


def build_coordinates(size: Size) -> tuple[Tensor, Tensor]:
    """Return a row of x and a column of y, each from -1 to 1."""
    return torch.linspace(-1, 1, size[0], device=DEVICE), torch.linspace(-1, 1, size[1], device=DEVICE)[:, None]
