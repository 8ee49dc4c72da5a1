"""B-spline interpolation of control points."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline

from matching.engine.types.geometry import Array


def sample_spline(controls: ArrayLike, sample_count: int) -> Array:
    """Sample a quadratic B-spline from the first row of `controls` to the last. It stays in their convex hull."""
    rows = np.asarray(controls, dtype=float)
    curve: Array = _compute_basis(len(rows), sample_count) @ rows
    return curve


@cache
def _compute_basis(control_count: int, sample_count: int) -> Array:
    knots = np.pad(np.linspace(0, 1, control_count - 1), 2, mode="edge")
    basis: Array = BSpline.design_matrix(np.linspace(0, 1, sample_count), knots, 2).toarray()
    return basis
