"""Limits on the evidence from metal. Two people can have the same implant, so its shape is class evidence."""

import cv2
import numpy as np

from matching.engine.matchers.fused.parameters import MetalParameters
from matching.engine.types.geometry import Array

GREY_RANGE_PERCENTILES = (5, 99)


def find_metal_margins(image: Array, parameters: MetalParameters) -> Array:
    """Return the boolean mask of abrupt edges around thick, nearly white regions of a uint8 image.

    Pixels of value 0 lie outside the radiograph.
    """
    samples = image[::3, ::3]
    dark, bright = np.percentile(samples[samples > 0], GREY_RANGE_PERCENTILES) if samples.any() else (0, 0)
    is_bright = image > dark + parameters.min_level * (bright - dark)
    cores = cv2.erode(is_bright.view(np.uint8), _make_square(parameters.min_thickness_px))
    is_near_metal = cv2.dilate(cores, _make_square(2 * parameters.max_distance_px + 1)) > 0
    local_max = cv2.dilate(image, _make_square(parameters.step_width_px))
    local_min = cv2.erode(image, _make_square(parameters.step_width_px))
    is_abrupt = (local_max - local_min > parameters.min_step * (bright - dark)) & (local_min > 0)
    margins = (is_near_metal & is_abrupt).view(np.uint8)
    return cv2.dilate(margins, _make_square(2 * parameters.halo_px + 1)) > 0


def compute_credited_fraction(detail: float, bone_detail: float, parameters: MetalParameters) -> float:
    """Return the fraction of a match that is evidence, given its fine-detail term with and without metal.

    Metal can support what bone shows, but not replace it.
    """
    if bone_detail >= parameters.min_bone_fraction * detail:
        return 1.0
    bone_fraction = bone_detail / detail
    return max(bone_fraction, (bone_fraction / parameters.min_bone_fraction) ** 2)


def _make_square(side_px: int) -> Array:
    return np.ones((side_px, side_px), np.uint8)
