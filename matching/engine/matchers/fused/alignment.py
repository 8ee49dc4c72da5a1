"""Alignment of one feature map on another: an affine transform, plus a smooth flow to where descriptors agree."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from matching.engine.matchers.fused.parameters import AlignmentParameters
from matching.engine.matchers.fused.voting import Consensus
from matching.engine.types.feature_map import CELL_SIZE_PX, DESCRIPTOR_SCALE, FeatureMap
from matching.engine.types.geometry import Array, Points, Transform

_CELL_CENTRE_PX = (CELL_SIZE_PX - 1) / 2
_CELLS_TO_PIXELS = np.array([[CELL_SIZE_PX, 0, _CELL_CENTRE_PX], [0, CELL_SIZE_PX, _CELL_CENTRE_PX], [0, 0, 1]])
_PIXELS_TO_CELLS = np.linalg.inv(_CELLS_TO_PIXELS)
_NO_ANATOMY_BIAS = 1  # marks a warped cell that has no descriptor; real biases are smaller


@dataclass(frozen=True)
class Alignment:
    """A moving feature map aligned on a fixed one. Arrays are indexed by the moving map's cells."""

    affine: Transform  # moving pixels to fixed pixels
    flow: Array  # (rows, columns, 2): the position of each cell, in fixed pixels
    similarity: Array  # (rows, columns): cosine similarity less both biases; NaN where either map has no anatomy

    @property
    def is_aligned(self) -> Array:
        """The boolean mask of cells that show anatomy in both maps."""
        return np.isfinite(self.similarity)


def align_feature_maps(
    moving: FeatureMap, fixed: FeatureMap, consensus: Consensus, parameters: AlignmentParameters
) -> Alignment:
    """Return the alignment that starts from the keypoint correspondences of `consensus`."""
    affine, flow, similarity = _align_cells(
        moving.descriptors,
        moving.similarity_bias.astype(np.float32),
        moving.valid,
        fixed.descriptors,
        fixed.similarity_bias.astype(np.float32),
        fixed.valid,
        (consensus.sources - _CELL_CENTRE_PX) / CELL_SIZE_PX,
        (consensus.targets - _CELL_CENTRE_PX) / CELL_SIZE_PX,
        consensus.weights,
        parameters.strain,
        np.array(parameters.search_radii),
        parameters.pooling_radius,
    )
    return Alignment(_CELLS_TO_PIXELS @ affine @ _PIXELS_TO_CELLS, flow * CELL_SIZE_PX + _CELL_CENTRE_PX, similarity)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"})
