"""d_dw: the non-overlapping fraction of two units' restorations (Chen and Jain 2005, equations 3 and 4).

A similarity transform is two complex numbers: the point p maps to `multiplier` * p + `shift`.
"""

import numpy as np
from numba import njit

from matching.engine.matchers.chen_jain.units import MASK_SIDE_CELLS, RESTORATION_POINT_COUNT, Units
from matching.engine.types.geometry import Array

# Shifts in unit widths; rotations in radians and relative scalings are twice as large. The search range is small so
# that one filling cannot be moved onto another: the contours have already determined the teeth's positions.
STEP_SIZES = (0.03, 0.015, 0.008)
MAX_ITERATIONS_PER_STEP_SIZE = 2


@njit(cache=True, nogil=True, error_model="numpy")
def compute_restoration_distances(pm: Units, am: Units, unit_pairs: Array, fits: Array) -> Array:
    """Return d_dw for each of `unit_pairs`, minimised by compass search from the `fits` of `register_units`.

    The distance is NaN unless both units have restorations within the other image's field of view.
    """
    distances = np.full(len(unit_pairs), np.nan)
    for pair in range(len(unit_pairs)):
        pm_index, am_index = unit_pairs[pair, 0], unit_pairs[pair, 1]
        if pm.restoration_areas[pm_index] == 0 or am.restoration_areas[am_index] == 0:
            continue
        am_multiplier = complex(fits[pair, 0], fits[pair, 1])
        am_shift = complex(fits[pair, 2], fits[pair, 3])
        am_visible_fraction = _compute_visible_fraction(
            am.restoration_points[am_index], am_multiplier, am_shift, pm.to_normalised_image[pm_index]
        )
        am_visible_area = am.restoration_areas[am_index] * am_visible_fraction
        multiplier, shift = 1 / am_multiplier, -am_shift / am_multiplier  # the inverse: PM to AM
        points = pm.restoration_points[pm_index]
        pm_visible_fraction = _compute_visible_fraction(points, multiplier, shift, am.to_normalised_image[am_index])
        if am_visible_area == 0 or pm_visible_fraction == 0:
            continue
        mask = am.restoration_masks[am_index]
        grid = am.restoration_grids[am_index]
        areas = (pm.restoration_areas[pm_index], pm_visible_fraction, am_visible_area)
        centroid = complex(points[:, 0].mean(), points[:, 1].mean())
        min_distance = _compute_mismatch(points, multiplier, shift, mask, grid, areas)
        for step_size in STEP_SIZES:
            for _ in range(MAX_ITERATIONS_PER_STEP_SIZE):
                previous_distance = min_distance
                for step in (step_size + 0j, -step_size + 0j, step_size * 1j, -step_size * 1j):
                    translation = (0j, step)
                    rotation_or_scaling = (2 * step * multiplier, -2 * step * multiplier * centroid)
                    for multiplier_change, shift_change in (translation, rotation_or_scaling):
                        trial_multiplier = multiplier + multiplier_change
                        trial_shift = shift + shift_change
                        distance = _compute_mismatch(points, trial_multiplier, trial_shift, mask, grid, areas)
                        if distance < min_distance:
                            min_distance = distance
                            multiplier, shift = trial_multiplier, trial_shift
                if min_distance == previous_distance:
                    break
            if min_distance == 1:
                break  # no overlap within the search range
        distances[pair] = min_distance
    return distances


@njit(cache=True, nogil=True, inline="always")
def _compute_visible_fraction(points: Array, multiplier: complex, shift: complex, to_image: Array) -> float:
    """Return the fraction of the transformed `points` that `to_image` maps into the unit square."""
    visible_count = 0
    for i in range(RESTORATION_POINT_COUNT):
        point = multiplier * complex(points[i, 0], points[i, 1]) + shift
        x = to_image[0, 0] * point.real + to_image[0, 1] * point.imag + to_image[0, 2]
        y = to_image[1, 0] * point.real + to_image[1, 1] * point.imag + to_image[1, 2]
        if 0 <= x <= 1 and 0 <= y <= 1:
            visible_count += 1
    return visible_count / RESTORATION_POINT_COUNT


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _compute_mismatch(
    points: Array, multiplier: complex, shift: complex, mask: Array, grid: Array, areas: tuple[float, float, float]
) -> float:
    """Return sum(M xor N) / (sum(M) + sum(N)), estimating sum(M and N) by sampling the AM `mask` at the PM `points`.

    `areas` is the PM area, the visible fraction of it, and the visible AM area.
    """
    a, b = multiplier.real, multiplier.imag
    inverse_cell_width, inverse_cell_height = 1 / grid[2], 1 / grid[3]
    offset_x, offset_y = shift.real - grid[0], shift.imag - grid[1]
    mask_sum = 0.0
    for i in range(RESTORATION_POINT_COUNT):
        x = (a * points[i, 0] - b * points[i, 1] + offset_x) * inverse_cell_width
        y = (b * points[i, 0] + a * points[i, 1] + offset_y) * inverse_cell_height
        if 0 <= x < MASK_SIDE_CELLS - 1 and 0 <= y < MASK_SIDE_CELLS - 1:
            column, row = int(x), int(y)
            x, y = x - column, y - row  # weights for bilinear interpolation
            mask_sum += (mask[row, column] * (1 - x) + mask[row, column + 1] * x) * (1 - y)
            mask_sum += (mask[row + 1, column] * (1 - x) + mask[row + 1, column + 1] * x) * y
    pm_area, pm_visible_fraction, am_visible_area = areas
    pm_area *= a * a + b * b
    intersection_area = min(pm_area * min(mask_sum / RESTORATION_POINT_COUNT, pm_visible_fraction), am_visible_area)
    return 1 - 2 * intersection_area / (pm_area * pm_visible_fraction + am_visible_area)
