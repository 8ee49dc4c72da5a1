"""Per-pixel maps of position within the tooth and the jaw, used as labels and to paint augmentations."""

from collections.abc import Sequence
from enum import IntEnum

import cv2
import numpy as np

from matching.engine.extraction.dental.numbering import ARCHES
from matching.engine.types.dentition import Jaw, Tooth
from matching.engine.types.geometry import Array, Points
from matching.lab.training.common.examples import Example

MARGIN_MM = 2.0  # distance outside a tooth that its maps cover
CROWN_FRACTION = 0.4  # of a tooth's length
SLOT_COUNT = 65  # none, 32 numbered teeth, then 16 unnumbered ones for each jaw


class Layer(IntEnum):
    GREY = 0
    SOFT = 1  # the image blurred, to shrink it without aliasing
    INSIDE = 2  # mm inside the nearest tooth's outline
    DEPTH = 3  # along that tooth: 0 at the biting edge, 1 at the apex
    CANAL = 4  # mm from its nearest root canal
    BITE = 5  # -1 at the upper jaw's crest, 1 at the lower's
    SLOT = 6  # the nearest tooth's slot, below SLOT_COUNT
    OVERLAP = 7  # 1 where two teeth lie over one another


# The values that bytes 0 and 255 encode, by layer.
LAYER_RANGES = ((0, 1), (0, 1), (-MARGIN_MM, 4), (-0.25, 1.25), (0, 4), (-6, 6), (0, 255), (0, 255))


def build_label_maps(example: Example) -> Array:
    """Return the example's layers as uint8 of shape (height, width, len(Layer)), scaled by LAYER_RANGES."""
    image, scale, teeth = example.image, example.pixels_per_mm, example.dentition.teeth
    maps = np.zeros((len(Layer), *image.shape), np.float32)
    maps[Layer.GREY], maps[Layer.SOFT] = image, cv2.GaussianBlur(image, (0, 0), 2.2)
    maps[Layer.INSIDE], maps[Layer.CANAL] = -MARGIN_MM, 4
    tooth_counts = np.zeros(image.shape, np.uint8)
    for tooth, slot in zip(teeth, _assign_slots(teeth), strict=True):
        margin = round(MARGIN_MM * scale) + 1
        left, top = np.maximum(tooth.outline.min(0).astype(int) - margin, 0)
        right, bottom = tooth.outline.max(0).astype(int) + margin
        window = maps[:, top:bottom, left:right]
        mask = (
            _rasterise_outlines([tooth.outline - (left, top)], window.shape[1:])
            if window.size
            else np.zeros(0, np.uint8)
        )
        if mask.sum() < scale**2:
            continue
        inside = (_compute_distance(mask) - _compute_distance(1 - mask) + 0.5 - mask) / scale
        depth, canal = _compute_depth_and_canal(mask, tooth.jaw)
        is_nearest = inside > window[Layer.INSIDE]
        window[Layer.INSIDE : Layer.BITE, is_nearest] = np.stack([inside, depth, canal / scale])[:, is_nearest]
        window[Layer.SLOT, is_nearest] = slot
        tooth_counts[top:bottom, left:right] += mask
    maps[Layer.BITE] = _compute_bite_position(teeth, image.shape)
    maps[Layer.OVERLAP] = tooth_counts > 1
    layers = [(layer - low) * (255 / (high - low)) + 0.5 for layer, (low, high) in zip(maps, LAYER_RANGES, strict=True)]
    return np.stack([layer.clip(0, 255).astype(np.uint8) for layer in layers], axis=-1)


def _assign_slots(teeth: Sequence[Tooth]) -> list[int]:
    """Return each tooth's value of Layer.SLOT."""
    fdi_numbers = ARCHES.ravel().tolist()
    return [
        1 + fdi_numbers.index(tooth.fdi)
        if tooth.fdi in fdi_numbers
        else 33 + 16 * (tooth.jaw is Jaw.LOWER) + index % 16
        for index, tooth in enumerate(teeth)
    ]


def _rasterise_outlines(outlines: Sequence[Points], shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [np.round(outline).astype(np.int32)], (1,))
    return mask


def _compute_distance(mask: Array) -> Array:
    return cv2.distanceTransform(mask, cv2.DIST_L2, 5)


def _compute_depth_and_canal(mask: Array, jaw: Jaw) -> tuple[Array, Array]:
    """Return Layer.DEPTH and the distance to a canal in pixels, for one tooth's mask.

    Canals are assumed to follow the middle of each root, or of each half of a wide one.
    """
    rows, columns = np.nonzero(mask)
    slope = np.clip(np.cov(columns, rows)[0, 1] / (rows.var() + 1), -0.8, 0.8)
    y, x = np.indices(mask.shape)
    axial = (y + slope * x) * (1 if jaw is Jaw.LOWER else -1)
    crown_position, length = axial[rows, columns].min(), np.ptp(axial[rows, columns]) + 1
    edges = np.diff(mask.astype(np.int8), axis=1, prepend=0, append=0)
    (row, start), end = np.nonzero(edges > 0), np.nonzero(edges < 0)[1]
    is_wide = np.median(mask.sum(1)[rows]) > 0.38 * length
    is_single_run = end - start == mask.sum(1)[row]
    is_outside_canal = np.ones_like(mask)
    for side in (-1, 1):
        is_outside_canal[
            row, ((start + end) / 2 + side * 0.22 * (end - start) * (is_wide & is_single_run)).astype(int)
        ] = 0
    return (axial - crown_position) / length, cv2.GaussianBlur(
        _compute_distance(is_outside_canal), (0, 0), 0.7, sigmaY=1.5
    ) - 0.5


def _compute_bite_position(teeth: Sequence[Tooth], shape: tuple[int, ...]) -> Array:
    """Return Layer.BITE, interpolated between the necks of each jaw's teeth."""
    crests = []
    for jaw, fraction in ((Jaw.UPPER, 1 - CROWN_FRACTION), (Jaw.LOWER, CROWN_FRACTION)):
        outlines = [tooth.outline for tooth in teeth if tooth.jaw is jaw]
        necks = sorted(
            (outline[:, 0].mean(), outline[:, 1].min() + fraction * np.ptp(outline[:, 1])) for outline in outlines
        )
        x, y = np.transpose(necks or [(0, shape[0] * (0.42 if jaw is Jaw.UPPER else 0.68))])
        crests.append(cv2.blur(np.interp(np.arange(shape[1]), x, y)[None], (25, 1)))
    upper, lower = crests
    bite: Array = (2 * np.arange(shape[0])[:, None] - upper - lower) / np.maximum(lower - upper, 8)
    return bite
