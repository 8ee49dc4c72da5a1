"""Simulation of two different exposures from one radiograph, on any torch device.

Everything that a real repeat would not reproduce is perturbed, above all the source's noise. Otherwise a network
would learn to recognise the image and not the person.
"""

import torch
from torch import Tensor
from torch.nn import functional

from matching.lab.training.augmentation.source_layers import SourceLayer
from matching.lab.training.common.batch_rng import BatchRng
from matching.lab.training.common.filters import apply_gaussian_blur, compute_local_mean

BACKGROUND_CELL_PX = 8


def build_pixel_grid(height: int, width: int, device: torch.device) -> Tensor:
    """Return x and y in pixels from the centre, shape (1, 2, height, width)."""
    y, x = (torch.arange(side, device=device) - (side - 1) / 2 for side in (height, width))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def sample_images(images: Tensor, positions: Tensor, mode: str = "bilinear", padding: str = "border") -> Tensor:
    """Resample `images` at `positions`, given in pixels from their centre."""
    grid = torch.stack([positions[:, 0] * (2 / images.shape[-1]), positions[:, 1] * (2 / images.shape[-2])], -1)
    return functional.grid_sample(images, grid, mode, padding, False)


def apply_linear_transform(positions: Tensor, angle: Tensor, zoom: Tensor, stretch: Tensor, shear: Tensor) -> Tensor:
    """Transform `positions`. `zoom` and `stretch` are logarithms, and `angle` is in radians."""
    y = positions[:, 1:] * (zoom - stretch).exp()
    x = positions[:, :1] * (zoom + stretch).exp() + shear * y
    return torch.cat([angle.cos() * x - angle.sin() * y, angle.sin() * x + angle.cos() * y], 1)


def _select_teeth(layers: Tensor, rate: Tensor) -> Tensor:
    """Return a random strength from 0.5 to 1 on a fraction `rate` of the teeth, and 0 elsewhere."""
    tooth_indices = (layers[:, SourceLayer.TOOTH, None] * 255).round().long()
    draws = torch.rand(2, len(layers), 64, device=layers.device)
    strength = (draws[0] < rate.view(-1, 1)) * (0.5 + 0.5 * draws[1].sqrt())
    strength[:, 0] = 0
    return strength.gather(1, tooth_indices.flatten(1).clamp(max=63)).view_as(tooth_indices)


def sample_restorations(layers: Tensor, rate: Tensor) -> Tensor:
    """Return the opacity of new fillings, crowns and root fillings on a fraction `rate` of the teeth."""
    kinds = ((SourceLayer.FILLING, 1), (SourceLayer.CROWN, 1.1), (SourceLayer.ROOT_FILLING, 0.7))
    opacity = torch.stack([layers[:, kind, None] * _select_teeth(layers, rate) * density for kind, density in kinds])
    return apply_gaussian_blur(opacity.amax(0).clamp(max=1), 0.7)


