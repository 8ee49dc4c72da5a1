"""Array type aliases and affine transforms. Points are (x, y) in pixels, with pixel centres at integer coordinates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[np.float32]  # (height, width), from 0 (black) to 1 (white)
Frames = NDArray[np.float32]  # (count, height, width); a still radiograph has one frame
Points = NDArray[np.floating[Any]]  # (count, 2)
Transform = NDArray[np.float64]  # (3, 3) affine, applied to column vectors (x, y, 1)
Size = tuple[int, int]  # (width, height)


def get_size(image: Array) -> Size:
    """Return the (width, height) of an image or of a stack of frames."""
    return image.shape[-1], image.shape[-2]


def transform_points(points: Points, transform: Transform) -> Points:
    """Apply the affine `transform` to `points` of shape (..., 2)."""
    return points @ transform[:2, :2].T + transform[:2, 2]


def compute_resize_transform(source: Size, target: Size) -> Transform:
    """Return the transform of pixel coordinates when an image is resized from `source` to `target`."""
    scale_x = target[0] / source[0]
    scale_y = target[1] / source[1]
    return np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2], [0, 0, 1]])


def fit_affine(source: Points, target: Points) -> Transform:
    """Return the least-squares affine transform from the `source` points to the `target` points."""
    homogeneous_source = np.column_stack([source, np.ones(len(source))])
    solution = np.linalg.lstsq(homogeneous_source, target, rcond=None)[0]
    return np.vstack([solution.T, [0, 0, 1]])
