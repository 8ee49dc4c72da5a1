"""Ranking of subjects by their mean row distance (Chen and Jain 2005, equations 10 and 11)."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matching.engine.matchers.chen_jain.parzen import ParzenFusion, load_default_fusion
from matching.engine.matchers.chen_jain.rows import RowMatch, ToothRows, match_rows
from matching.engine.types.dentition import Jaw
from matching.engine.types.enums import Term
from matching.engine.types.geometry import Array, Transform, fit_affine, transform_points
from matching.engine.types.orientation import Orientation
from matching.engine.types.query import Query
from matching.engine.types.ranking import Candidate, Match, Ranking, Verdict
from matching.engine.types.template import FeatureTemplate

PERCENT = 100  # distances are reported as percentages of a unit's width
MAX_COPY_DISTANCE = 0.002  # a d_t of about 0.03 mm, which two separate exposures never reach

RowKey = tuple[int, Jaw]  # an index into Query.radiographs, and a jaw of that radiograph


@dataclass(frozen=True)
class Correspondence:
    """The better of a PM radiograph's mirror variants, and its row matches with one AM radiograph."""

    pm: ToothRows
    rows: dict[Jaw, RowMatch]


class _NearestRow(NamedTuple):
    distance: float  # d_img
    am_key: int


def rank_subjects(query: Query) -> Ranking:
    """Rank subjects by the mean, over PM rows, of the distance to their nearest AM row. The score is its negative.

    A PM row without a comparable AM row counts as the median impostor distance.
    """
    pm_variants = [build_row_variants(template) for template in query.radiographs]
    row_keys = [(pm_index, jaw) for pm_index, (rows, _) in enumerate(pm_variants) for jaw in rows.spans]
    if not row_keys:
        return Ranking(Verdict.UNSEARCHABLE, reason="No two neighbouring teeth were found, which this method needs.")

    fusion = load_default_fusion()
    nearest_rows = _find_nearest_rows(query, pm_variants, fusion)
    if not nearest_rows:
        reason = "No AM radiograph shows two neighbouring teeth in the same jaw as the PM radiographs."
        return Ranking(Verdict.NOTHING_COMPARABLE, reason=reason)

    def compute_mean_distance(subject_rows: Mapping[RowKey, _NearestRow]) -> float:
        row_distances = [
            subject_rows[key].distance if key in subject_rows else fusion.median_impostor_distance for key in row_keys
        ]
        return float(np.mean(row_distances))

    named_subjects = set(query.named_subjects) & set(query.subjects.values())
    subjects = nearest_rows.keys() | named_subjects
    distances = {subject: compute_mean_distance(nearest_rows[subject]) for subject in subjects}
    # Named subjects without any comparable row come last, with the largest distance.
    ranked_subjects = sorted(subjects, key=lambda subject: (not nearest_rows[subject], distances[subject], subject))
    max_distance = max(distances.values())
    candidates = []
    for rank, subject in enumerate(ranked_subjects):
        if rank < query.max_candidates or subject in named_subjects:
            distance = distances[subject] if nearest_rows[subject] else max_distance
            matches = _build_matches(query, pm_variants, nearest_rows[subject], fusion)
            candidates.append(Candidate(subject, -PERCENT * distance, matches))
    return Ranking(Verdict.UNCALIBRATED, tuple(candidates))


def build_rows(template: FeatureTemplate, mirrored: bool = False) -> ToothRows:
    """Return the rows of `template` in its upright orientation, mirrored if requested."""
    orientation = template.view_estimate.upright.compose_with(Orientation(mirrored=mirrored))
    return ToothRows.from_dentition(template.paper_dentition, template.size, orientation)


def build_row_variants(template: FeatureTemplate) -> tuple[ToothRows, ToothRows]:
    """Return the unmirrored and the mirrored rows, since the image does not show from which side it was scanned."""
    return build_rows(template), build_rows(template, mirrored=True)


def find_correspondence(pm_variants: Sequence[ToothRows], am: ToothRows, fusion: ParzenFusion) -> Correspondence:
    """Return the correspondence of whichever of `pm_variants` has the smallest total row distance to `am`."""
    correspondences = (Correspondence(pm, match_rows(pm, am, fusion)) for pm in pm_variants)
    return min(correspondences, key=lambda correspondence: sum(row.distance for row in correspondence.rows.values()))


