"""d_t: the distance between the contours of two units (Chen and Jain 2005, equations 1 and 2).

Each PM point corresponds to the nearest point on the same AM tooth. It is an outlier if the two are further apart
than OUTLIER_DISTANCE, or if it is not in the longest subsequence whose order along the curve is preserved. Outliers
do not affect the fit but cost OUTLIER_DISTANCE each, so rejecting points cannot reduce the distance. Points that
correspond to the AM image's border were not imaged there and cost nothing, for up to half of the points. Distances
are in PM unit widths, so shrinking the AM unit cannot reduce them.

A fit is (a, b, x, y): the AM point q, as a complex number, maps to (a + ib) q + (x + iy) in the PM unit.
"""

import numpy as np
from numba import njit

from matching.engine.matchers.chen_jain.units import POINT_COUNT, SEGMENT_COUNT, Units
from matching.engine.types.geometry import Array

OUTLIER_DISTANCE = 0.06  # about 1 mm on premolars, which exceeds the error of outlining one tooth twice
MIN_COMPARED_POINTS = POINT_COUNT  # half of a unit's points
MAX_SCALING = 1.4  # relative to the initial fit, in which the widths are equal
MAX_ROTATION_RADIANS = 0.6
MAX_ITERATIONS = 30
MIN_RELATIVE_IMPROVEMENT = 0.004  # a smaller improvement in one iteration ends the fit

SimilarityFit = tuple[float, float, float, float]


@njit(cache=True, nogil=True)
def register_units(pm: Units, am: Units, unit_pairs: Array) -> tuple[Array, Array]:
    """Return d_t of shape (n,) and fits of shape (n, 4) for the (n, 2) PM and AM indices `unit_pairs`.

    The mean distance is minimised by reweighted Gauss-Newton steps along the curve's normals. They reach the same
    minimum as the paper's SQP with about a dozen correspondence searches instead of hundreds.
    """
    distances = np.full(len(unit_pairs), OUTLIER_DISTANCE)
    fits = np.empty((len(unit_pairs), 4))
    correspondences = np.empty((2 * POINT_COUNT, 6))
    order_scratch = np.empty((2, POINT_COUNT), np.int64)
    normal_equations = np.empty((4, 5))
    for pair in range(len(unit_pairs)):
        pm_index, am_index = unit_pairs[pair, 0], unit_pairs[pair, 1]
        points = pm.points[pm_index]
        segments = am.segments[am_index]
        is_border_segment = am.is_border_segment[am_index]
        fit = compute_initial_fit(pm, pm_index, am, am_index)
        initial_scale = fit[0]
        fits[pair, 0], fits[pair, 1], fits[pair, 2], fits[pair, 3] = fit
        for iteration in range(MAX_ITERATIONS):
            distance = _find_correspondences(points, segments, is_border_segment, fit, correspondences, order_scratch)
            improvement = distances[pair] - distance
            if improvement > 0:
                distances[pair] = distance
                fits[pair, 0], fits[pair, 1], fits[pair, 2], fits[pair, 3] = fit
            if iteration > 4 and improvement < MIN_RELATIVE_IMPROVEMENT * distance:
                break
            # The radius starts at 8 times OUTLIER_DISTANCE and halves, so that a poor initial fit still has inliers.
            inlier_radius = OUTLIER_DISTANCE * max(8 >> iteration, 1)
            fit = _update_fit(correspondences, fit, inlier_radius, normal_equations)
            if not is_plausible_fit(fit, initial_scale):
                break
    return distances, fits


