"""The transform that an examiner's pairs of points imply."""

import numpy as np

from matching.engine.types.geometry import Array, Points, Transform, fit_affine, transform_points

# Below this ratio of width to length the points are collinear, like a row of cusps, and constrain only one axis.
MIN_ASPECT_RATIO = 0.15
MIN_EXTENT_PX = 2.0
MAX_ANISOTROPY = 3.0  # foreshortening between two real exposures stays well below this


def fit_point_pairs(source: Points, target: Points, *, mirrored: bool = False) -> Transform:
    """Return the least-squares transform from `source` to `target`: affine if they span an area, else a similarity.

    Collinear points fit a mirror image equally well, so there `mirrored` decides. Raises ValueError, with a sentence
    for the examiner, if the points are degenerate.
    """
    if len(source) < 2:
        raise ValueError("Mark at least two pairs of points.")
    source_length, source_width = _compute_extents(source)
    target_length, target_width = _compute_extents(target)
    if min(source_length, target_length) < MIN_EXTENT_PX:
        raise ValueError("The points are too close together. Spread them over the radiograph.")
    if source_width > MIN_ASPECT_RATIO * source_length and target_width > MIN_ASPECT_RATIO * target_length:
        transform = fit_affine(source, target)
    else:
        transform = _fit_similarity(source, target, mirrored)
    max_scale, min_scale = np.linalg.svd(transform[:2, :2], compute_uv=False)
    if max_scale > MAX_ANISOTROPY * min_scale or min_scale * source_length < MIN_EXTENT_PX / 2:
        raise ValueError("Those pairs would crush the radiograph. Check that each marks one feature on both sides.")
    return transform


def compute_alignment_residual(source: Points, target: Points, transform: Transform) -> float:
    """Return the root mean square distance between transformed `source` and `target`, in the target's pixels."""
    return float(np.sqrt(np.square(transform_points(source, transform) - target).sum(axis=1).mean()))


def _compute_extents(points: Points) -> Array:
    """Return the two singular values of the centred points, in descending order."""
    return np.linalg.svd(points - points.mean(axis=0), compute_uv=False)


def _fit_similarity(source: Points, target: Points, mirrored: bool) -> Transform:
    # In complex numbers a similarity is w = a * z + b, and a mirror conjugates z.
    sign = -1 if mirrored else 1
    z = source[:, 0] + sign * 1j * source[:, 1]
    w = target[:, 0] + 1j * target[:, 1]
    a, b = np.linalg.lstsq(np.column_stack([z, np.ones(len(z))]), w)[0]
    return np.array([[a.real, -sign * a.imag, b.real], [a.imag, sign * a.real, b.imag], [0, 0, 1]])
