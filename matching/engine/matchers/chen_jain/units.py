"""The paper's unit of matching: two adjacent teeth, sampled in their own coordinate system.

In unit coordinates the pair has width 1, its first tooth is on the left, and the crowns point towards +y and end at
y = 0. Distances in these coordinates are independent of the pixel size.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numba import njit

from matching.engine.types.dentition import Dentition, Jaw
from matching.engine.types.geometry import Array, Points, Size, Transform, transform_points

POINT_COUNT = 24  # on each PM tooth: about one every 2 mm
SEGMENT_COUNT = 64  # on each AM tooth: enough to approximate the curve. Registration needs a power of two
MASK_SIDE_CELLS = 48  # of a unit's restoration mask
RESTORATION_POINT_COUNT = 64
BORDER_MARGIN_FRACTION = 0.004  # of the image's longer side; segmenters stop slightly short of the border
# Fractions of a tooth's outline that lie on the image border.
MAX_BORDER_FRACTION = 0.5  # from this fraction on, too little of the shape is visible to match
TRUNCATED_BORDER_FRACTION = 0.3  # more than a cut across the root explains, so the tooth has also lost width


@dataclass(frozen=True)
class Outlines:
    """A dentition as flat arrays for compiled loops: the outlines of the teeth, then those of the restorations."""

    points: Points  # all outlines, concatenated
    starts: Array  # the index in `points` of each outline's first point, followed by len(points)
    is_on_border: Array  # for each point
    is_lower: Array  # for each tooth
    restoration_teeth: Array  # the tooth index of each restoration, negative if it has no tooth
    to_normalised_image: Transform  # from `points` to coordinates in which the image is the unit square

    @classmethod
    def from_dentition(cls, dentition: Dentition, size: Size) -> "Outlines":
        outlines = dentition.outlines
        points = np.concatenate([np.empty((0, 2)), *outlines], dtype=np.float64)
        x, y = points.T
        width, height = size
        margin = 1 + BORDER_MARGIN_FRACTION * max(size)
        return cls(
            points=points,
            starts=np.cumsum([0, *map(len, outlines)]),
            is_on_border=(np.minimum(x, y) <= margin) | (x >= width - 1 - margin) | (y >= height - 1 - margin),
            is_lower=np.array([tooth.jaw is Jaw.LOWER for tooth in dentition.teeth], bool),
            restoration_teeth=dentition.restoration_teeth,
            to_normalised_image=np.diag([1 / width, 1 / height, 1]),
        )

    def apply_transform(self, transform: Transform) -> "Outlines":
        return replace(
            self,
            points=transform_points(self.points, transform),
            to_normalised_image=self.to_normalised_image @ np.linalg.inv(transform),
        )

    def sort_into_rows(self) -> dict[Jaw, Array]:
        """Return each jaw's tooth indices from left to right, omitting teeth that reach MAX_BORDER_FRACTION.

        The outlines must be upright.
        """
        crown_x, border_fractions = _measure_teeth(self.points, self.starts, self.is_on_border, self.is_lower)
        order = np.argsort(crown_x)
        order = order[border_fractions[order] < MAX_BORDER_FRACTION]
        return {Jaw.UPPER: order[~self.is_lower[order]], Jaw.LOWER: order[self.is_lower[order]]}


class Units(NamedTuple):
    """Arrays of n units. A second axis of length 2 is the left and the right tooth."""

    teeth: Array  # (n, 2) indices into Dentition.teeth
    to_unit: Array  # (n, 3, 3) from the outlines' coordinates to the unit's
    points: Array  # (n, 2, POINT_COUNT, 3) x, y and arc length as a fraction; none lies on the image border
    segments: Array  # (n, 2, 5, SEGMENT_COUNT) x, y, dx, dy and 1 / squared length
    is_border_segment: Array  # (n, 2, SEGMENT_COUNT)
    boxes: Array  # (n, 2, 4) left, right, root end, crown end
    is_truncated: Array  # (n, 2) the image border has reduced the tooth's width
    is_crown_cropped: Array  # (n,) a crown extends beyond the image
    to_normalised_image: Array  # (n, 3, 3) from unit coordinates to those in which the image is the unit square
    restoration_areas: Array  # (n,) zero for unrestored teeth
    restoration_points: Array  # (n, RESTORATION_POINT_COUNT, 2) evenly distributed over the restorations
    restoration_masks: Array  # (n, MASK_SIDE_CELLS, MASK_SIDE_CELLS)
    restoration_grids: Array  # (n, 4) x and y of the mask's first cell, cell width, cell height


def sample_units(outlines: Outlines, teeth: Array) -> Units:
    """Return a unit for each row of the (n, 2) tooth indices `teeth`, left tooth first. `outlines` must be upright."""
    count = len(teeth)
    units = Units(
        teeth=np.ascontiguousarray(teeth, np.int64),
        to_unit=np.zeros((count, 3, 3)),
        points=np.zeros((count, 2, POINT_COUNT, 3), np.float32),
        segments=np.zeros((count, 2, 5, SEGMENT_COUNT), np.float32),
        is_border_segment=np.zeros((count, 2, SEGMENT_COUNT), bool),
        boxes=np.zeros((count, 2, 4)),
        is_truncated=np.zeros((count, 2), bool),
        is_crown_cropped=np.zeros(count, bool),
        to_normalised_image=np.zeros((count, 3, 3)),
        restoration_areas=np.zeros(count),
        restoration_points=np.zeros((count, RESTORATION_POINT_COUNT, 2)),
        restoration_masks=np.zeros((count, MASK_SIDE_CELLS, MASK_SIDE_CELLS), np.uint8),
        restoration_grids=np.ones((count, 4)),
    )
    _fill_units(
        outlines.points, outlines.starts, outlines.is_on_border, outlines.is_lower, outlines.restoration_teeth, units
    )
    units.to_normalised_image[:] = outlines.to_normalised_image @ np.linalg.inv(units.to_unit)
    return units


@njit(cache=True, nogil=True)
def _measure_teeth(points: Array, starts: Array, is_on_border: Array, is_lower: Array) -> tuple[Array, Array]:
    """Return each tooth's crown x coordinate, and the fraction of its outline that lies on the image border."""
    crown_x = np.zeros(len(is_lower))
    border_fractions = np.zeros(len(is_lower))
    for tooth in range(len(is_lower)):
        start, end = starts[tooth], starts[tooth + 1]
        outline = points[start:end]
        crown_x[tooth] = _compute_crown_centre(outline, -1.0 if is_lower[tooth] else 1.0)[0]
        is_border_point = is_on_border[start:end]
        perimeter = border_length = 1e-9
        for i in range(len(outline)):
            edge_length = _compute_edge_length(outline, i - 1, i)
            perimeter += edge_length
            if is_border_point[i] and is_border_point[i - 1]:
                border_length += edge_length
        border_fractions[tooth] = border_length / perimeter
    return crown_x, border_fractions


