"""Reference implementation of the paper's d_t in NumPy and SLSQP, to test and time the compiled one against."""

from bisect import bisect_right

import numpy as np
from scipy.optimize import minimize

from matching.engine.matchers.chen_jain.registration import (
    MAX_ROTATION_RADIANS,
    MAX_SCALING,
    MIN_COMPARED_POINTS,
    OUTLIER_DISTANCE,
    compute_initial_fit,
)
from matching.engine.matchers.chen_jain.units import POINT_COUNT, SEGMENT_COUNT, Units
from matching.engine.types.geometry import Array


def register_with_slsqp(pm: Units, pm_index: int, am: Units, am_index: int) -> float:
    """Minimize the mean distance over scale, rotation and translation, from the compiled version's initial estimate."""
    initial_scale, _, initial_x, initial_y = compute_initial_fit(pm, pm_index, am, am_index)

    def compute_objective(parameters: Array) -> float:
        relative_scale, angle, x, y = parameters
        scale = initial_scale * relative_scale
        transform = np.array([scale * np.cos(angle), scale * np.sin(angle), x, y])
        return compute_mean_distance(pm, pm_index, am, am_index, transform)

    bounds = [(1 / MAX_SCALING, MAX_SCALING), (-MAX_ROTATION_RADIANS, MAX_ROTATION_RADIANS), (None, None), (None, None)]
    return float(minimize(compute_objective, [1, 0, initial_x, initial_y], method="SLSQP", bounds=bounds).fun)


def compute_mean_distance(pm: Units, pm_index: int, am: Units, am_index: int, transform: Array) -> float:
    """Evaluate the paper's equation 2, with the correspondence and outlier rules of the compiled registration.

    `transform` is (scale * cos, scale * sin, x, y), and maps the AM unit onto the PM unit.
    """
    rotation = complex(*transform[:2])
    translation = complex(*transform[2:])
    segments = am.segments[am_index].astype(float)
    points = pm.points[pm_index].astype(float)
    segment_starts = (rotation * (segments[:, 0] + 1j * segments[:, 1]) + translation)[:, None]
    segment_vectors = (rotation * (segments[:, 2] + 1j * segments[:, 3]))[:, None]
    offsets = (points[..., 0] + 1j * points[..., 1])[..., None] - segment_starts
    projections = (offsets / segment_vectors).real.clip(0, 1)
    segment_distances = np.abs(offsets - projections * segment_vectors)

    nearest_segments = segment_distances.argmin(axis=2)
    tooth_indices = np.arange(2)[:, None]
    point_indices = np.arange(POINT_COUNT)
    distances = segment_distances[tooth_indices, point_indices, nearest_segments]
    is_compared = ~am.is_border_segment[am_index][tooth_indices, nearest_segments]
    contour_positions = (nearest_segments + projections[tooth_indices, point_indices, nearest_segments]) / SEGMENT_COUNT
    contour_positions -= np.rint(contour_positions - points[..., 2])

    costs = np.full(distances.shape, OUTLIER_DISTANCE)
    for tooth in range(2):
        candidates = np.flatnonzero(is_compared[tooth] & (distances[tooth] < OUTLIER_DISTANCE))
        inliers = candidates[_find_longest_nondecreasing_subsequence(contour_positions[tooth, candidates].tolist())]
        costs[tooth, inliers] = distances[tooth, inliers]
    compared_count = int(is_compared.sum())
    missing_point_cost = OUTLIER_DISTANCE * max(MIN_COMPARED_POINTS - compared_count, 0)
    return float((costs[is_compared].sum() + missing_point_cost) / max(compared_count, MIN_COMPARED_POINTS))


def _find_longest_nondecreasing_subsequence(values: list[float]) -> list[int]:
    """Return the subsequence as indices into `values`."""
    subsequences_by_length: list[list[int]] = [[]]
    tail_values: list[float] = []
    for index, value in enumerate(values):
        length = bisect_right(tail_values, value)
        tail_values[length : length + 1] = [value]
        subsequences_by_length[length + 1 : length + 2] = [[*subsequences_by_length[length], index]]
    return subsequences_by_length[-1]
