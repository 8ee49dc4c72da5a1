"""d_img: the distance between two rows of teeth at their best offset (Chen and Jain 2005, equation 9)."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from matching.engine.matchers.chen_jain.parzen import ParzenFusion
from matching.engine.matchers.chen_jain.registration import register_units
from matching.engine.matchers.chen_jain.restoration_distance import compute_restoration_distances
from matching.engine.matchers.chen_jain.units import Outlines, Units, sample_units
from matching.engine.types.dentition import Dentition, Jaw
from matching.engine.types.geometry import Array, Size, Transform
from matching.engine.types.orientation import Orientation

MAX_OVERHANG_UNITS = 3  # by which the shorter row may extend past the longer
MIN_OVERLAP_UNITS = 6  # about a quadrant; an overlap this long is unlikely to match by coincidence


@dataclass(frozen=True)
class ToothRows:
    """The units of one radiograph, grouped by jaw."""

    units: Units
    spans: dict[Jaw, range]  # each row's unit indices, from left to right; a row has at least two teeth
    orientation: Orientation  # applied to the radiograph before sampling
    to_upright: Transform  # the same orientation, as a transform of pixel coordinates

    @classmethod
    def from_dentition(cls, dentition: Dentition, size: Size, orientation: Orientation) -> "ToothRows":
        to_upright = orientation.compute_transform(size)
        outlines = Outlines.from_dentition(dentition, size).apply_transform(to_upright)
        spans: dict[Jaw, range] = {}
        adjacent_teeth: list[tuple[int, int]] = []
        for jaw, row in outlines.sort_into_rows().items():
            if len(row) > 1:
                first_unit = len(adjacent_teeth)
                adjacent_teeth += pairwise(row)
                spans[jaw] = range(first_unit, len(adjacent_teeth))
        units = sample_units(outlines, np.array(adjacent_teeth, np.int64).reshape(-1, 2))
        return cls(units, spans, orientation, to_upright)


@dataclass(frozen=True)
class UnitComparisons:
    """The fits and distances of n pairs of a PM and an AM unit."""

    unit_pairs: Array  # (n, 2) PM and AM unit indices
    fits: Array  # (n, 4) from `register_units`
    contour_distances: Array  # d_t
    restoration_distances: Array  # d_dw, or NaN
    fused_distances: Array  # d_f

    @classmethod
    def compare_units(cls, pm: Units, am: Units, unit_pairs: Array, fusion: ParzenFusion) -> "UnitComparisons":
        contour_distances, fits = register_units(pm, am, unit_pairs)
        restoration_distances = compute_restoration_distances(pm, am, unit_pairs, fits)
        fused_distances = fusion.fuse_distances(contour_distances, restoration_distances)
        return cls(unit_pairs, fits, contour_distances, restoration_distances, fused_distances)

    def select_pairs(self, mask: Array) -> "UnitComparisons":
        return UnitComparisons(*(values[mask] for values in vars(self).values()))


@dataclass(frozen=True)
class RowMatch:
    distance: float  # d_img
    comparisons: UnitComparisons  # at the best offset


def match_rows(pm: ToothRows, am: ToothRows, fusion: ParzenFusion) -> dict[Jaw, RowMatch]:
    """Return the match at the best offset for each jaw that both radiographs show.

    A short overlap is padded with the median impostor distance to MIN_OVERLAP_UNITS, or to the PM row's length if that
    is less. Otherwise one coincidental match at the end of a row would outrank a whole matching row.
    """
    matches = {}
    for jaw, pm_span in pm.spans.items():
        if jaw not in am.spans:
            continue
        am_span = am.spans[jaw]
        row_pairs, offset_indices, overlaps = _enumerate_offsets(len(pm_span), len(am_span))
        unit_pairs = np.add(row_pairs, (pm_span.start, am_span.start))
        comparisons = UnitComparisons.compare_units(pm.units, am.units, unit_pairs, fusion)
        padded_overlaps = np.maximum(overlaps, min(len(pm_span), MIN_OVERLAP_UNITS))
        padding_sums = (padded_overlaps - overlaps) * fusion.median_impostor_distance
        mean_distances = (np.bincount(offset_indices, comparisons.fused_distances) + padding_sums) / padded_overlaps
        best_index = mean_distances.argmin()
        best_comparisons = comparisons.select_pairs(offset_indices == best_index)
        matches[jaw] = RowMatch(float(mean_distances[best_index]), best_comparisons)
    return matches


@lru_cache(maxsize=512)
def _enumerate_offsets(pm_length: int, am_length: int) -> tuple[Array, Array, Array]:
    """Return the (n, 2) pairs of row positions to compare, each pair's offset index, and each offset's pair count."""
    overhang = min(MAX_OVERHANG_UNITS, pm_length - 1, am_length - 1)
    length_difference = am_length - pm_length
    offsets = np.arange(min(length_difference, 0) - overhang, max(length_difference, 0) + overhang + 1)
    is_overlapping = np.isin(offsets[:, None] + np.arange(pm_length), np.arange(am_length))
    offset_indices, pm_positions = np.nonzero(is_overlapping)
    am_positions = pm_positions + offsets[offset_indices]
    return np.column_stack([pm_positions, am_positions]), offset_indices, np.bincount(offset_indices)
