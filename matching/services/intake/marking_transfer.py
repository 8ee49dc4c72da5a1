"""Transfer of concordance points and manual alignments to other crops of the same original file."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Q

from matching.engine.types import crop_geometry
from matching.engine.types.geometry import transform_points
from matching.models import ConcordancePoint, EventAction, HandAlignment, Radiograph
from matching.models.lightbox import Marking
from matching.services.core import custody_log
from matching.services.intake import crops

MIN_ALIGNED_FRACTION = 0.1  # of the smaller radiograph's area that an alignment must still cover


@dataclass
class MarkingTransfer:
    """Unsaved updates, as (marking, changed field names), and the markings that fit no target."""

    updates: list[tuple[Marking, list[str]]] = field(default_factory=list)
    unplaced: list[Marking] = field(default_factory=list)

    def save(self, *, by: User) -> None:
        """Store the updates. Their radiographs must have been saved."""
        for marking, field_names in self.updates:
            marking.save(update_fields=field_names)
            custody_log.record_event(by, EventAction.MOVED, marking)


def plan_marking_transfer(sources: Sequence[Radiograph], targets: Sequence[Radiograph]) -> MarkingTransfer:
    """Assign each marking on `sources` to one of `targets`, which may be unsaved. Writes nothing."""
    transfer = MarkingTransfer()
    if not sources:
        return transfer
    side = sources[0].owner.side
    source_filter = Q(**{f"{side}__in": sources})
    related_fields = ("comparison", "pm__exhibit", "am__exhibit")
    for point in ConcordancePoint.objects.filter(source_filter).select_related(*related_fields):
        if _move_point(point, side, targets):
            transfer.updates.append((point, [side, f"{side}_x", f"{side}_y"]))
        else:
            transfer.unplaced.append(point)

    target_alignments = HandAlignment.objects.filter(**{f"{side}__in": [target for target in targets if target.pk]})
    used_keys = set(map(_get_unique_key, target_alignments.select_related(*related_fields)))
    for alignment in HandAlignment.objects.filter(source_filter).select_related(*related_fields).order_by("-pk"):
        if _move_alignment(alignment, side, targets, used_keys):
            used_keys.add(_get_unique_key(alignment))
            transfer.updates.append((alignment, [side, "transform", "alignment_residual"]))
        else:
            transfer.unplaced.append(alignment)
    return transfer


def _move_point(point: ConcordancePoint, side: str, targets: Sequence[Radiograph]) -> bool:
    """Set the `side` of `point` to the first of `targets` that contains it, and return whether one does."""
    source = getattr(point, side)
    coordinates = np.array([[getattr(point, f"{side}_x"), getattr(point, f"{side}_y")]])
    for target in crops.filter_same_page(source, targets):
        [[x, y]] = crop_geometry.project_points(coordinates, crops.compute_homography(source, target)).tolist()
        if -0.5 <= x <= target.width - 0.5 and -0.5 <= y <= target.height - 0.5:
            setattr(point, side, target)
            setattr(point, f"{side}_x", x)
            setattr(point, f"{side}_y", y)
            return True
    return False


def _move_alignment(
    alignment: HandAlignment, side: str, targets: Sequence[Radiograph], used_keys: set[tuple[object, ...]]
) -> bool:
    """Set the `side` of `alignment` to the target that covers most of the other side, and return whether one does."""
    source = getattr(alignment, side)
    candidates = []
    for target in crops.filter_same_page(source, targets):
        if side == "pm":
            pm, am = target, alignment.am
            homography = np.array(alignment.transform) @ crops.compute_homography(target, source)
        else:
            pm, am = alignment.pm, target
            homography = crops.compute_homography(source, target) @ np.array(alignment.transform)
        transform, fit_error = crop_geometry.approximate_affine(homography, crops.get_bounds(pm))
        polygons = (transform_points(crops.get_bounds(pm), transform), crops.get_bounds(am))
        shared_area = crop_geometry.compute_area(crop_geometry.intersect_polygons(*polygons))
        is_aligned = shared_area >= MIN_ALIGNED_FRACTION * min(map(crop_geometry.compute_area, polygons))
        if is_aligned and (alignment.comparison_id, alignment.author_id, pm.uuid, am.uuid) not in used_keys:
            candidates.append((shared_area, target, transform, fit_error))
    if not candidates:
        return False
    _, target, transform, fit_error = max(candidates, key=lambda candidate: candidate[0])
    setattr(alignment, side, target)
    alignment.transform = transform.tolist()
    alignment.alignment_residual = float(np.hypot(alignment.alignment_residual, fit_error))
    return True


def _get_unique_key(alignment: HandAlignment) -> tuple[object, ...]:
    return alignment.comparison_id, alignment.author_id, alignment.pm.uuid, alignment.am.uuid
