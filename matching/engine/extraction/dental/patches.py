"""An upright patch around each tooth, at a fixed scale and with contrast normalised across radiographs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from matching.engine.extraction.dental.diffusion import diffuse_image
from matching.engine.extraction.view_classifier import resize_image
from matching.engine.types.dentition import Jaw, Tooth
from matching.engine.types.enums import View
from matching.engine.types.geometry import (
    Array,
    Image,
    Points,
    Transform,
    compute_resize_transform,
    get_size,
    transform_points,
)
from matching.engine.types.view_estimate import ViewEstimate

PIXELS_PER_MM = 7  # a thin root filling is then 3 pixels wide
MARGIN_PX = 1.5 * PIXELS_PER_MM
MAX_IMAGE_SIDE_PX = 400 * PIXELS_PER_MM  # wider than any radiograph; bounds the cost of a wrong scale estimate
MIN_TOOTH_AREA_PX = 4 * PIXELS_PER_MM**2
DIFFUSION_EDGE_THRESHOLD = 0.35  # in normalised intensity
DIFFUSION_ITERATIONS = 6

Window = tuple[slice, slice]  # rows and columns


@dataclass(frozen=True)
class ToothPatch:
    """The neighbourhood of one tooth at PIXELS_PER_MM."""

    tooth_index: int
    intensity: Image  # diffused and normalised: 1 is about the change across 0.6 mm of an unrestored tooth
    white_level: float  # the intensity of a saturated pixel
    tooth_mask: Array  # uint8; 1 inside the outline
    interior_mask: Array  # uint8; 1 away from the edges of this tooth and of its neighbours
    depth_mm: Array  # (height, 1) distance from the tip of the crown
    to_image: Transform


def iter_tooth_patches(image: Image, teeth: Sequence[Tooth], view_estimate: ViewEstimate) -> Iterator[ToothPatch]:
    """Yield a patch for each of `teeth` whose area inside `image` exceeds MIN_TOOTH_AREA_PX."""
    scale = min(PIXELS_PER_MM / view_estimate.pixels_per_mm, MAX_IMAGE_SIDE_PX / max(image.shape))
    width, height = (max(round(side * scale), 1) for side in get_size(image))
    upright_image = view_estimate.upright.apply(resize_image(image, (width, height)))
    resize_transform = compute_resize_transform(get_size(image), (width, height))
    to_upright = view_estimate.upright.compute_transform((width, height)) @ resize_transform
    outlines = [transform_points(tooth.outline, to_upright) for tooth in teeth]
    windows = [_compute_window(outline, upright_image) for outline in outlines]
    masks = [_rasterise_outline(outline, window) for outline, window in zip(outlines, windows)]
    tooth_counts = np.zeros(upright_image.shape, np.uint8)  # the number of teeth that contain each pixel
    for window, mask in zip(windows, masks):
        tooth_counts[window] += mask
    if not tooth_counts[::3, ::3].any():  # the grid that `_estimate_contrast` samples
        return
    contrast = np.float32(_estimate_contrast(upright_image, tooth_counts, view_estimate.view))
    for index, (tooth, outline, window, mask) in enumerate(zip(teeth, outlines, windows, masks)):
        if mask.sum() <= MIN_TOOTH_AREA_PX:
            continue
        rows, columns = window
        tip_y = outline[:, 1].max() if tooth.jaw is Jaw.UPPER else outline[:, 1].min()
        patch_to_upright = np.array([[1.0, 0, columns.start], [0, 1, rows.start], [0, 0, 1]])
        yield ToothPatch(
            tooth_index=index,
            intensity=diffuse_image(upright_image[window] / contrast, DIFFUSION_EDGE_THRESHOLD, DIFFUSION_ITERATIONS),
            white_level=1 / float(contrast),
            tooth_mask=mask,
            interior_mask=cv2.erode(mask & (tooth_counts[window] == 1), create_square_kernel(1.4)),
            depth_mm=np.abs(np.arange(rows.start, rows.stop) - tip_y)[:, None] / PIXELS_PER_MM,
            to_image=np.linalg.inv(to_upright) @ patch_to_upright,
        )


def create_square_kernel(side_mm: float) -> Array:
    """Return a square structuring element with an odd number of pixels on each side."""
    side_px = 2 * round(side_mm * PIXELS_PER_MM / 2) + 1
    return np.ones((side_px, side_px), np.uint8)


def _compute_window(outline: Points, image: Image) -> Window:
    left, top = np.clip(outline.min(axis=0) - MARGIN_PX, 0, get_size(image)).astype(int)
    right, bottom = np.clip(outline.max(axis=0) + MARGIN_PX, 0, get_size(image)).astype(int)
    return slice(top, bottom), slice(left, right)


def _rasterise_outline(outline: Points, window: Window) -> Array:
    rows, columns = window
    mask = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    if mask.size:
        fixed_point_outline = np.round((outline - (columns.start, rows.start)) * 8).astype(np.int32)
        cv2.fillPoly(mask, [fixed_point_outline], 1, shift=3)
    return mask


def _estimate_contrast(image: Image, tooth_counts: Array, view: View) -> float:
    """Return the intensity unit of the patches, from the geometric mean of three measures of contrast.

    They are the median gradient in the teeth, the teeth's intensity above the darkest tissue, and their intensity
    below white, scaled to be about equal on a typical radiograph. Some machine's processing distorts each of them.
    In an equalised or sharpened image, enamel has edges as strong as a filling's, and only the gradient shows this.
    """
    dark_level = float(np.percentile(image[::6, ::6], 3))
    left, top, width, height = cv2.boundingRect(tooth_counts)
    window = slice(top - top % 3, top + height), slice(left - left % 3, left + width)
    region = image[window]
    is_tooth = tooth_counts[window][::3, ::3] > 0
    gradients = cv2.morphologyEx(cv2.GaussianBlur(region, (7, 7), 1.2), cv2.MORPH_GRADIENT, create_square_kernel(0.6))
    median_gradient = max(float(np.median(gradients[::3, ::3][is_tooth])), 0.004)
    tooth_level = float(np.median(region[::3, ::3][is_tooth]))
    range_above_dark = max(tooth_level - dark_level, 0.05)
    range_below_white = max(1 - tooth_level, 0.05)
    mean_contrast = float(np.cbrt(median_gradient * range_above_dark / 10 * range_below_white / 9))
    # On a panoramic, the cheek and the ghost image of the other side overlap the enamel and make it appear denser.
    if view is View.PANORAMIC:
        return max(mean_contrast, 0.9 * median_gradient)
    return max(0.85 * mean_contrast, 0.7 * median_gradient)
