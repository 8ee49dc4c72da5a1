"""Where a dental match agrees, by tooth and in a dentist's words."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from matching.engine.types.dentition import Dentition, Tooth
from matching.engine.types.geometry import Array, Points

MAX_BONE_DISTANCE_RADII = 3  # about 5 mm; bone further from every tooth belongs to none
MIN_FEATURE_FRACTION = 0.15  # of a tooth's agreement, for a feature to be named
MAX_ROW_COUNT = 6


class Feature(IntEnum):
    TOOTH = 0
    RESTORATION = 1
    BONE = 2


FEATURE_LABELS = {
    Feature.TOOTH: "crown, root or pulp",
    Feature.RESTORATION: "dental work",
    Feature.BONE: "trabecular pattern",
}


@dataclass(frozen=True)
class ToothAgreement:
    tooth: Tooth | None  # on the AM radiograph; None for what lies away from every tooth
    percent: int  # of the match's agreement
    features: list[str]  # labels, the greatest contribution first


def summarize_agreement(regions: Array, dentition: Dentition) -> list[ToothAgreement]:
    """Attribute `Match.regions` to the teeth of the AM `dentition`, and return the greatest contributions."""
    centres, radii, strengths = regions[:, :2], regions[:, 2], regions[:, 3]
    no_outline = np.full(len(regions), np.inf)
    tooth_distances = np.array([no_outline, *(_compute_distances(centres, tooth.outline) for tooth in dentition.teeth)])
    restoration_distances = [_compute_distances(centres, work.outline) for work in dentition.restorations]
    nearest_distances = tooth_distances.min(0)
    rows = np.where(nearest_distances < MAX_BONE_DISTANCE_RADII * radii, tooth_distances.argmin(0), 0)
    is_restoration = np.min([no_outline, *restoration_distances], axis=0) < radii / 2
    features = np.select([is_restoration, nearest_distances == 0], [Feature.RESTORATION, Feature.TOOTH], Feature.BONE)

    fractions_by_row: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for row, feature, fraction in zip(rows.tolist(), features.tolist(), (strengths / strengths.sum()).tolist()):
        fractions_by_row[row][feature] += fraction
    teeth = (None, *dentition.teeth)
    summary = []
    for row, fractions in fractions_by_row.items():
        total = fractions.total()
        listed = [feature for feature, fraction in fractions.most_common() if fraction >= MIN_FEATURE_FRACTION * total]
        labels = [FEATURE_LABELS[Feature(feature)] for feature in listed]
        summary.append(ToothAgreement(teeth[row], round(100 * total), labels))
    return sorted(summary, key=lambda agreement: -agreement.percent)[:MAX_ROW_COUNT]


def _compute_distances(points: Points, outline: Points) -> Array:
    """Return the distance of each of `points` from the polygon `outline`, which is 0 inside it."""
    offsets = points[:, None] - outline
    edges = np.roll(outline, -1, 0) - outline
    positions = ((offsets * edges).sum(-1) / (edges * edges).sum(-1).clip(1e-9)).clip(0, 1)
    distances = np.linalg.norm(offsets - positions[..., None] * edges, axis=-1).min(1)
    spans_row = (offsets[..., 1] < 0) != (offsets[..., 1] < edges[:, 1])
    is_left_of_edge = (offsets[..., 0] * edges[:, 1] < offsets[..., 1] * edges[:, 0]) == (edges[:, 1] > 0)
    is_inside = (spans_row & is_left_of_edge).sum(1) % 2 == 1
    return np.where(is_inside, 0, distances)
