"""Segmentation of fillings, crowns and root fillings (Chen and Jain 2005, section 2).

Each tooth is diffused, a Gaussian mixture is fitted to its histogram, and the brightest component is separated at
the minimum-error threshold. In an unrestored tooth that component is enamel, so a bright region is accepted only if
the gradient at its margin is as high as a restoration's.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from matching.engine.extraction.dental.mixture import compute_min_error_threshold, fit_mixture
from matching.engine.extraction.dental.patches import (
    PIXELS_PER_MM,
    ToothPatch,
    create_square_kernel,
    iter_tooth_patches,
)
from matching.engine.extraction.dental.root_fillings import segment_root_fillings
from matching.engine.types.dentition import Restoration, Tooth, orient_clockwise
from matching.engine.types.geometry import Array, Image, Points, transform_points
from matching.engine.types.view_estimate import ViewEstimate

# In the normalised intensity of a ToothPatch.
MIN_THRESHOLD_ABOVE_DENTINE = 1.5  # a lower threshold only separates the tooth from its pulp or the background
MIN_MARGIN_GRADIENT = 3.5  # across 0.6 mm of a restoration's margin

DENSE_FRACTION = 0.55  # of the range from dentine to white
MIN_DENSE_WIDTH_MM = 4
CROWN_DEPTH_MM = 9
MIN_MARGIN_LENGTH_PX = 1.5 * PIXELS_PER_MM
MIN_REGION_AREA_PX = PIXELS_PER_MM**2
MIN_OUTLINE_AREA_PX = PIXELS_PER_MM**2 / 2


def find_restorations(image: Image, teeth: Sequence[Tooth], view_estimate: ViewEstimate) -> tuple[Restoration, ...]:
    """Return the restorations in `teeth`, outlined in the pixels of `image`."""
    restorations = []
    for patch in iter_tooth_patches(image, teeth, view_estimate):
        mask = segment_coronal_restorations(patch)
        mask |= segment_root_fillings(patch, is_restored=bool(mask.any()))
        for outline in _iter_outlines(mask):
            image_outline = orient_clockwise(transform_points(outline, patch.to_image))
            restorations.append(Restoration(image_outline, patch.tooth_index))
    return tuple(restorations)


def segment_coronal_restorations(patch: ToothPatch) -> Array:
    """Return the uint8 mask of the fillings and crowns in `patch`."""
    mask = np.zeros_like(patch.tooth_mask)
    is_interior = patch.interior_mask > 0
    if not is_interior.any():
        return mask
    # The lower quartile, because a crown can cover most of what a bitewing shows of a tooth.
    dentine_level = np.percentile(patch.intensity[is_interior], 25)
    gradients = cv2.morphologyEx(patch.intensity, cv2.MORPH_GRADIENT, create_square_kernel(0.6))
    # A crown's margin is projected edge-on and can be blurred, but enamel is never both this thick and this bright.
    dense_level = dentine_level + DENSE_FRACTION * (patch.white_level - dentine_level)
    dense_mask = (patch.intensity > dense_level) & patch.tooth_mask
    is_dense_core = cv2.erode(dense_mask, create_square_kernel(MIN_DENSE_WIDTH_MM)) > 0
    is_crown_row = patch.depth_mm[:, 0] < CROWN_DEPTH_MM
    for threshold in _compute_thresholds(patch, dentine_level):
        bright_mask = (patch.intensity > threshold).view(np.uint8)
        label_count, labels, statistics, _ = cv2.connectedComponentsWithStats(bright_mask & patch.tooth_mask)
        # The tooth's own edge also has a high gradient, so only margins in its interior are measured.
        is_margin = (bright_mask > cv2.erode(bright_mask, create_square_kernel(0.3))) & is_interior
        margin_lengths = np.bincount(labels[is_margin], minlength=label_count)
        gradient_sums = np.bincount(labels[is_margin], gradients[is_margin], label_count)
        min_gradients = np.full(label_count, MIN_MARGIN_GRADIENT)
        if not mask[is_dense_core].any():
            min_gradients[labels[is_dense_core]] /= 2
        is_accepted = gradient_sums > min_gradients * margin_lengths
        is_accepted &= margin_lengths > MIN_MARGIN_LENGTH_PX
        is_accepted &= statistics[:, cv2.CC_STAT_AREA] > MIN_REGION_AREA_PX
        # A sharp bright line that does not reach the crown is the palate or the sinus floor.
        is_accepted &= np.bincount(labels[is_crown_row].ravel(), minlength=label_count) > 0
        if is_accepted.any():
            mask |= is_accepted.take(labels)
    return mask


def _compute_thresholds(patch: ToothPatch, dentine_level: np.float32) -> list[float]:
    """Return the intensity thresholds to try, starting with that of the brightest mixture component."""
    values = patch.intensity[patch.tooth_mask > 0]
    mixture = fit_mixture(values, effective_sample_count=4 * len(values) / PIXELS_PER_MM**2)
    # Saturated metal forms its own component, so composite falls in a darker one.
    thresholds = [compute_min_error_threshold(mixture, index) for index in range(len(mixture) - 1, 0, -1)]
    # A uniform crown's component is so narrow that its threshold lies above the steepest part of the margin.
    thresholds.append((dentine_level + mixture[-1, 1]) / 2)
    return [threshold for threshold in thresholds if threshold >= dentine_level + MIN_THRESHOLD_ABOVE_DENTINE]


def _iter_outlines(mask: Array) -> Iterator[Points]:
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    for contour in contours:
        if cv2.contourArea(contour) > MIN_OUTLINE_AREA_PX:
            yield cv2.approxPolyDP(contour, 0.5, True)[:, 0].astype(float)
