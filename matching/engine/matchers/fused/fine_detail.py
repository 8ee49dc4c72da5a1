"""Pixel-level agreement of bone and root texture between two aligned feature maps."""

from functools import lru_cache

import cv2
import numpy as np
from numba import njit

from matching.engine.matchers.fused.alignment import Alignment
from matching.engine.matchers.fused.metal import find_metal_margins
from matching.engine.matchers.fused.parameters import FineScoreParameters, MatcherParameters
from matching.engine.types.feature_map import CELL_SIZE_PX, FeatureMap, average_pool
from matching.engine.types.geometry import Array, get_size

DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
WINDOW_CELLS = 3  # side of the square over which correlations are pooled
NOISE_VARIANCE = 0.5  # in squared grey levels; keeps flat regions from being amplified


def correlate_fine_detail(
    moving: FeatureMap, fixed: FeatureMap, alignment: Alignment, parameters: MatcherParameters
) -> tuple[Array, Array]:
    """Return the texture correlation around each moving cell in its worst direction, with and without metal.

    Both arrays have shape (rows, columns), and are NaN where either image shows no anatomy. Any two roots have similar
    edges, but an edge correlates only across itself. Bone correlates in every direction, and only with the same bone.
    """
    fine_score = parameters.fine_score
    flow = cv2.resize(alignment.flow.astype(np.float32), get_size(moving.image))
    warped = cv2.remap(fixed.image, flow[..., 0], flow[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    is_shared = cv2.erode(alignment.is_aligned.astype(np.uint8), np.ones((2, 2), np.uint8)) > 0
    moving_ridges = _get_cached_ridges(moving.image.tobytes(), len(moving.image), fine_score)
    volume = _multiply_shifted(moving_ridges, _compute_ridges(warped, fine_score), fine_score.max_shift_px)
    volume *= is_shared[..., None, None]

    # A cell's shift is chosen by its neighbours alone, since the best of many shifts would favour an impostor.
    totals = volume.sum(-1)
    shifts = (WINDOW_CELLS**2 * _average_window(totals) - totals).argmax(-1)
    products = np.take_along_axis(volume, shifts[..., None, None], 2)[:, :, 0]

    def pool_worst_direction(values: Array) -> Array:
        by_direction = _average_window(values).reshape(*is_shared.shape, len(fine_score.bands), len(DIRECTIONS))
        return np.where(is_shared, by_direction.min(-1).mean(-1), np.nan)

    is_metal = find_metal_margins(moving.image, parameters.metal) & find_metal_margins(warped, parameters.metal)
    is_metal_free = average_pool(is_metal, CELL_SIZE_PX) == 0
    return pool_worst_direction(products), pool_worst_direction(products * is_metal_free[..., None])


def _average_window(values: Array) -> Array:
    return cv2.blur(values, (WINDOW_CELLS, WINDOW_CELLS), borderType=cv2.BORDER_CONSTANT)


def _compute_ridges(image: Array, parameters: FineScoreParameters) -> Array:
    """Return contrast-normalised second differences, shape (bands * directions, height, width).

    The result is padded by `max_shift_px` on each side.
    """
    height, width = image.shape
    padding = parameters.max_shift_px
    responses = np.zeros(
        (len(parameters.bands), len(DIRECTIONS), height + 2 * padding, width + 2 * padding), np.float32
    )
    offsets = np.arange(-1, 2)
    for (sigma_px, step_px), band_responses in zip(parameters.bands, responses, strict=True):
        smoothed = cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma_px)
        for (dx, dy), response in zip(DIRECTIONS, band_responses, strict=True):
            kernel = np.zeros((2 * step_px + 1,) * 2, np.float32)
            kernel[step_px + step_px * dy * offsets, step_px + step_px * dx * offsets] = -1, 2, -1
            ridge = cv2.filter2D(smoothed, -1, kernel)
            local_rms = np.sqrt(cv2.blur(ridge * ridge, (4 * step_px + 3,) * 2) + NOISE_VARIANCE)
            np.divide(ridge, local_rms, out=response[padding:-padding, padding:-padding])
    return responses.reshape(-1, *responses.shape[2:])


@lru_cache(6)
def _get_cached_ridges(pixels: bytes, height: int, parameters: FineScoreParameters) -> Array:
    """Cache `_compute_ridges`, since the same few poses are compared with one record after another."""
    return _compute_ridges(np.frombuffer(pixels, np.uint8).reshape(height, -1), parameters)


@njit(cache=True, nogil=True, fastmath=True)
def _multiply_shifted(moving: Array, fixed: Array, max_shift_px: int) -> Array:
    """Return the mean product over each cell for every shift of `fixed`, shape (rows, columns, shifts, channels)."""
    channel_count = len(moving)
    height = moving.shape[1] - 2 * max_shift_px
    width = moving.shape[2] - 2 * max_shift_px
    side = 2 * max_shift_px + 1
    volume = np.empty((height // CELL_SIZE_PX, width // CELL_SIZE_PX, side * side, channel_count), np.float32)
    column_sums = np.empty(width, np.float32)
    for channel in range(channel_count):
        for row in range(height // CELL_SIZE_PX):
            for shift in range(side * side):
                shift_y, shift_x = divmod(shift, side)
                column_sums[:] = 0
                for y in range(row * CELL_SIZE_PX, (row + 1) * CELL_SIZE_PX):
                    moving_row = moving[channel, y + max_shift_px, max_shift_px:]
                    fixed_row = fixed[channel, y + shift_y, shift_x:]
                    for x in range(width):
                        column_sums[x] += moving_row[x] * fixed_row[x]
                for column in range(width // CELL_SIZE_PX):
                    total = np.float32(0)
                    for x in range(CELL_SIZE_PX):
                        total += column_sums[column * CELL_SIZE_PX + x]
                    volume[row, column, shift, channel] = total / CELL_SIZE_PX**2
    return volume