def _align_cells(
    moving: Array,
    moving_bias: Array,
    moving_valid: Array,
    fixed: Array,
    fixed_bias: Array,
    fixed_valid: Array,
    sources: Points,
    targets: Points,
    weights: Array,
    strain: float,
    search_radii: Array,
    pooling_radius: int,
) -> tuple[Transform, Array, Array]:
    """Return the fields of an Alignment, with every coordinate in cells.

    Each round warps the fixed descriptors, finds each cell's best shift within the round's radius, and refits.
    """
    row_count, column_count, _ = moving.shape
    unit_descriptors = moving * np.float32(1 / DESCRIPTOR_SCALE)
    cells = np.empty((row_count, column_count, 2))
    for y in range(row_count):
        for x in range(column_count):
            cells[y, x, 0] = x
            cells[y, x, 1] = y
    affine = _fit_robust_affine(sources, targets, weights, 1.5, strain)
    residual_flow = np.zeros((row_count, column_count, 2), np.float32)
    for radius in search_radii:
        warped, warped_bias = _warp_descriptors(fixed, fixed_bias, fixed_valid, affine, residual_flow, radius)
        volume = _correlate_shifts(unit_descriptors, moving_bias, moving_valid, warped, warped_bias, radius)
        positions, confidence = _find_peaks(_filter_triangular(volume, pooling_radius), radius)
        for y in range(row_count):
            for x in range(column_count):
                shifted_x = x + positions[y, x, 0]
                shifted_y = y + positions[y, x, 1]
                for axis in range(2):
                    affine_position = affine[axis, 0] * shifted_x + affine[axis, 1] * shifted_y + affine[axis, 2]
                    positions[y, x, axis] = affine_position + residual_flow[y, x, axis]
        confidence *= moving_valid
        affine = _fit_robust_affine(cells.reshape(-1, 2), positions.reshape(-1, 2), confidence.ravel(), 1.0, 4 * strain)
        residual_flow = _compute_residual_flow(positions, confidence, affine)

    warped, warped_bias = _warp_descriptors(fixed, fixed_bias, fixed_valid, affine, residual_flow, 0)
    flow = np.empty((row_count, column_count, 2))
    similarity = np.full((row_count, column_count), np.nan, np.float32)
    for y in range(row_count):
        for x in range(column_count):
            for axis in range(2):
                affine_position = affine[axis, 0] * x + affine[axis, 1] * y + affine[axis, 2]
                flow[y, x, axis] = affine_position + residual_flow[y, x, axis]
            if moving_valid[y, x] and warped_bias[y, x] < _NO_ANATOMY_BIAS:
                cosine = _compute_dot(unit_descriptors[y, x], warped[y, x])
                similarity[y, x] = cosine - moving_bias[y, x] - warped_bias[y, x]
    return affine, flow, similarity


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _compute_dot(first: Array, second: Array) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _fit_robust_affine(sources: Points, targets: Points, weights: Array, error: float, strain: float) -> Transform:
    """Return an affine transform by Cauchy-reweighted least squares, regularised towards a translation.

    `error` is the expected residual of an inlier, in cells, and `strain` the prior deviation of the linear part.
    In the weighted sums, (x, y) is a source and (u, v) its displacement.
    """
    affine = np.eye(3)
    prior = (error / strain) ** 2
    for iteration in range(4):
        sum_w = sum_ww = sum_x = sum_y = sum_u = sum_v = xx = xy = yy = xu = yu = xv = yv = 1e-12
        for i in range(len(weights)):
            x, y = sources[i, 0], sources[i, 1]
            u, v = targets[i, 0] - x, targets[i, 1] - y
            w = weights[i]
            if iteration:
                error_x = affine[0, 0] * x + affine[0, 1] * y + affine[0, 2] - targets[i, 0]
                error_y = affine[1, 0] * x + affine[1, 1] * y + affine[1, 2] - targets[i, 1]
                w /= 1 + (error_x * error_x + error_y * error_y) / error**2
            sum_w, sum_ww = sum_w + w, sum_ww + w * w
            sum_x, sum_y = sum_x + w * x, sum_y + w * y
            sum_u, sum_v = sum_u + w * u, sum_v + w * v
            xx, xy, yy = xx + w * x * x, xy + w * x * y, yy + w * y * y
            xu, yu = xu + w * x * u, yu + w * y * u
            xv, yv = xv + w * x * v, yv + w * y * v
        ridge = prior * sum_ww / sum_w + 1e-9
        xx = xx - sum_x * sum_x / sum_w + ridge
        xy = xy - sum_x * sum_y / sum_w
        yy = yy - sum_y * sum_y / sum_w + ridge
        determinant = xx * yy - xy * xy
        for axis, (total, x_moment, y_moment) in enumerate(((sum_u, xu, yu), (sum_v, xv, yv))):
            x_covariance = x_moment - sum_x * total / sum_w
            y_covariance = y_moment - sum_y * total / sum_w
            x_slope = (yy * x_covariance - xy * y_covariance) / determinant
            y_slope = (xx * y_covariance - xy * x_covariance) / determinant
            affine[axis, 0] = x_slope
            affine[axis, 1] = y_slope
            affine[axis, axis] += 1
            affine[axis, 2] = (total - x_slope * sum_x - y_slope * sum_y) / sum_w
    return affine


@njit(cache=True, nogil=True, fastmath=True)
def _warp_descriptors(
    fixed: Array, bias: Array, valid: Array, affine: Transform, residual_flow: Array, margin: int
) -> tuple[Array, Array]:
    """Return the fixed map's unit descriptors and biases, interpolated on the moving grid plus `margin` cells."""
    row_count, column_count, _ = residual_flow.shape
    height, width, depth = fixed.shape
    descriptors = np.zeros((row_count + 2 * margin, column_count + 2 * margin, depth), np.float32)
    warped_bias = np.full(descriptors.shape[:2], _NO_ANATOMY_BIAS, np.float32)
    for y in range(-margin, row_count + margin):
        for x in range(-margin, column_count + margin):
            clamped_y = min(max(y, 0), row_count - 1)
            clamped_x = min(max(x, 0), column_count - 1)
            u = affine[0, 0] * x + affine[0, 1] * y + affine[0, 2] + residual_flow[clamped_y, clamped_x, 0]
            v = affine[1, 0] * x + affine[1, 1] * y + affine[1, 2] + residual_flow[clamped_y, clamped_x, 1]
            if not (-0.5 < u < width - 0.5 and -0.5 < v < height - 0.5):
                continue
            left, top = int(u + 1) - 1, int(v + 1) - 1
            coverage = 0.0
            bias_sum = 0.0
            descriptor = descriptors[y + margin, x + margin]
            for row in range(max(top, 0), min(top + 2, height)):
                for column in range(max(left, 0), min(left + 2, width)):
                    if valid[row, column]:
                        fraction = (1 - abs(u - column)) * (1 - abs(v - row))
                        coverage += fraction
                        bias_sum += fraction * bias[row, column]
                        source = fixed[row, column]
                        weight = np.float32(fraction)
                        for i in range(depth):
                            descriptor[i] += weight * np.float32(source[i])
            if coverage > 0.3:
                inverse_norm = np.float32(1 / np.sqrt(_compute_dot(descriptor, descriptor) + 1e-6))
                for i in range(depth):
                    descriptor[i] *= inverse_norm
                warped_bias[y + margin, x + margin] = bias_sum / coverage
    return descriptors, warped_bias