def _find_nearest_rows(
    query: Query, pm_variants: Sequence[Sequence[ToothRows]], fusion: ParzenFusion
) -> defaultdict[str, dict[RowKey, _NearestRow]]:
    """Return the nearest AM row for each subject and PM row."""

    def compute_row_distances(am_key: int) -> dict[RowKey, float]:
        am = build_rows(query.load_template(am_key))
        return {
            (pm_index, jaw): row_match.distance
            for pm_index, variants in enumerate(pm_variants)
            for jaw, row_match in find_correspondence(variants, am, fusion).rows.items()
        }

    nearest_rows: defaultdict[str, dict[RowKey, _NearestRow]] = defaultdict(dict)
    am_keys = list(query.subjects)
    executor = ThreadPoolExecutor(os.cpu_count())
    try:
        results = zip(am_keys, executor.map(compute_row_distances, am_keys), strict=True)
        for completed_count, (am_key, row_distances) in enumerate(results, 1):
            for row_key, distance in row_distances.items():
                subject_rows = nearest_rows[query.subjects[am_key]]
                am_row = _NearestRow(distance, am_key)
                subject_rows[row_key] = min(subject_rows.get(row_key, am_row), am_row)
            query.report_progress(completed_count / len(am_keys))
    finally:
        executor.shutdown(cancel_futures=True)  # a cancelled search must not run its remaining comparisons
    return nearest_rows


def _build_matches(
    query: Query,
    pm_variants: Sequence[Sequence[ToothRows]],
    subject_rows: Mapping[RowKey, _NearestRow],
    fusion: ParzenFusion,
) -> tuple[Match, ...]:
    """Return one subject's matches by descending score. Recomputing them is cheaper than storing every subject's."""
    jaws_by_image_pair = defaultdict(list)
    for (pm_index, jaw), am_row in subject_rows.items():
        jaws_by_image_pair[pm_index, am_row.am_key].append(jaw)
    matches = []
    for (pm_index, am_key), jaws in jaws_by_image_pair.items():
        am = build_rows(query.load_template(am_key))
        correspondence = find_correspondence(pm_variants[pm_index], am, fusion)
        row_matches = [correspondence.rows[jaw] for jaw in jaws]
        matches.append(_build_match(pm_index, am_key, correspondence.pm, am, row_matches))
    return tuple(sorted(matches, key=lambda match: -match.score))


def _build_match(pm_index: int, am_key: int, pm: ToothRows, am: ToothRows, row_matches: Sequence[RowMatch]) -> Match:
    unit_pairs = np.concatenate([row.comparisons.unit_pairs for row in row_matches])
    fits = np.concatenate([row.comparisons.fits for row in row_matches])
    contour_distances = np.concatenate([row.comparisons.contour_distances for row in row_matches])
    restoration_distances = np.concatenate([row.comparisons.restoration_distances for row in row_matches])
    fused_distances = np.concatenate([row.comparisons.fused_distances for row in row_matches])
    image_distance = PERCENT * float(np.mean([row.distance for row in row_matches]))
    terms: dict[str, float] = {Term.CONTOUR_DISTANCE: PERCENT * float(contour_distances.mean())}
    if not np.isnan(restoration_distances).all():
        terms[Term.RESTORATION_DISTANCE] = float(np.nanmean(restoration_distances))
    terms[Term.FUSED_DISTANCE] = PERCENT * float(fused_distances.mean())
    terms[Term.IMAGE_DISTANCE] = image_distance
    pm_teeth = pm.units.teeth[unit_pairs[:, 0]].ravel().tolist()
    am_teeth = am.units.teeth[unit_pairs[:, 1]].ravel().tolist()
    return Match(
        pm=pm_index,
        am=am_key,
        transform=np.linalg.inv(am.to_upright) @ _fit_global_transform(pm, am, unit_pairs, fits) @ pm.to_upright,
        score=-image_distance,
        terms=terms,
        orientation=pm.orientation.compose_with(am.orientation.get_inverse()),
        teeth=tuple(dict.fromkeys(zip(pm_teeth, am_teeth, strict=True))),
        copy=bool(contour_distances.mean() < MAX_COPY_DISTANCE),
    )


def _fit_global_transform(pm: ToothRows, am: ToothRows, unit_pairs: Array, fits: Array) -> Transform:
    """Return the affine transform between the upright radiographs that best approximates the units' `fits`."""
    pm_points = []
    am_points = []
    for (pm_index, am_index), (a, b, x, y) in zip(unit_pairs, fits, strict=True):
        unit_points = pm.units.points[pm_index, ..., :2].reshape(-1, 2)
        am_unit_to_pm_unit = np.array([[a, -b, x], [b, a, y], [0, 0, 1]])
        pm_points.append(transform_points(unit_points, np.linalg.inv(pm.units.to_unit[pm_index])))
        am_points.append(transform_points(unit_points, np.linalg.inv(am_unit_to_pm_unit @ am.units.to_unit[am_index])))
    return fit_affine(np.concatenate(pm_points), np.concatenate(am_points))
