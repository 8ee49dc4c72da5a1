"""The part of an affine alignment that changes shapes."""

import numpy as np

from matching.engine.types.geometry import Size, Transform


def compute_stretch(transform: Transform) -> float:
    """Return the ratio of the largest to the smallest scale factor of `transform`, minus 1. A similarity gives 0."""
    max_scale, min_scale = np.linalg.svd(transform[:2, :2], compute_uv=False)
    return float(max_scale / min_scale - 1)


def compute_mean_scale(transform: Transform) -> float:
    """Return the geometric mean of the scale factors of `transform`."""
    return float(np.sqrt(abs(np.linalg.det(transform[:2, :2]))))


def remove_stretch(transform: Transform, size: Size) -> Transform:
    """Return the similarity with the rotation, reflection and mean scale of `transform`.

    Both transforms map the centre of an image of `size` to the same point.
    """
    left_vectors, _, right_vectors = np.linalg.svd(transform[:2, :2])
    centre = (np.array(size) - 1) / 2
    similarity = np.array(transform, float)
    similarity[:2, :2] = compute_mean_scale(transform) * left_vectors @ right_vectors
    similarity[:2, 2] += (transform[:2, :2] - similarity[:2, :2]) @ centre
    return similarity
