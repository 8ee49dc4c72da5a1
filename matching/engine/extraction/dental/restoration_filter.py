"""Removal of false restorations from a panoramic, by classifying each tooth as restored or not.

Many panoramics are sharpened or equalised, which gives enamel the brightness and the edges of a filling. No
threshold separates the two in such images, but a network that receives the whole tooth does.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import expit

from matching.engine.extraction import networks
from matching.engine.types.dentition import Jaw, Restoration, Tooth
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array, Image, Points, get_size, transform_points
from matching.engine.types.view_estimate import ViewEstimate

PIXELS_PER_MM = 3.0
CROP_SIZE_PX = (48, 96)  # 16 x 32 mm
MIN_RESTORED_PROBABILITY = 0.3


def filter_restorations(
    restorations: Sequence[Restoration], image: Image, teeth: Sequence[Tooth], view_estimate: ViewEstimate
) -> tuple[Restoration, ...]:
    """Return the `restorations` whose tooth reaches MIN_RESTORED_PROBABILITY. Only panoramics are filtered."""
    if view_estimate.view is not View.PANORAMIC or not restorations:
        return tuple(restorations)
    tooth_indices = sorted({restoration.tooth for restoration in restorations if restoration.tooth is not None})
    to_upright = view_estimate.upright.compute_transform(get_size(image))
    upright_image = apply_antialias_filter(view_estimate.upright.apply(image), view_estimate.pixels_per_mm)
    crops = []
    for index in tooth_indices:
        outline = transform_points(teeth[index].outline, to_upright)
        crops.append(crop_tooth(upright_image, outline, teeth[index].jaw, view_estimate.pixels_per_mm))
    logits = networks.run_network("restored", np.array(crops))[0][:, 0]
    probabilities: dict[int | None, float] = dict(zip(tooth_indices, expit(logits), strict=True))
    return tuple(
        restoration for restoration in restorations if probabilities[restoration.tooth] >= MIN_RESTORED_PROBABILITY
    )


def apply_antialias_filter(image: Image, pixels_per_mm: float) -> Image:
    """Return `image` blurred so that `crop_tooth` can downsample it without aliasing."""
    kernel_size = round(pixels_per_mm / PIXELS_PER_MM) | 1
    return cv2.blur(image, (kernel_size, kernel_size))


def crop_tooth(image: Image, outline: Points, jaw: Jaw, pixels_per_mm: float) -> Array:
    """Return the (2, height, width) intensity and mask of one tooth of an upright `image`, crown at the top."""
    scale = PIXELS_PER_MM / pixels_per_mm * np.array([1, -1 if jaw is Jaw.UPPER else 1])
    centre = (outline.min(axis=0) + outline.max(axis=0)) / 2
    to_crop = np.column_stack([np.diag(scale), np.divide(CROP_SIZE_PX, 2) - scale * centre])
    intensity = cv2.warpAffine(image, to_crop, CROP_SIZE_PX, borderMode=cv2.BORDER_REPLICATE)
    crop_outline = transform_points(outline, to_crop).round().astype(np.int32)
    mask = cv2.fillPoly(np.zeros_like(intensity), [crop_outline], (1,))
    return np.stack([intensity, mask])
