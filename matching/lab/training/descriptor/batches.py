"""Batches of film-sized view pairs for training the dental descriptor."""

import torch
from torch import Tensor
from torch.nn import functional

from matching.lab.training.augmentation.repeat_exposure import (
    apply_linear_transform,
    build_pixel_grid,
    sample_images,
    sample_restorations,
    sample_second_geometry,
    simulate_detector,
    simulate_exposure,
)
from matching.lab.training.augmentation.source_layers import SourceLayer
from matching.lab.training.common.batch_rng import BatchRng
from matching.lab.training.descriptor.sources import CANVAS_SIDE_PX, SIDE


def sample_canvases(sources: Tensor, count: int) -> Tensor:
    """Return layers cropped from distinct sources and randomly distorted, so that none can be memorised."""
    device, (height, width) = sources.device, sources.shape[-2:]
    selected = sources[torch.randperm(len(sources), device=device)[:count]]
    rng = BatchRng(len(selected), (CANVAS_SIDE_PX, CANVAS_SIDE_PX))
    angle = rng.normal(0.1) + rng.sparse_uniform(0.2, -0.8, 0.8)
    zoom = rng.normal(0.1)
    positions = apply_linear_transform(
        build_pixel_grid(CANVAS_SIDE_PX, CANVAS_SIDE_PX, device), angle, zoom, rng.normal(0.04), rng.normal(0.04)
    )
    positions = positions + rng.smooth_noise(56, 2) * rng.uniform(0, 3)
    if width > CANVAS_SIDE_PX:
        centre = [rng.uniform(-0.3, 0.3) * width, (0.06 + rng.uniform(-0.24, 0.24)) * height]
        positions = positions + torch.cat(centre, 1)
    modes = ["nearest" if layer == SourceLayer.TOOTH else "bilinear" for layer in SourceLayer]
    layers = (
        torch.cat(
            [sample_images(selected[:, [i]].float(), positions, mode, "zeros") for i, mode in enumerate(modes)], 1
        )
        / 255
    )
    # Beyond a film's edge the image is padded with grey, or the edge would blur into the anatomy as a dark line.
    for image, valid in ((SourceLayer.FIRST, SourceLayer.FIRST_VALID), (SourceLayer.SECOND, SourceLayer.SECOND_VALID)):
        layers[:, image] += 0.4 * (1 - layers[:, valid])
    return layers


def _crop_and_stamp(image: Tensor, valid: Tensor, stamps: Tensor) -> tuple[Tensor, Tensor]:
    """Return a processed view cropped to a film and stamped, and the mask of its visible anatomy."""
    rng = BatchRng.from_batch(image)
    stamp = stamps[torch.randint(len(stamps), (len(image),), device=image.device)].float() / 255
    opacity = stamp[:, 1:] * rng.bernoulli(0.2)
    image = torch.lerp(simulate_detector(image), stamp[:, :1], opacity)
    zero = rng.normal(0)
    positions = apply_linear_transform(
        build_pixel_grid(SIDE, SIDE, image.device), rng.normal(0.4) * rng.bernoulli(0.3), zero, zero, zero
    )
    half_size = torch.cat([rng.uniform(55, 90), rng.uniform(50, 80)], 1) + 200 * rng.bernoulli(0.7)
    valid = (((positions + rng.shift(6)).abs() < half_size).all(1, keepdim=True) & (valid > 0.99)).float()
    return torch.cat([image * valid, valid], 1), valid * (1 - functional.max_pool2d(opacity, 7, 1, 3))


def sample_view_pairs(layers: Tensor, stamps: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the network's input, all first views and then all second, and the other arguments of the loss."""
    rng = BatchRng.from_batch(layers)
    restorations = sample_restorations(layers, rng.sparse_uniform(0.3, 0, 0.7))
    first, second = (
        simulate_exposure(
            layers[:, layer, None], layers, restorations, layers[:, layer, None].roll(1 + layer, 0).flip(-1)
        )
        for layer in (SourceLayer.FIRST, SourceLayer.SECOND)
    )
    first_positions = build_pixel_grid(SIDE, SIDE, layers.device).expand(len(layers), -1, -1, -1)
    second_positions = sample_second_geometry(layers, first_positions, rng.uniform(0.3, 1.3))
    images = torch.cat([sample_images(first, first_positions), sample_images(second, second_positions)])
    valid = torch.cat(
        [
            sample_images(layers[:, SourceLayer.FIRST_VALID, None], first_positions),
            sample_images(layers[:, -1:], second_positions),
        ]
    )
    batch, anatomy = _crop_and_stamp(images, -functional.max_pool2d(-valid, 5, 1, 2), stamps)
    usable = anatomy[len(layers) :] * sample_images(anatomy[: len(layers)], second_positions, padding="zeros")
    return batch, second_positions * (2 / SIDE), usable, anatomy