def simulate_exposure(image: Tensor, layers: Tensor, restorations: Tensor, impostor_images: Tensor) -> Tensor:
    """Return one visit's view of the anatomy, in the source's coordinates. `impostor_images` supply new texture."""
    rng, grid = BatchRng.from_batch(image), build_pixel_grid(image.shape[-2], image.shape[-1], image.device)
    teeth = apply_gaussian_blur((layers[:, SourceLayer.TOOTH, None] > 0).float(), 1.5)
    smooth, background = apply_gaussian_blur(image, 1.3), compute_local_mean(image, BACKGROUND_CELL_PX)
    impostor_smooth = apply_gaussian_blur(impostor_images, 1.3)

    # Structures at other depths slide against the teeth, and grain is never repeated.
    parallax = rng.smooth_noise(48, 2) * rng.uniform(0, 2) + rng.shift(1.2)
    grain = sample_images(image - smooth, grid + rng.smooth_noise(32, 2) * rng.uniform(0, 1.2) + parallax * (1 - teeth))
    mix_angle = rng.uniform(0, 0.9)
    grain = mix_angle.cos() * grain + mix_angle.sin() * (impostor_images - impostor_smooth)
    shapes = sample_images(smooth - background, grid + parallax * (1 - 0.75 * teeth)) * (
        1 + 0.25 * rng.smooth_noise(40)
    ).clamp(min=0.2)
    ghost = (
        (impostor_smooth - compute_local_mean(impostor_images, BACKGROUND_CELL_PX))
        * rng.uniform(0, 0.6)
        * (1 - 0.5 * teeth)
        * rng.bernoulli(0.8)
    )
    image = sample_images(background, grid + rng.shift(2.5)) + shapes + ghost + grain * rng.uniform(0.5, 1.8)

    is_missing = apply_gaussian_blur((_select_teeth(layers, 0.2 * rng.bernoulli(0.2)) > 0).float(), 1.5)
    image = torch.lerp(
        image,
        background * rng.uniform(0.4, 0.9) + impostor_images - compute_local_mean(impostor_images, BACKGROUND_CELL_PX),
        is_missing,
    )
    restorations = torch.maximum(
        sample_images(restorations, grid + rng.smooth_noise(24, 2) * 0.7),
        sample_restorations(layers, 0.2 * rng.bernoulli(0.3)),
    )
    image = torch.lerp(image, rng.uniform(0.85, 1), restorations * (1 - is_missing))

    # A periapical shows one jaw against black; the tongue's air space and the spine's shadow move about.
    upper = layers[:, SourceLayer.UPPER, None]
    hidden = torch.where(rng.bernoulli(0.5), 1 - upper, upper)
    hidden = hidden * rng.bernoulli(0.25) * (hidden.mean((2, 3), keepdim=True) < 0.4)
    shadow = torch.sigmoid(rng.smooth_noise(110) * rng.uniform(3, 25)) * rng.normal(0.07) + 0.04 * rng.smooth_noise(64)
    return (image + shadow) * (1 - hidden)


def simulate_detector(image: Tensor) -> Tensor:
    """Apply another machine's blur, processing and noise."""
    rng = BatchRng.from_batch(image)
    motion_blurred = functional.avg_pool2d(image, (1, 5), 1, (0, 2), count_include_pad=False)
    image = torch.lerp(image, motion_blurred, (rng.smooth_noise(80) * rng.bernoulli(0.5)).clamp(0, 1))
    image = torch.lerp(
        image, apply_gaussian_blur(image, 1.2) / apply_gaussian_blur(torch.ones_like(image), 1.2), rng.uniform(-1, 1)
    )
    image = image + (image - compute_local_mean(image, BACKGROUND_CELL_PX)) * rng.sparse_uniform(0.5, -0.3, 1.2)
    black = rng.uniform(-0.1, 0.1) + 0.25 * rng.bernoulli(0.3) * rng.uniform(0, 1)
    image = ((image - black) / (rng.uniform(0.75, 1.15) - black)).clamp(1e-4, 1) ** rng.normal(0.3).exp()
    noise = torch.randn_like(image)
    noise = torch.lerp(noise, 2.5 * apply_gaussian_blur(noise, 0.8), rng.uniform(0, 1))
    return ((image + noise * rng.uniform(0.03, 0.15) ** 2).clamp(0, 1) * 255).round() / 255


def sample_second_geometry(layers: Tensor, positions: Tensor, strength: Tensor | float = 1) -> Tensor:
    """Return where each pixel of a second exposure falls in the first, for another pose, magnification and bite."""
    rng = BatchRng.from_batch(positions)
    affine_terms = [rng.normal(std) * strength for std in (0.12, 0.11, 0.055, 0.07)]
    positions = apply_linear_transform(positions, *affine_terms) + rng.shift(10)
    positions = positions + strength * (
        rng.smooth_noise(64, 2) * rng.uniform(0, 3.5) + rng.smooth_noise(24, 2) * rng.uniform(0, 1)
    )
    upper = compute_local_mean(layers[:, SourceLayer.UPPER, None], BACKGROUND_CELL_PX)
    return positions + (sample_images(upper, positions) - 0.5) * rng.shift(4) * rng.bernoulli(0.6)
