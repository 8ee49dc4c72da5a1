"""The paper's distances between the teeth of two radiographs that another matcher has already aligned."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from matching.engine.matchers.chen_jain.registration import register_units
from matching.engine.matchers.chen_jain.restoration_distance import compute_restoration_distances
from matching.engine.matchers.chen_jain.units import Outlines, sample_units
from matching.engine.types.geometry import Array, Points, Transform
from matching.engine.types.template import FeatureTemplate

SCANLINE_COUNT = 64  # over the vertical range that both dentitions cover: about one per mm on a panoramic
MIN_OVERLAP_FRACTION = 0.5  # of the smaller outline, since a film may show only part of a tooth


@dataclass(frozen=True)
class TeethAgreement:
    """The paired teeth of two radiographs and their mean distances."""

    pairs: tuple[tuple[int, int], ...] = ()  # indices into the PM and AM Dentition.teeth
    contour_distance: float | None = None  # mean d_t, from 0 to OUTLIER_DISTANCE; None without paired teeth
    restoration_distance: float | None = None  # mean d_dw, from 0 to 1; None unless a unit is restored in both


def compare_teeth(pm: FeatureTemplate, am: FeatureTemplate, transform: Transform) -> TeethAgreement:
    """Pair the teeth that overlap under `transform`, from PM to AM pixels, and return their distances."""
    if not pm.dentition.teeth or not am.dentition.teeth:
        return TeethAgreement()
    to_upright = am.view_estimate.upright.compute_transform(am.size)
    pm_outlines = Outlines.from_dentition(pm.dentition, pm.size).apply_transform(to_upright @ transform)
    am_outlines = Outlines.from_dentition(am.dentition, am.size).apply_transform(to_upright)
    am_indices = _pair_teeth(
        pm_outlines.points,
        pm_outlines.starts,
        pm_outlines.is_lower,
        am_outlines.points,
        am_outlines.starts,
        am_outlines.is_lower,
    )
    pairs = tuple((pm_index, am_index) for pm_index, am_index in enumerate(am_indices.tolist()) if am_index >= 0)

    unit_teeth = []
    for row in pm_outlines.sort_into_rows().values():
        unit_teeth += _group_into_units(row[am_indices[row] >= 0].tolist())
    if not unit_teeth:
        return TeethAgreement(pairs)

    pm_teeth = np.array(unit_teeth)
    pm_units = sample_units(pm_outlines, pm_teeth)
    am_units = sample_units(am_outlines, am_indices[pm_teeth])
    unit_pairs = np.arange(len(pm_teeth)).repeat(2).reshape(-1, 2)
    contour_distances, fits = register_units(pm_units, am_units, unit_pairs)
    restoration_distances = compute_restoration_distances(pm_units, am_units, unit_pairs, fits)
    restoration_distances = restoration_distances[~np.isnan(restoration_distances)]
    restoration_distance = float(restoration_distances.mean()) if len(restoration_distances) else None
    return TeethAgreement(pairs, float(contour_distances.mean()), restoration_distance)


def _group_into_units(row: list[int]) -> list[tuple[int, int]]:
    """Split `row` into disjoint pairs. An odd last tooth is paired with its neighbour, or with itself if alone."""
    unit_teeth = list(zip(row[::2], row[1::2]))
    if len(row) % 2:
        neighbour = row[-2] if len(row) > 1 else row[-1]
        unit_teeth.append((neighbour, row[-1]))
    return unit_teeth


@njit(cache=True, nogil=True)
def _pair_teeth(
    pm_points: Points, pm_starts: Array, pm_is_lower: Array, am_points: Points, am_starts: Array, am_is_lower: Array
) -> Array:
    """Return, for each PM tooth, the index of the AM tooth in the same jaw with mutually largest overlap, or -1."""
    am_indices = np.full(len(pm_is_lower), -1)
    top = max(pm_points[:, 1].min(), am_points[:, 1].min())
    bottom = min(pm_points[:, 1].max(), am_points[:, 1].max())
    if not bottom > top:
        return am_indices
    spacing = (bottom - top) / SCANLINE_COUNT
    pm_extents = _compute_scanline_extents(pm_points, pm_starts, len(pm_is_lower), top, spacing)
    am_extents = _compute_scanline_extents(am_points, am_starts, len(am_is_lower), top, spacing)
    overlaps = np.zeros((len(pm_extents), len(am_extents)))
    for i in range(len(pm_extents)):
        for j in range(len(am_extents)):
            if pm_is_lower[i] == am_is_lower[j]:
                overlaps[i, j] = _compute_overlap(pm_extents[i], am_extents[j])
    for i in range(len(pm_extents)):
        j = overlaps[i].argmax()
        pm_area = _compute_overlap(pm_extents[i], pm_extents[i])
        am_area = _compute_overlap(am_extents[j], am_extents[j])
        if overlaps[:, j].argmax() == i and overlaps[i, j] > MIN_OVERLAP_FRACTION * min(pm_area, am_area):
            am_indices[i] = j
    return am_indices


@njit(cache=True, nogil=True)
def _compute_scanline_extents(points: Points, starts: Array, tooth_count: int, top: float, spacing: float) -> Array:
    """Return the (tooth_count, 2, SCANLINE_COUNT) minimum and maximum x of each tooth on each scanline."""
    extents = np.empty((tooth_count, 2, SCANLINE_COUNT))
    extents[:, 0], extents[:, 1] = 1e12, -1e12
    for tooth in range(tooth_count):
        outline = points[starts[tooth] : starts[tooth + 1]]
        for i in range(len(outline)):
            x0, y0 = outline[i - 1, 0], (outline[i - 1, 1] - top) / spacing - 0.5
            x1, y1 = outline[i, 0], (outline[i, 1] - top) / spacing - 0.5
            first_line = int(np.ceil(max(min(y0, y1), 0)))
            end_line = int(np.ceil(min(max(y0, y1), SCANLINE_COUNT)))
            for line in range(first_line, end_line):
                x = x0 + (line - y0) / (y1 - y0) * (x1 - x0)
                extents[tooth, 0, line] = min(extents[tooth, 0, line], x)
                extents[tooth, 1, line] = max(extents[tooth, 1, line], x)
    return extents


@njit(cache=True, nogil=True, fastmath=True)
def _compute_overlap(first: Array, second: Array) -> float:
    """Return the total length that two teeth's scanline extents have in common."""
    total_length = 0.0
    for line in range(SCANLINE_COUNT):
        total_length += max(min(first[1, line], second[1, line]) - max(first[0, line], second[0, line]), 0.0)
    return total_length