@njit(cache=True, nogil=True)
def compute_initial_fit(pm: Units, pm_index: int, am: Units, am_index: int) -> SimilarityFit:
    """Return the fit that equalises bounding-box widths and aligns the crown ends, or root ends if a crown is cropped.

    If exactly one side of the pair is truncated, only the other side's tooth is measured.
    """
    is_left_truncated = pm.is_truncated[pm_index, 0] or am.is_truncated[am_index, 0]
    is_right_truncated = pm.is_truncated[pm_index, 1] or am.is_truncated[am_index, 1]
    first_side = 1 if is_left_truncated and not is_right_truncated else 0
    last_side = 0 if is_right_truncated and not is_left_truncated else 1
    y_column = 2 if pm.is_crown_cropped[pm_index] or am.is_crown_cropped[am_index] else 3
    pm_width, pm_x, pm_y = _measure_boxes(pm.boxes[pm_index], first_side, last_side, y_column)
    am_width, am_x, am_y = _measure_boxes(am.boxes[am_index], first_side, last_side, y_column)
    scale = pm_width / am_width
    return scale, 0.0, pm_x - scale * am_x, pm_y - scale * am_y


@njit(cache=True, nogil=True)
def is_plausible_fit(fit: SimilarityFit, initial_scale: float) -> bool:
    """Return whether `fit` is within MAX_SCALING of `initial_scale` and within MAX_ROTATION_RADIANS."""
    relative_scale = np.sqrt(fit[0] ** 2 + fit[1] ** 2) / initial_scale
    is_scale_plausible = 1 / MAX_SCALING < relative_scale < MAX_SCALING
    return bool(is_scale_plausible and abs(fit[1]) < np.tan(MAX_ROTATION_RADIANS) * fit[0])


@njit(cache=True, nogil=True, inline="always")
def _measure_boxes(boxes: Array, first_side: int, last_side: int, y_column: int) -> tuple[float, float, float]:
    """Return the combined width and centre x of two rows of `boxes`, and the mean of their `y_column`."""
    left = min(boxes[first_side, 0], boxes[last_side, 0])
    right = max(boxes[first_side, 1], boxes[last_side, 1])
    return max(right - left, 1e-3), (left + right) / 2, (boxes[first_side, y_column] + boxes[last_side, y_column]) / 2


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _find_correspondences(
    points: Array,
    segments: Array,
    is_border_segment: Array,
    fit: SimilarityFit,
    correspondences: Array,
    order_scratch: Array,
) -> float:
    """Fill `correspondences` and return the mean distance under `fit`.

    Each PM point has a row of six columns: the nearest AM point (x, y), the residual from it to the PM point (x, y),
    the distance, and the AM point's arc length as a fraction. A distance of -1 marks an excluded point.
    """
    a, b, x, y = fit
    inverse_squared_scale = 1 / (a * a + b * b)
    scale = np.sqrt(a * a + b * b)
    zero, one = np.float32(0), np.float32(1)
    total_distance = 0.0
    compared_count = 0
    for side in range(2):
        is_ordered = True
        previous_arc_position = -np.inf
        for i in range(POINT_COUNT):
            u, v = points[side, i, 0] - x, points[side, i, 1] - y
            px = np.float32((a * u + b * v) * inverse_squared_scale)
            py = np.float32((a * v - b * u) * inverse_squared_scale)
            # With the segment index in the low bits of the squared distance, argmin is an integer min and vectorises.
            min_key = np.int32(2**31 - 1)
            for k in range(SEGMENT_COUNT):
                dx, dy = px - segments[side, 0, k], py - segments[side, 1, k]
                sx, sy = segments[side, 2, k], segments[side, 3, k]
                t = min(max((dx * sx + dy * sy) * segments[side, 4, k], zero), one)
                dx, dy = dx - t * sx, dy - t * sy
                distance_bits = np.float32(dx * dx + dy * dy).view(np.int32)
                min_key = min(min_key, np.int32(distance_bits & -SEGMENT_COUNT | k))
            k = int(min_key) & (SEGMENT_COUNT - 1)
            row = side * POINT_COUNT + i
            if is_border_segment[side, k]:
                correspondences[row, 4] = -1
                continue
            dx, dy = px - segments[side, 0, k], py - segments[side, 1, k]
            sx, sy = segments[side, 2, k], segments[side, 3, k]
            t = min(max((dx * sx + dy * sy) * segments[side, 4, k], zero), one)
            dx, dy = dx - t * sx, dy - t * sy
            arc_position = (k + t) / SEGMENT_COUNT
            arc_position -= np.rint(arc_position - points[side, i, 2])  # unwrap to within 0.5 of the PM point's
            correspondences[row, 0], correspondences[row, 1] = px - dx, py - dy
            correspondences[row, 2], correspondences[row, 3] = a * dx - b * dy, b * dx + a * dy
            correspondences[row, 4] = scale * np.sqrt(dx * dx + dy * dy)
            correspondences[row, 5] = arc_position
            total_distance += min(correspondences[row, 4], OUTLIER_DISTANCE)
            compared_count += 1
            if correspondences[row, 4] < OUTLIER_DISTANCE:
                is_ordered = is_ordered and arc_position >= previous_arc_position
                previous_arc_position = arc_position
        if not is_ordered:
            tooth_correspondences = correspondences[side * POINT_COUNT : (side + 1) * POINT_COUNT]
            total_distance += _reject_unordered_points(tooth_correspondences, order_scratch)
    missing_count = max(MIN_COMPARED_POINTS - compared_count, 0)
    return (total_distance + OUTLIER_DISTANCE * missing_count) / max(compared_count, MIN_COMPARED_POINTS)


