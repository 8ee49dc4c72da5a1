"""Low-pass filters for batches of shape (count, 1, height, width)."""

import torch
from torch import Tensor
from torch.nn import functional


def apply_gaussian_blur(images: Tensor, sigma: float) -> Tensor:
    """Blur with `sigma` in pixels, treating everything beyond the border as zero."""
    radius = int(2.5 * sigma + 0.5)
    kernel = torch.exp(-0.5 * (torch.arange(-radius, radius + 1, device=images.device) / sigma) ** 2)
    kernel = kernel / kernel.sum()
    images = functional.conv2d(images, kernel.view(1, 1, 1, -1), padding=(0, radius))
    return functional.conv2d(images, kernel.view(1, 1, -1, 1), padding=(radius, 0))


def apply_box_blur(images: Tensor, radius: int) -> Tensor:
    """Average over squares of side 2 * radius + 1, replicating the border. The cost does not depend on `radius`."""
    side = 2 * radius + 1
    sums = functional.pad(images, (radius + 1, radius, radius + 1, radius), mode="replicate").cumsum(3)
    sums = (sums[..., side:] - sums[..., :-side]).cumsum(2)
    return (sums[:, :, side:] - sums[:, :, :-side]) / side**2


def compute_local_mean(images: Tensor, cell_size: int) -> Tensor:
    """Return the mean over about 3 * cell_size pixels, computed on a grid of cells and interpolated."""
    coarse = functional.avg_pool2d(functional.avg_pool2d(images, cell_size), 3, 1, 1, count_include_pad=False)
    return functional.interpolate(coarse, images.shape[-2:], mode="bilinear")
