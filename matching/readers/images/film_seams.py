"""Splitting of films that touch, at seams: straight lines across which the grey level jumps from end to end."""

import numpy as np

from matching.engine.types.geometry import Array

Box = tuple[int, int, int, int]  # left, top, right, bottom

_MIN_SIDE_PX = 96
_MIN_SIDE_FRACTION = 0.55  # of a film's other side; an anterior periapical is 22 x 35 mm
_MAX_ROW_COUNT = 96  # that are sampled
_STEP_PX = 3  # spans a seam that resampling or JPEG has blurred
_NEIGHBOUR_OFFSETS_PX = (-8, -6, -4, 4, 6, 8)
_MIN_STEP_LEVELS = 6
_MIN_STEP_RATIO = 2  # to the mean step at the neighbouring columns
_MIN_SEAM_FRACTION = 0.42  # of the rows; two films have equal grey levels along part of their seam
_MIN_PART_STD = 12  # in grey levels; a flatter part is a margin or a caption, not a film
_MAX_UNIFORM_FRACTION = 0.6  # of a part's pixels within one 8-level bin


def split_at_seams(image: Array) -> list[Box]:
    """Return the boxes of the films that tile the uint8 `image`, which is one box if it has no seam."""
    height, width = image.shape
    if seam_y := _find_seam(image.T, min_length=min(width, height) // 5):
        upper_boxes = split_at_seams(image[:seam_y])
        lower_boxes = split_at_seams(image[seam_y:])
        boxes = upper_boxes + [(left, top + seam_y, right, bottom + seam_y) for left, top, right, bottom in lower_boxes]
        if all(map(_has_film_proportions, boxes)):
            return boxes
    if seam_x := _find_seam(image, min_length=min(width, height) // 5):
        left_boxes = split_at_seams(image[:, :seam_x])
        right_boxes = split_at_seams(image[:, seam_x:])
        boxes = left_boxes + [(left + seam_x, top, right + seam_x, bottom) for left, top, right, bottom in right_boxes]
        if all(map(_has_film_proportions, boxes)):
            return boxes
    return [(0, 0, width, height)]


def _find_seam(image: Array, min_length: int) -> int | None:
    """Return the x of the clearest vertical seam that leaves at least `min_length` columns on both sides, or None."""
    height, width = image.shape
    margin = max(min_length, _MIN_SIDE_PX)
    if width < 2 * margin or height < _MIN_SIDE_PX:
        return None
    rows = image[:: -(-height // _MAX_ROW_COUNT)].astype(np.int16)
    steps = np.abs(np.roll(rows, -(_STEP_PX // 2), axis=1) - np.roll(rows, _STEP_PX - _STEP_PX // 2, axis=1))
    neighbour_steps = np.mean([np.roll(steps, offset, axis=1) for offset in _NEIGHBOUR_OFFSETS_PX], axis=0)
    seam_fractions = np.mean(steps > _MIN_STEP_RATIO * neighbour_steps + _MIN_STEP_LEVELS, axis=0)
    x = margin + int(np.argmax(seam_fractions[margin : width - margin + 1]))
    if seam_fractions[x] < _MIN_SEAM_FRACTION:
        return None
    # The wide step is equally large at several columns, and the seam is at the largest step between adjacent ones.
    window = rows[:, x - _STEP_PX : x + _STEP_PX]
    x += int(np.argmax(np.abs(np.diff(window, axis=1)).sum(axis=0))) + 1 - _STEP_PX
    return x if _is_textured(rows[:, :x]) and _is_textured(rows[:, x:]) else None


def _is_textured(pixels: Array) -> bool:
    largest_bin_count = np.bincount(pixels.ravel() // 8).max()
    return bool(pixels.std() > _MIN_PART_STD and largest_bin_count < _MAX_UNIFORM_FRACTION * pixels.size)


def _has_film_proportions(box: Box) -> bool:
    left, top, right, bottom = box
    short_side, long_side = sorted((right - left, bottom - top))
    return short_side >= _MIN_SIDE_FRACTION * long_side