@njit(cache=True, nogil=True)
def _reject_unordered_points(correspondences: Array, scratch: Array) -> float:
    """Exclude the inliers outside the longest non-decreasing subsequence of arc positions, and return the added cost.

    Row 0 of `scratch` holds the last index of the best subsequence of each length, and row 1 each index's predecessor.
    """
    max_length = 0
    for i in range(len(correspondences)):
        if 0 <= correspondences[i, 4] < OUTLIER_DISTANCE:
            length = max_length
            while length and correspondences[scratch[0, length - 1], 5] > correspondences[i, 5]:
                length -= 1
            scratch[1, i] = scratch[0, length - 1] if length else -1
            scratch[0, length] = i
            max_length = max(max_length, length + 1)
    added_cost = 0.0
    subsequence_index = scratch[0, max_length - 1]
    for i in range(len(correspondences) - 1, -1, -1):
        if i == subsequence_index:
            subsequence_index = scratch[1, i]
        elif 0 <= correspondences[i, 4] < OUTLIER_DISTANCE:
            added_cost += OUTLIER_DISTANCE - correspondences[i, 4]
            correspondences[i, 4] = -1
    return added_cost


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _update_fit(correspondences: Array, fit: SimilarityFit, inlier_radius: float, system: Array) -> SimilarityFit:
    """Return `fit` after one reweighted Gauss-Newton step. `system` is (4, 5) scratch for the normal equations."""
    system[:] = 0
    for i in range(len(correspondences)):
        distance = correspondences[i, 4]
        if 0 < distance < inlier_radius:
            qx, qy = correspondences[i, 0], correspondences[i, 1]
            nx, ny = correspondences[i, 2] / distance, correspondences[i, 3] / distance
            equation = (nx * qx + ny * qy, ny * qx - nx * qy, nx, ny, distance)
            weight = 1 / max(distance, inlier_radius / 16)  # minimises distances instead of their squares
            for j in range(4):
                for k in range(5):
                    system[j, k] += weight * equation[j] * equation[k]
    for j in range(4):
        system[j, j] += 1  # damping, since parallel root edges leave one direction unconstrained
    for pivot in range(4):  # Gauss-Jordan elimination
        for row in range(4):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for k in range(5):
                    system[row, k] -= factor * system[pivot, k]
    step_size = 1.5 if inlier_radius <= OUTLIER_DISTANCE else 1.0  # reweighted steps undershoot near the minimum
    return (
        fit[0] + step_size * system[0, 4] / system[0, 0],
        fit[1] + step_size * system[1, 4] / system[1, 1],
        fit[2] + step_size * system[2, 4] / system[2, 2],
        fit[3] + step_size * system[3, 4] / system[3, 3],
    )
