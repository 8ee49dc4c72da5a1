"""Segmentation of root fillings by ridge detection.

A root filling is often no brighter than the neck of the tooth, so a histogram does not separate it. It is a narrow
bright ridge that stays straight for several millimetres. Trabecular bone does not, and the dentine beside an
unfilled canal is wider.
"""

import cv2
import numpy as np

from matching.engine.extraction.dental.patches import PIXELS_PER_MM, ToothPatch, create_square_kernel
from matching.engine.types.geometry import Array

LEVELS_PER_UNIT = 32  # uint8 levels per unit of patch intensity; morphology is several times faster on uint8
MIN_SEGMENTATION_DEPTH_MM = 5  # the enamel on either side of the crown is also a ridge
MIN_DETECTION_DEPTH_MM = 7  # down to this depth, so is the side wall of a filling
EDGE_HEIGHT_FRACTION = 0.4  # of the ridge's peak height, at the edge of a root filling

# The minimum ridge height along a 3 mm line, in patch intensity.
MIN_HEIGHT_UNRESTORED = 1.9  # in a tooth without a coronal restoration
MIN_HEIGHT_RESTORED = 1.15  # in a tooth with one, which every root filling needs to seal its access cavity
MIN_HEIGHT_AFTER_DETECTION = 0.45  # in a tooth where a root filling has been detected


def _create_line_kernel(degrees: float) -> Array:
    """Return a 3 mm linear structuring element at `degrees` from the vertical."""
    half_extent = 1.5 * PIXELS_PER_MM * np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    x, y = half_extent.astype(int).tolist()
    kernel = np.zeros((2 * y + 1, 2 * abs(x) + 1), np.uint8)
    return cv2.line(kernel, (abs(x) - x, 0), (abs(x) + x, 2 * y), 1)


LINE_KERNELS = [_create_line_kernel(degrees) for degrees in range(-36, 37, 12)]


def segment_root_fillings(patch: ToothPatch, *, is_restored: bool) -> Array:
    """Return the uint8 mask of the root fillings in `patch`. `is_restored` lowers the detection threshold."""
    intensity = patch.intensity
    # Closing the dark canal and periodontal ligament keeps the dentine between them from forming a ridge.
    closed = cv2.morphologyEx(intensity, cv2.MORPH_CLOSE, create_square_kernel(1.2)[:1])
    ridge_heights = np.minimum(
        _quantise_heights(intensity - _estimate_background(closed, 3)),
        _quantise_heights(intensity - _estimate_background(intensity, 1.6)),
    )
    interior_heights = ridge_heights * (patch.interior_mask & (patch.depth_mm > MIN_DETECTION_DEPTH_MM))
    max_level = max(cv2.erode(interior_heights, kernel, borderValue=0).max() for kernel in LINE_KERNELS)
    min_height = MIN_HEIGHT_RESTORED if is_restored else MIN_HEIGHT_UNRESTORED
    if max_level / LEVELS_PER_UNIT < min_height:
        return np.zeros_like(patch.tooth_mask)

    ridge_heights *= patch.tooth_mask & (patch.depth_mm > MIN_SEGMENTATION_DEPTH_MM)
    line_heights = np.max([cv2.morphologyEx(ridge_heights, cv2.MORPH_OPEN, kernel) for kernel in LINE_KERNELS], axis=0)
    is_ridge = line_heights > LEVELS_PER_UNIT * MIN_HEIGHT_AFTER_DETECTION
    # Each ridge is grown sideways until the height falls to EDGE_HEIGHT_FRACTION of its peak.
    heights = _quantise_heights(intensity - _estimate_background(intensity, 3))
    peak_heights = cv2.dilate(heights * is_ridge, create_square_kernel(1.2))
    return patch.tooth_mask & (peak_heights > 0) & (heights > EDGE_HEIGHT_FRACTION * peak_heights)


def _estimate_background(intensity: Array, width_mm: float) -> Array:
    """Return the horizontal opening of `intensity`, which removes bright structures narrower than `width_mm`."""
    return cv2.morphologyEx(intensity, cv2.MORPH_OPEN, create_square_kernel(width_mm)[:1])


def _quantise_heights(differences: Array) -> Array:
    return cv2.convertScaleAbs(np.maximum(differences, 0), alpha=LEVELS_PER_UNIT)