@njit(cache=True, nogil=True, inline="always")
def _compute_edge_length(outline: Points, start: int, end: int) -> float:
    return np.sqrt((outline[end, 0] - outline[start, 0]) ** 2 + (outline[end, 1] - outline[start, 1]) ** 2)


@njit(cache=True, nogil=True)
def _compute_crown_centre(outline: Points, crown_direction: float) -> tuple[float, float]:
    """Return the centroid of `outline` weighted towards the crown, which is at +y if `crown_direction` is positive.

    Roots are inclined and often cropped, whereas crowns are aligned along the row.
    """
    left, right, top, bottom = _compute_bounding_box(outline)
    tip_y = bottom if crown_direction > 0 else top
    crown_depth = min(right - left, bottom - top) + 1e-9
    sum_x = sum_y = total_weight = 0.0
    for i in range(len(outline)):
        edge_length = _compute_edge_length(outline, i - 1, i)
        midpoint_y = (outline[i, 1] + outline[i - 1, 1]) / 2
        weight = (edge_length + 1e-9) * max(1 - abs(tip_y - midpoint_y) / crown_depth, 1e-6)
        sum_x += weight * (outline[i, 0] + outline[i - 1, 0]) / 2
        sum_y += weight * midpoint_y
        total_weight += weight
    return sum_x / total_weight, sum_y / total_weight


@njit(cache=True, nogil=True)
def _compute_bounding_box(outline: Points) -> tuple[float, float, float, float]:
    """Return (left, right, top, bottom)."""
    left = top = np.inf
    right = bottom = -np.inf
    for i in range(len(outline)):
        left, right = min(left, outline[i, 0]), max(right, outline[i, 0])
        top, bottom = min(top, outline[i, 1]), max(bottom, outline[i, 1])
    return left, right, top, bottom


@njit(cache=True, nogil=True)
def _transform_outline(outline: Points, matrix: Transform) -> Points:
    transformed = np.empty((len(outline), 2))
    for i in range(len(outline)):
        for axis in range(2):
            transformed[i, axis] = matrix[axis, 0] * outline[i, 0] + matrix[axis, 1] * outline[i, 1] + matrix[axis, 2]
    return transformed


