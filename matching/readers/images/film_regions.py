"""Segmentation of a downsampled sheet into quadrilateral film regions, given its background level."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from matching.engine.types.geometry import Array, Size, get_size

_MAX_STROKE_FRACTION = 0.008  # of the long side; text and ruled lines are thinner
_MIN_FILM_AREA_FRACTION = 0.004  # of the page's area
_MAX_CONTOUR_COUNT = 100
_MAX_AREA_RATIO = 25  # a logo is far smaller than any film next to it
_MAX_ASPECT_RATIO = 4
_MAX_CORNER_COSINE = 0.3  # no photograph of a rectangle is more skewed
_MAX_EDGE_DISTANCE_PX = 1.9  # for a contour point to support a side
_COMPLEXITY_PENALTY = 0.08  # of mean edge support, for each step from axis-aligned to rotated to perspective
# Thresholds of Region.edge_support.
_MIN_STRAIGHT_SUPPORT = 0.3
_MIN_FULL_SIDE_SUPPORT = 0.6
_MIN_CLEAN_SUPPORT = 0.7
_TOP, _RIGHT, _BOTTOM, _LEFT = range(4)


class GreyRange(NamedTuple):
    """An inclusive range of 8-bit grey levels."""

    low: int
    high: int


@dataclass(frozen=True)
class Region:
    """A foreground contour and the quadrilateral fitted to it."""

    contour: Array  # (count, 2) boundary pixels
    corners: Array  # (4, 2) pixel centres, clockwise from the top left
    edge_support: Array  # (4,) fractions of the top, right, bottom and left sides that the contour follows

    @property
    def area(self) -> float:
        return cv2.contourArea(self.corners)

    @property
    def is_axis_aligned(self) -> bool:
        return bool(self.corners[0, 1] == self.corners[1, 1] and self.corners[0, 0] == self.corners[3, 0])


def find_film_regions(image: Array, background: GreyRange) -> list[Region]:
    """Return the films in the uint8 `image`, or [] unless more than half of the textured area has straight edges."""
    background_mask = cv2.inRange(image, np.array(background.low), np.array(background.high))
    foreground = cv2.medianBlur(cv2.bitwise_not(background_mask), 3)
    kernel_size = round(_MAX_STROKE_FRACTION * max(image.shape)) | 1
    foreground = cv2.morphologyEx(foreground, cv2.MORPH_OPEN, np.ones((kernel_size, kernel_size), np.uint8))
    contours, _ = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    min_area = _MIN_FILM_AREA_FRACTION * image.size
    fragments = [_fit_region(contour[:, 0]) for contour in contours if cv2.contourArea(contour) > min_area / 4]
    if len(fragments) > _MAX_CONTOUR_COUNT:
        return []
    merged_regions = _merge_fragments(fragments)
    regions = [region for region in merged_regions if region.area > min_area and _is_textured(region, image)]
    straight_edged_areas = [region.area for region in regions if _has_film_edges(region, get_size(image))]
    if sum(straight_edged_areas) <= 0.5 * sum(region.area for region in regions):
        return []
    # The page is a sheet, so a region with irregular edges is a film whose border has the background's level.
    return [region for region in regions if region.area > max(straight_edged_areas) / _MAX_AREA_RATIO]


def _has_film_edges(region: Region, image_size: Size) -> bool:
    """Return whether three sides are straight and one clean side is interior, as the image border is straight too."""
    midpoints = (region.corners + np.roll(region.corners, -1, axis=0)) / 2
    is_interior = np.all((midpoints > 2) & (midpoints < np.subtract(image_size, 3)), axis=1)
    straight_side_count = np.count_nonzero(region.edge_support > _MIN_STRAIGHT_SUPPORT)
    return bool(straight_side_count >= 3 and np.any(is_interior & (region.edge_support > _MIN_CLEAN_SUPPORT)))


def _fit_region(contour: Array) -> Region:
    """Fit an axis-aligned, rotated or perspective quadrilateral to `contour`, preferring the simpler model."""
    hull = cv2.convexHull(contour)
    left, top = contour.min(axis=0)
    right, bottom = contour.max(axis=0)
    bounding_box = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
    rotated_box = cv2.boxPoints(cv2.minAreaRect(hull))
    candidates = [_measure_region(contour, bounding_box), _measure_region(contour, rotated_box)]
    if len(hull) >= 4:
        quadrilateral = cv2.approxPolyN(hull.astype(np.float32), 4).reshape(-1, 2)
        if len(quadrilateral) == 4:
            perspective_region = _measure_region(contour, quadrilateral)
            # An unsupported side would distort the anatomy.
            if perspective_region.edge_support.min() > _MIN_FULL_SIDE_SUPPORT:
                candidates.append(perspective_region)
    scores = [region.edge_support.mean() - _COMPLEXITY_PENALTY * index for index, region in enumerate(candidates)]
    return candidates[int(np.argmax(scores))]


def _sort_clockwise(corners: Array) -> Array:
    """Return (4, 2) `corners` as float32, clockwise from the top left."""
    x, y = (corners - corners.mean(axis=0)).T
    corners = corners[np.argsort(np.arctan2(y, x))]
    top_left_index = int(corners.sum(axis=1).argmin())
    return np.roll(corners, -top_left_index, axis=0).astype(np.float32)


def _measure_region(contour: Array, corners: Array) -> Region:
    """Return the Region with `corners`, in any order, and the support that `contour` gives each side."""
    corners = _sort_clockwise(corners)
    sides = np.roll(corners, -1, axis=0) - corners
    lengths = np.maximum(np.linalg.norm(sides, axis=1), 1)
    corner_cosines = np.sum(sides * np.roll(sides, 1, axis=0), axis=1) / lengths / np.roll(lengths, 1)
    if np.abs(corner_cosines).max() > _MAX_CORNER_COSINE:
        return Region(contour, corners, np.zeros(4))
    offsets = contour[:, None] - corners
    distances = np.abs(offsets[..., 0] * sides[:, 1] - offsets[..., 1] * sides[:, 0]) / lengths
    inlier_counts = np.sum(distances < _MAX_EDGE_DISTANCE_PX, axis=0)
    return Region(contour, corners, np.minimum(inlier_counts / lengths, 1))


def _merge_fragments(fragments: list[Region]) -> list[Region]:
    """Merge the parts of films that a background-level band splits, like the occlusal gap of a bitewing on black."""
    while True:
        pair = next((pair for pair in combinations(fragments, 2) if _is_same_film(*pair)), None)
        if pair is None:
            return fragments
        first, second = pair
        fragments = [fragment for fragment in fragments if fragment is not first and fragment is not second]
        fragments.append(_fit_region(np.concatenate([first.contour, second.contour])))


def _is_same_film(first: Region, second: Region) -> bool:
    """Return whether two regions overlap, or are aligned and close with irregular facing edges."""
    starts = np.array([first.corners.min(axis=0), second.corners.min(axis=0)])
    ends = np.array([first.corners.max(axis=0), second.corners.max(axis=0)])
    gaps = starts.max(axis=0) - ends.min(axis=0)  # (x, y); negative where the bounding boxes overlap
    if gaps.max() < 0 and gaps.prod() > 0.2 * min(first.area, second.area):
        return True
    axis = int(gaps.argmax())
    leading, trailing = (first, second) if starts[0, axis] < starts[1, axis] else (second, first)
    leading_side, trailing_side = (_RIGHT, _LEFT) if axis == 0 else (_BOTTOM, _TOP)
    facing_support = max(leading.edge_support[leading_side], trailing.edge_support[trailing_side])
    cross_extents = (ends - starts)[:, 1 - axis]
    merged_length = ends[:, axis].max() - starts[:, axis].min()
    is_aligned = -gaps[1 - axis] > 0.9 * cross_extents.min()
    is_close = gaps[axis] < 0.3 * cross_extents.max()
    has_film_proportions = merged_length < 1.5 * cross_extents.max()
    return bool(is_aligned and facing_support < _MIN_FULL_SIDE_SUPPORT and is_close and has_film_proportions)


def _is_textured(region: Region, image: Array) -> bool:
    """Return False for a banner, a solid block or bold text, which are elongated or have few grey levels."""
    left, top = region.contour.min(axis=0)
    right, bottom = region.contour.max(axis=0)
    histogram = np.bincount(image[top:bottom:2, left:right:2].ravel() // 8, minlength=32)
    top_two_bin_count = np.sort(histogram)[-2:].sum()
    short_side, long_side = sorted((right - left, bottom - top))
    return bool(long_side < _MAX_ASPECT_RATIO * short_side and top_two_bin_count < 0.8 * histogram.sum())
