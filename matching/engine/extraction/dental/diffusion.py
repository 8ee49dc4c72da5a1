"""Anisotropic diffusion, which smooths regions and preserves edges (Perona and Malik, IEEE TPAMI 12(7), 1990)."""

import numpy as np
from numba import njit

from matching.engine.types.geometry import Image

TIME_STEP = np.float32(0.22)  # the scheme is stable up to 0.25


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def diffuse_image(image: Image, edge_threshold: float, iteration_count: int) -> Image:
    """Return a diffused copy of `image`, with no flux through the border.

    The conductance between adjacent pixels is 1 / (1 + (difference / edge_threshold)^2).
    """
    height, width = image.shape
    image = image.copy()
    edge_scale = np.float32(1 / edge_threshold**2)
    flux_x = np.zeros((height, width + 1), np.float32)
    flux_y = np.zeros((height + 1, width), np.float32)
    for _ in range(iteration_count):
        for y in range(height):
            for x in range(width - 1):
                difference = image[y, x + 1] - image[y, x]
                flux_x[y, x + 1] = difference / (np.float32(1) + difference * difference * edge_scale)
        for y in range(height - 1):
            for x in range(width):
                difference = image[y + 1, x] - image[y, x]
                flux_y[y + 1, x] = difference / (np.float32(1) + difference * difference * edge_scale)
        for y in range(height):
            for x in range(width):
                image[y, x] += TIME_STEP * (flux_x[y, x + 1] - flux_x[y, x] + flux_y[y + 1, x] - flux_y[y, x])
    return image
