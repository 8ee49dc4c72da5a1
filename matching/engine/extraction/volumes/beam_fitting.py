"""2D-to-3D registration: the beam angles at which a scan reproduces a radiograph.

Once the radiograph is aligned with the image plane, turning the beam only shifts each layer of the slab in proportion
to its depth. So one pass through the volume serves every angle that is tried.
"""

from dataclasses import dataclass, replace
from itertools import product

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import softmax

from matching.engine.extraction.volumes.projector import RAYS_PER_MM, get_layer_depths, interpolate_angles
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array
from matching.engine.types.projection import Beam

BAND_SIGMAS_PX = (1.2, 3.0)  # the finest detail that a CT resolves
CONTRAST_WINDOW_PX = 15
CONTRAST_FLOOR = 0.1  # fraction of the mean energy; keeps flat regions from being amplified
MAX_SHIFT_PX = 5  # residual misalignment of a window
MIN_WINDOW_PX = 3000
PANORAMIC_JAW_HEIGHT_MM = 32
PANORAMIC_SMOOTHING_KNOTS = 0.5
SOFTMAX_TEMPERATURE = 0.01  # of correlation; interpolates between the angles that were tried
SLOPE_COST = 0.02  # correlation per squared change of slope, so that a featureless window keeps its angle
MAX_ANGLE_DEGREES = 55

Window = tuple[slice, slice]


@dataclass(frozen=True)
class SlopeGrid:
    """The changes in the tangents of a beam's angles that are tried."""

    step: float
    horizontal_radius: int  # steps on each side
    vertical_radius: int


def fit_beam(beam: Beam, layers: Array, target: Array, grid: SlopeGrid) -> Beam:
    """Return `beam` at the angles whose projection correlates best with `target`.

    `layers` is the result of `project_layers` for `beam`. `target` is the radiograph, warped to the same pixels, and
    is NaN where it shows nothing.
    """
    is_known = np.isfinite(target)
    if is_known.sum() < MIN_WINDOW_PX:
        return beam
    # The filters must not read the edge of the radiograph.
    mask = cv2.erode(is_known.astype(np.uint8), np.ones((2 * MAX_SHIFT_PX + 1,) * 2, np.uint8), borderValue=0)
    target_detail = _normalize_contrast(_filter_band(np.where(is_known, target, np.nanmean(target))) * mask)
    windows_by_knot = _list_windows(beam, mask)

    steps = (range(-radius, radius + 1) for radius in (grid.horizontal_radius, grid.vertical_radius))
    slopes = grid.step * np.array(list(product(*steps)))
    depths_px = get_layer_depths(beam.view) * RAYS_PER_MM
    padding = int(np.ceil(depths_px.max() * slopes.max()))
    details = np.pad([_filter_band(layer) for layer in layers], ((0, 0), (padding, padding), (padding, padding)))
    correlations = np.zeros((len(slopes), len(windows_by_knot)))
    for index, slope in enumerate(slopes):
        offsets = padding - np.round(np.outer(depths_px, slope)).astype(int)
        detail = np.pad(_normalize_contrast(_sum_shifted(details, offsets, target.shape)), MAX_SHIFT_PX)
        for knot, windows in enumerate(windows_by_knot):
            peaks = [_correlate_window(detail, target_detail, window) / mask[window].sum() for window in windows]
            correlations[index, knot] = np.mean(peaks) if peaks else 0

    correlations = ndimage.gaussian_filter1d(correlations, PANORAMIC_SMOOTHING_KNOTS, axis=1)
    correlations -= SLOPE_COST * np.square(slopes).sum(axis=1, keepdims=True)
    horizontal_slopes, vertical_slopes = slopes.T @ softmax(correlations / SOFTMAX_TEMPERATURE, axis=0)
    return replace(
        beam,
        horizontal_degrees=_add_slopes(beam.horizontal_degrees, horizontal_slopes),
        vertical_degrees=_add_slopes(beam.vertical_degrees, vertical_slopes),
    )


def _list_windows(beam: Beam, mask: Array) -> list[list[Window]]:
    """Return the regions that decide each of the beam's horizontal angles. The jaws of a panoramic shift separately."""
    height, width = mask.shape
    if beam.view != View.PANORAMIC:
        windows_by_knot = [[(slice(0, height), slice(0, width))]]
    else:
        occlusal_row = round(height / 2 + beam.height_mm * RAYS_PER_MM)
        jaw_height = round(PANORAMIC_JAW_HEIGHT_MM * RAYS_PER_MM)
        rows = (slice(occlusal_row - jaw_height, occlusal_row), slice(occlusal_row, occlusal_row + jaw_height))
        knots, spacing = np.linspace(0, width, len(beam.horizontal_degrees), retstep=True)
        columns = [slice(max(round(knot - spacing / 2), 0), min(round(knot + spacing / 2), width)) for knot in knots]
        windows_by_knot = [[(row, column) for row in rows] for column in columns]
    return [[window for window in windows if mask[window].sum() >= MIN_WINDOW_PX] for windows in windows_by_knot]


def _filter_band(image: Array) -> Array:
    fine, coarse = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma) for sigma in BAND_SIGMAS_PX)
    return fine - coarse


def _normalize_contrast(detail: Array) -> Array:
    """Return `detail` at about unit local variance, so that bone counts as much as enamel and metal."""
    energy = cv2.blur(detail * detail, (CONTRAST_WINDOW_PX, CONTRAST_WINDOW_PX))
    normalized: Array = detail / np.sqrt(energy + np.float32(CONTRAST_FLOOR * energy.mean() + 1e-12))
    return normalized


def _sum_shifted(layers: Array, offsets: Array, shape: tuple[int, ...]) -> Array:
    total = np.zeros(shape, np.float32)
    for layer, (left, top) in zip(layers, offsets, strict=True):
        total += layer[top : top + shape[0], left : left + shape[1]]
    return total


def _correlate_window(padded_detail: Array, target_detail: Array, window: Window) -> float:
    """Return the largest sum of products over the shifts of a window."""
    rows, columns = (slice(part.start, part.stop + 2 * MAX_SHIFT_PX) for part in window)
    return float(cv2.matchTemplate(padded_detail[rows, columns], target_detail[window], cv2.TM_CCORR).max())


def _add_slopes(degrees: tuple[float, ...], slopes: Array) -> tuple[float, ...]:
    tangents = np.tan(np.radians(interpolate_angles(degrees, np.linspace(0, 1, len(slopes))))) + slopes
    return tuple(np.degrees(np.arctan(tangents)).clip(-MAX_ANGLE_DEGREES, MAX_ANGLE_DEGREES).round(1).tolist())
