"""Reference implementation of the paper's LBP features (42 histograms), to test and time the compiled one against."""

from collections.abc import Callable

import numpy as np
from skimage.feature import local_binary_pattern

from matching.engine.extraction.angiography.lbp_features import (
    BIN_COUNT,
    BIN_OF_CODE,
    LEVEL_COUNT,
    create_frame_variants,
)
from matching.engine.types.geometry import Array, Image

NEIGHBOUR_OFFSETS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))  # (y, x), clockwise


def compute_numpy_histogram(image: Array) -> Array:
    """Return the uniform LBP histogram of the square `image`, of shape (BINS,)."""
    inner_size = len(image) - 2
    codes = np.zeros((inner_size, inner_size), np.uint8)
    for bit, (y, x) in enumerate(NEIGHBOUR_OFFSETS):
        neighbours = image[y : y + inner_size, x : x + inner_size]
        codes |= (neighbours >= image[1:-1, 1:-1]).view(np.uint8) << bit
    return np.bincount(BIN_OF_CODE, np.bincount(codes.ravel(), minlength=256), BIN_COUNT)


def compute_skimage_histogram(image: Array) -> Array:
    """Return scikit-image's LBP histogram. Its counts differ, because it interpolates the diagonal neighbours."""
    codes = local_binary_pattern(image, 8, 1, "nri_uniform").astype(int)
    return np.bincount(codes.ravel(), minlength=BIN_COUNT)


def compute_reference_lbp(frame: Image, compute_histogram: Callable[[Array], Array] = compute_numpy_histogram) -> Array:
    """Concatenate the normalized histograms of each rotated or filtered `frame`, at each pooling level."""
    unfiltered, *filtered = create_frame_variants(frame)
    histograms = []
    for image in (*(np.rot90(unfiltered, turns) for turns in range(4)), *filtered):
        for _ in range(LEVEL_COUNT):
            counts = compute_histogram(image)
            histograms.append(counts / np.linalg.norm(counts))
            image = np.maximum(image[::2], image[1::2])
            image = np.maximum(image[:, ::2], image[:, 1::2])
    return np.concatenate(histograms)
