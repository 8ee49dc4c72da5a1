"""Simulated differences between X-ray machines, scanners and viewers."""

import torch
from torch import Tensor

from matching.lab.training.common.batch_rng import BatchRng, build_coordinates
from matching.lab.training.common.filters import apply_box_blur, compute_local_mean


def augment_exposure(grey: Tensor, is_visible: Tensor) -> Tensor:
    """Apply random shading, sharpness, tone and noise, with a plain border where `is_visible` is false."""
    rng = BatchRng.from_batch(grey)
    x, _ = build_coordinates(rng.size)
    spine = (-((x - rng.uniform(-0.15, 0.15)) / rng.uniform(0.08, 0.3)).square()).exp()
    image = grey * (1 + rng.sparse_uniform(0.6, 0, 0.16) * rng.smooth_noise(90))
    image = image + rng.sparse_uniform(0.25, -0.15, 0.3) * spine * (1 - image)
    image = image.lerp(apply_box_blur(image, 1), rng.sparse_uniform(0.4, 0, 1))
    image = image.lerp(apply_box_blur(image, 2), rng.sparse_uniform(0.2, 0, 1) * rng.smooth_noise(70).clamp(0, 1))
    image = image + rng.sparse_uniform(0.4, 0, 1.5) * (image - apply_box_blur(image, 2))

    # Local equalisation, as many viewers export.
    local_mean = compute_local_mean(image, 16)
    deviation = compute_local_mean((image - local_mean).abs(), 16) + 0.025
    image = image.lerp(
        0.3 + 0.4 * local_mean + 0.19 * (image - local_mean) / deviation, rng.sparse_uniform(0.3, 0.2, 1)
    )

    low, high = image.amin((2, 3), keepdim=True), image.amax((2, 3), keepdim=True)
    image = (image - low) / (high - low + 0.02)
    black, white = rng.sparse_uniform(0.4, 0, 0.15), 1 - rng.sparse_uniform(0.3, 0, 0.2)
    image = ((image - black) / (white - black)).clamp(0, 1) ** rng.log_uniform(0.55, 1.5)
    image = image + rng.sparse_uniform(0.6, -0.11, 0.08) * (2 * torch.pi * image).sin()
    noise = torch.where(rng.bernoulli(0.5), torch.randn_like(image), rng.smooth_noise(1.7))
    image = image + rng.sparse_uniform(0.7, 0, 0.2).square() * noise
    image = image * (1 - rng.sparse_uniform(0.25, 0, 0.6)) + rng.sparse_uniform(0.3, 0, 0.12)
    border = torch.where(rng.bernoulli(0.6), 0, rng.uniform(0, 1.5))
    return torch.where(is_visible, image, border).clamp(0, 1)


def add_labels(images: Tensor, probability: float) -> Tensor:
    """Add up to three blocks that imitate logos, side markers and captions, each with `probability`."""
    rng = BatchRng.from_batch(images)
    x, y = build_coordinates(rng.size)
    lettering = (rng.smooth_noise(2.5) > rng.uniform(-1.5, 1.5)).float()
    for _ in range(3):
        centre_x, centre_y = rng.uniform(-2.5, 2.5).clamp(-0.92, 0.92), rng.uniform(-9, 9).clamp(-0.88, 0.88)
        block = ((x - centre_x).abs() < rng.uniform(0.02, 0.14)) & ((y - centre_y).abs() < rng.uniform(0.02, 0.14))
        images = torch.where(block & rng.bernoulli(probability), lettering, images)
    return images