@njit(cache=True, nogil=True)
def _fill_units(
    points: Array, starts: Array, is_on_border: Array, is_lower: Array, restoration_teeth: Array, units: Units
) -> None:
    """Fill the arrays of `units` in place for `units.teeth`, except `to_normalised_image`."""
    restoration_starts = starts[len(is_lower) :]
    for unit in range(len(units.teeth)):
        left_tooth, right_tooth = units.teeth[unit, 0], units.teeth[unit, 1]
        left_outline = points[starts[left_tooth] : starts[left_tooth + 1]]
        right_outline = points[starts[right_tooth] : starts[right_tooth + 1]]
        to_unit = units.to_unit[unit]
        _set_unit_transform(left_outline, right_outline, -1.0 if is_lower[left_tooth] else 1.0, to_unit)
        for side in range(2):
            tooth = units.teeth[unit, side]
            start, end = starts[tooth], starts[tooth + 1]
            _sample_tooth(_transform_outline(points[start:end], to_unit), is_on_border[start:end], units, unit, side)
        restoration_outlines = [
            _transform_outline(points[restoration_starts[index] : restoration_starts[index + 1]], to_unit)
            for index in range(len(restoration_teeth))
            if restoration_teeth[index] == left_tooth or restoration_teeth[index] == right_tooth
        ]
        if len(restoration_outlines):
            _sample_restorations(restoration_outlines, units, unit)


@njit(cache=True, nogil=True)
def _set_unit_transform(left_outline: Points, right_outline: Points, crown_direction: float, matrix: Transform) -> None:
    """Write the transform to the unit coordinates of two teeth into `matrix`, which must contain zeros."""
    left_x, left_y = _compute_crown_centre(left_outline, crown_direction)
    right_x, right_y = _compute_crown_centre(right_outline, crown_direction)
    # Limited to 0.6 radians, since crowded or unerupted teeth can lie above each other whatever the row's slope.
    angle = min(max(np.arctan2(right_y - left_y, abs(right_x - left_x)), -0.6), 0.6)
    matrix[0, 0], matrix[0, 1] = np.cos(angle), np.sin(angle)
    matrix[1, 0], matrix[1, 1] = -crown_direction * np.sin(angle), crown_direction * np.cos(angle)
    left_box = _compute_bounding_box(_transform_outline(left_outline, matrix))
    right_box = _compute_bounding_box(_transform_outline(right_outline, matrix))
    min_x = min(left_box[0], right_box[0])
    max_x = max(left_box[1], right_box[1])
    matrix[0, 2] = -(min_x + max_x) / 2
    matrix[1, 2] = -(left_box[3] + right_box[3]) / 2
    matrix /= max(max_x - min_x, 1e-3)
    matrix[2, 2] = 1


@njit(cache=True, nogil=True)
def _sample_tooth(outline: Points, is_on_border: Array, units: Units, unit: int, side: int) -> None:
    """Sample `outline` by arc length into `units`.

    Sampling starts at the crown tip and has a fixed winding order, so that point order is comparable between teeth.
    """
    count = len(outline)
    tip_index = 0
    signed_area = 0.0
    for i in range(count):
        signed_area += outline[i - 1, 0] * outline[i, 1] - outline[i - 1, 1] * outline[i, 0]
        if outline[i, 1] > outline[tip_index, 1]:
            tip_index = i
    direction = 1 if signed_area > 0 else -1
    order = np.empty(count + 1, np.int64)
    arc_lengths = np.zeros(count + 1)
    visible_lengths = np.zeros(count + 1)  # excluding edges on the image border
    order[0] = tip_index
    for i in range(count):
        start = order[i]
        end = start + direction
        if not 0 <= end < count:
            end %= count
        edge_length = _compute_edge_length(outline, start, end) + 1e-9
        order[i + 1] = end
        arc_lengths[i + 1] = arc_lengths[i] + edge_length
        is_border_edge = is_on_border[start] and is_on_border[end]
        visible_lengths[i + 1] = visible_lengths[i] + (1e-12 if is_border_edge else edge_length)
    perimeter = arc_lengths[count]

    points = units.points[unit, side]
    edge = 0
    for k in range(POINT_COUNT):
        edge, t = _locate_arc_length(visible_lengths, (k + 0.5) / POINT_COUNT * visible_lengths[count], edge)
        for axis in range(2):
            points[k, axis] = outline[order[edge], axis] * (1 - t) + outline[order[edge + 1], axis] * t
        points[k, 2] = (arc_lengths[edge] * (1 - t) + arc_lengths[edge + 1] * t) / perimeter

    segments = units.segments[unit, side]
    is_border_segment = units.is_border_segment[unit, side]
    edge = 0
    for k in range(SEGMENT_COUNT):
        edge, t = _locate_arc_length(arc_lengths, k / SEGMENT_COUNT * perimeter, edge)
        for axis in range(2):
            segments[axis, k] = outline[order[edge], axis] * (1 - t) + outline[order[edge + 1], axis] * t
        midpoint_edge, _ = _locate_arc_length(arc_lengths, (k + 0.5) / SEGMENT_COUNT * perimeter, edge)
        is_border_segment[k] = is_on_border[order[midpoint_edge]] and is_on_border[order[midpoint_edge + 1]]
    for k in range(SEGMENT_COUNT):
        for axis in range(2):
            segments[2 + axis, k] = segments[axis, (k + 1) % SEGMENT_COUNT] - segments[axis, k]
        segments[4, k] = 1 / (segments[2, k] ** 2 + segments[3, k] ** 2 + 1e-12)

    for k, bound in enumerate(_compute_bounding_box(outline)):
        units.boxes[unit, side, k] = bound
    units.is_truncated[unit, side] = visible_lengths[count] < (1 - TRUNCATED_BORDER_FRACTION) * perimeter
    units.is_crown_cropped[unit] |= is_on_border[tip_index] and not units.is_truncated[unit, side]