@njit(cache=True, nogil=True, fastmath=True)
def _correlate_shifts(
    moving: Array, moving_bias: Array, valid: Array, warped: Array, warped_bias: Array, radius: int
) -> Array:
    """Return squared similarities, shape (rows, columns, shifts), so that a few good cells outweigh many weak ones."""
    row_count, column_count, _ = moving.shape
    side = 2 * radius + 1
    volume = np.zeros((row_count, column_count, side * side), np.float32)
    for y in range(row_count):
        for x in range(column_count):
            if valid[y, x]:
                for dy in range(side):
                    for dx in range(side):
                        bias = warped_bias[y + dy, x + dx]
                        if bias < _NO_ANATOMY_BIAS:
                            similarity = _compute_dot(moving[y, x], warped[y + dy, x + dx]) - moving_bias[y, x] - bias
                            volume[y, x, dy * side + dx] = max(similarity, 0) ** 2
    return volume


@njit(cache=True, nogil=True, fastmath=True)
def _filter_triangular(values: Array, radius: int) -> Array:
    """Convolve the first two axes of `values` with a separable triangular kernel of peak 1."""
    row_count, column_count, depth = values.shape
    flattened = values.reshape(row_count, column_count * depth)
    row_filtered = np.zeros_like(flattened)
    filtered = np.zeros_like(flattened)
    for offset in range(-radius, radius + 1):
        weight = np.float32(1 - abs(offset) / (radius + 1))
        length = (column_count - abs(offset)) * depth
        for y in range(row_count):
            target = row_filtered[y, max(-offset, 0) * depth :]
            source = flattened[y, max(offset, 0) * depth :]
            for i in range(length):
                target[i] += weight * source[i]
    for offset in range(-radius, radius + 1):
        weight = np.float32(1 - abs(offset) / (radius + 1))
        for y in range(max(-offset, 0), min(row_count - offset, row_count)):
            target = filtered[y]
            source = row_filtered[y + offset]
            for i in range(len(target)):
                target[i] += weight * source[i]
    return filtered.reshape(row_count, column_count, depth)


@njit(cache=True, nogil=True, fastmath=True)
def _find_peaks(volume: Array, radius: int) -> tuple[Array, Array]:
    """Return each cell's best shift, refined by a parabola, and its confidence: the squared excess over the mean."""
    row_count, column_count, shift_count = volume.shape
    side = 2 * radius + 1
    shifts = np.zeros((row_count, column_count, 2))
    confidence = np.zeros((row_count, column_count))
    for y in range(row_count):
        for x in range(column_count):
            scores = volume[y, x]
            best = shift_count // 2
            peak = scores[best]
            total = np.float32(0)
            for shift in range(shift_count):
                total += scores[shift]
                if scores[shift] > peak:
                    best = shift
                    peak = scores[shift]
            confidence[y, x] = (peak - total / shift_count) ** 2
            for axis, (index, stride) in enumerate(((best % side, 1), (best // side, side))):
                shifts[y, x, axis] = index - radius
                if 0 < index < side - 1:
                    before = np.sqrt(scores[best - stride])
                    after = np.sqrt(scores[best + stride])
                    shifts[y, x, axis] += 0.5 * (after - before) / (2 * np.sqrt(peak) - before - after + 1e-6)
    return shifts, confidence


@njit(cache=True, nogil=True, fastmath=True)
def _compute_residual_flow(positions: Array, confidence: Array, affine: Transform) -> Array:
    """Return `positions` less `affine`, smoothed, and shrunk to zero where no nearby cell has confidence."""
    row_count, column_count = confidence.shape
    sums = np.empty((row_count, column_count, 3), np.float32)
    for y in range(row_count):
        for x in range(column_count):
            residual_x = positions[y, x, 0] - affine[0, 0] * x - affine[0, 1] * y - affine[0, 2]
            residual_y = positions[y, x, 1] - affine[1, 0] * x - affine[1, 1] * y - affine[1, 2]
            weight = confidence[y, x] / (1 + (residual_x * residual_x + residual_y * residual_y) / 4)
            sums[y, x, 0] = weight * residual_x
            sums[y, x, 1] = weight * residual_y
            sums[y, x, 2] = weight
    sums = _filter_triangular(sums, 2)
    prior_weight = 0.03 * sums[:, :, 2].mean() + 1e-9
    residual_flow = np.empty((row_count, column_count, 2), np.float32)
    for y in range(row_count):
        for x in range(column_count):
            for axis in range(2):
                residual_flow[y, x, axis] = sums[y, x, axis] / (sums[y, x, 2] + prior_weight)
    return residual_flow
