"""Conversion of contrast depths to frames as different machines would record them, on any torch device."""

import torch
from torch import Tensor
from torch.nn import functional

from matching.lab.training.augmentation.repeat_exposure import build_pixel_grid
from matching.lab.training.common.batch_rng import BatchRng
from matching.lab.training.common.filters import compute_local_mean


def _average_neighbours(images: Tensor, size: tuple[int, int] = (3, 3)) -> Tensor:
    return functional.avg_pool2d(images, size, 1, (size[0] // 2, size[1] // 2), count_include_pad=False)


def simulate_exposure(arteries: Tensor, catheter: Tensor, chests: Tensor, devices: Tensor) -> tuple[Tensor, Tensor]:
    """Return frames and their target vessel maps. All tensors have shape (count, 1, side, side)."""
    rng = BatchRng.from_batch(arteries)
    contrast = arteries * (1 + 0.2 * rng.smooth_noise(24)).clamp(min=0.3) + catheter
    contrast = contrast * (1 + rng.sparse_uniform(0.1, 0, 2.5))  # undiluted contrast can be as dense as metal
    contrast = torch.lerp(contrast, _average_neighbours(contrast), rng.uniform(0, 0.8))
    contrast = torch.lerp(contrast, _average_neighbours(contrast, (5, 1)), rng.sparse_uniform(0.2, 0, 1))  # motion
    contrast = contrast + compute_local_mean(arteries, 8) * rng.sparse_uniform(0.4, 0, 0.8)  # myocardial blush
    # Scatter and the machine's own processing flatten thick vessels far more than thin ones.
    knee, density = rng.uniform(0.7, 4.5), 0.21 * rng.normal(0.45).exp()
    other_chests = chests.roll(1, 0).flip(-1)
    background = chests * rng.uniform(0.35, 1.3) + (
        other_chests - compute_local_mean(other_chests, 16)
    ) * rng.sparse_uniform(0.5, 0, 1.2)
    intensity = rng.uniform(0.3, 0.7) * torch.exp(-background - density * knee * torch.log1p(contrast / knee))
    devices = torch.lerp(devices, _average_neighbours(devices), rng.sparse_uniform(0.7, 0, 1))
    devices = torch.lerp(devices, _average_neighbours(devices), rng.sparse_uniform(0.3, 0, 1))
    transmission = torch.exp(-devices)
    # Scatter sets a floor under dense metal. Denoising can also leave metal sharper and smoother than its surroundings,
    # which is simulated by applying it after the noise.
    scatter = rng.sparse_uniform(0.5, 0, 0.3) * intensity.mean((2, 3), keepdim=True)
    is_denoised = rng.bernoulli(0.35)
    intensity = torch.lerp(scatter, intensity, torch.where(is_denoised, 1, transmission))

    noise = torch.randn_like(intensity)
    noise = torch.lerp(noise, 2.5 * _average_neighbours(noise), rng.uniform(0, 1))
    intensity = intensity + noise * intensity.sqrt() * density * rng.uniform(0.01, 0.12)
    intensity = intensity + (intensity - compute_local_mean(intensity, 4)) * rng.sparse_uniform(0.5, 0, 1)
    intensity = torch.lerp(intensity, _average_neighbours(intensity), rng.uniform(-0.6, 0.9))
    black = rng.sparse_uniform(0.3, 0, 0.18)
    intensity = ((intensity - black) / (1 - black)).clamp(1e-3, 1) ** rng.normal(0.2).exp()
    intensity = torch.lerp(scatter, intensity, torch.where(is_denoised, transmission, 1))

    side = arteries.shape[-1]
    positions = build_pixel_grid(side, side, intensity.device) + rng.shift(4)
    edge = torch.where(
        rng.bernoulli(0.15), positions.norm(dim=1, keepdim=True) - 15, positions.abs().amax(1, keepdim=True)
    )
    opening = side * (rng.uniform(0.44, 0.52) + rng.bernoulli(0.35))
    illumination = torch.sigmoid((opening - edge) / (rng.uniform(-1.2, 1.5).exp()))
    frames = (255 * torch.lerp(rng.uniform(0, 0.1), intensity, illumination)).round() / 255
    # An artery is labelled across a wire, but not behind a wide opaque device.
    is_visible = (illumination > 0.3) & (compute_local_mean(transmission, 4) > 0.25)
    return frames, (1 - torch.exp(-arteries / 0.6)) * is_visible