@njit(cache=True, nogil=True, inline="always")
def _locate_arc_length(arc_lengths: Array, target_length: float, edge: int) -> tuple[int, float]:
    """Return the first edge from `edge` on that contains `target_length`, and the fraction along that edge."""
    while edge < len(arc_lengths) - 2 and arc_lengths[edge + 1] <= target_length:
        edge += 1
    return edge, (target_length - arc_lengths[edge]) / (arc_lengths[edge + 1] - arc_lengths[edge] + 1e-15)


@njit(cache=True, nogil=True)
def _sample_restorations(outlines: list[Points], units: Units, unit: int) -> None:
    """Rasterise `outlines` by the even-odd rule, and write the mask, its area and sample points into `units`."""
    left, right, top, bottom = _compute_bounding_box(outlines[0])
    for outline in outlines:
        box = _compute_bounding_box(outline)
        left, right = min(left, box[0]), max(right, box[1])
        top, bottom = min(top, box[2]), max(bottom, box[3])
    # One empty cell on each side lets the mask be interpolated up to its edge.
    cell_width = (right - left + 1e-3) / (MASK_SIDE_CELLS - 2)
    cell_height = (bottom - top + 1e-3) / (MASK_SIDE_CELLS - 2)
    origin_x = left - cell_width / 2
    origin_y = top - cell_height / 2
    mask = units.restoration_masks[unit]
    crossings = np.zeros((MASK_SIDE_CELLS, MASK_SIDE_CELLS), np.uint8)
    for outline in outlines:
        for i in range(len(outline)):
            x0, y0 = (outline[i - 1, 0] - origin_x) / cell_width, (outline[i - 1, 1] - origin_y) / cell_height
            x1, y1 = (outline[i, 0] - origin_x) / cell_width, (outline[i, 1] - origin_y) / cell_height
            for row in range(int(min(y0, y1)) + 1, int(max(y0, y1)) + 1):
                crossing_x = x0 + (row - y0) / (y1 - y0) * (x1 - x0)
                crossings[row, int(crossing_x) + 1] ^= 1
        for row in range(MASK_SIDE_CELLS):
            parity = 0
            for column in range(MASK_SIDE_CELLS):
                parity ^= crossings[row, column]
                mask[row, column] |= parity
                crossings[row, column] = 0

    filled_cells = np.flatnonzero(mask)
    if len(filled_cells):
        for k in range(RESTORATION_POINT_COUNT):
            # A golden-ratio sequence, because a regular stride aliases with the rows of the mask.
            cell = filled_cells[int(k * 0.6180339887 % 1 * len(filled_cells))]
            units.restoration_points[unit, k, 0] = origin_x + cell % MASK_SIDE_CELLS * cell_width
            units.restoration_points[unit, k, 1] = origin_y + cell // MASK_SIDE_CELLS * cell_height
    units.restoration_areas[unit] = len(filled_cells) * cell_width * cell_height
    for k, value in enumerate((origin_x, origin_y, cell_width, cell_height)):
        units.restoration_grids[unit, k] = value
