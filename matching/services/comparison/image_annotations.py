"""Concordance points and manual alignments, which examiners add on the light box.

They are stored in the coordinates of the file as received, so they survive a change of orientation. Functions here
take and return (x, y) pixel coordinates in the radiograph's current orientation.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Max, QuerySet

from matching.engine.search import manual_alignment
from matching.engine.types.geometry import Points, Transform, transform_points
from matching.models import Case, Comparison, ConcordancePoint, EventAction, HandAlignment, Radiograph, Subject
from matching.models.lightbox import Marking
from matching.services.comparison import tooth_table
from matching.services.core import blinding, custody_log, optimistic_locking
from matching.services.core.errors import ServiceError

MAX_POINTS = 200  # per examiner and comparison; also the limit on the point pairs of one alignment
MarkingT = TypeVar("MarkingT", bound=Marking)


@dataclass(frozen=True)
class RadiographPair:
    """A PM radiograph of `case` and an AM radiograph of `subject`, in their current orientations."""

    case: Case
    subject: Subject
    pm: Radiograph
    am: Radiograph


class Markings(NamedTuple):
    points: list[ConcordancePoint]
    hand_alignments: list[HandAlignment]

    def list_pairs(self) -> list[tuple[Radiograph, Radiograph]]:
        """Return each marked (PM, AM) pair once."""
        markings: list[Marking] = [*self.points, *self.hand_alignments]
        return list(dict.fromkeys((marking.pm, marking.am) for marking in markings))


def list_visible_markings(model: type[MarkingT], case: Case, subject: Subject, user: User) -> QuerySet[MarkingT]:
    """Return the comparison's active rows of `model`: all of them or, if `user` is blinded, those by `user`."""
    markings = _filter_active(model._default_manager.filter(comparison__case=case, comparison__subject=subject))
    return markings.filter(author=user) if blinding.is_blinded(user, case) else markings


def list_markings_by_authors(comparison: Comparison, authors: Collection[User]) -> Markings:
    """Return the active points and manual alignments by `authors`."""
    points = _filter_active(comparison.concordancepoints.filter(author__in=authors))
    hand_alignments = _filter_active(comparison.handalignments.filter(author__in=authors))
    return Markings(list(points), list(hand_alignments))


def get_point_coordinates(point: ConcordancePoint) -> tuple[list[float], list[float]]:
    """Return the [x, y] of `point` on the PM and on the AM radiograph, rounded to 0.1 px."""
    pm_xy = transform_points(np.array([point.pm_x, point.pm_y]), _compute_orientation_transform(point.pm))
    am_xy = transform_points(np.array([point.am_x, point.am_y]), _compute_orientation_transform(point.am))
    return pm_xy.round(1).tolist(), am_xy.round(1).tolist()


def get_alignment_transform(alignment: HandAlignment) -> Transform:
    """Return the (3, 3) transform of `alignment`, from PM pixels to AM pixels."""
    pm_orientation = _compute_orientation_transform(alignment.pm)
    am_orientation = _compute_orientation_transform(alignment.am)
    return am_orientation @ np.array(alignment.transform, float) @ np.linalg.inv(pm_orientation)


@transaction.atomic
def add_point(
    pair: RadiographPair, pm_xy: Points, am_xy: Points, frames: tuple[int, int], *, by: User
) -> ConcordancePoint:
    """Store the next numbered point of `by`. `pm_xy` and `am_xy` have shape (2,); `frames` is (PM, AM)."""
    pm_frame, am_frame = frames
    pm_x, pm_y = _convert_to_file_coordinates(pair.pm, pm_xy, pm_frame)
    am_x, am_y = _convert_to_file_coordinates(pair.am, am_xy, am_frame)
    comparison = tooth_table.lock_for_editing(pair.case, pair.subject, by=by)
    author_points = comparison.concordancepoints.filter(author=by)
    if author_points.count() >= MAX_POINTS:
        raise ServiceError(f"One comparison takes at most {MAX_POINTS} points from each examiner.")
    last_number = author_points.aggregate(last_number=Max("number", default=0))["last_number"]
    point = comparison.concordancepoints.create(
        author=by,
        number=last_number + 1,
        pm=pair.pm,
        pm_x=pm_x,
        pm_y=pm_y,
        pm_frame=pm_frame,
        am=pair.am,
        am_x=am_x,
        am_y=am_y,
        am_frame=am_frame,
    )
    custody_log.record_event(by, EventAction.MARKED, point)
    return point


@transaction.atomic
def set_point_note(point: ConcordancePoint, note: str, *, by: User, version: int) -> None:
    """Save `note`. An unchanged note succeeds at any `version`, so a save whose response was lost can be retried."""
    _require_editable_marking(point, by)
    point.refresh_from_db(fields=["note", "version"])
    if note != point.note:
        optimistic_locking.save_changes(point, by=by, version=version, note=note)


@transaction.atomic
def delete_marking(marking: Marking, *, by: User) -> None:
    _require_editable_marking(marking, by)
    custody_log.record_event(by, EventAction.REMOVED, marking)
    marking.delete()


@transaction.atomic
def save_manual_alignment(
    pair: RadiographPair,
    pm_points: Points,
    am_points: Points,
    frames: tuple[int, int],
    *,
    mirrored: bool,
    negative: bool | None = None,
    by: User,
) -> None:
    """Fit a transform to the (n, 2) point pairs and store it, replacing the alignment of `pair` by `by`.

    `mirrored` is whether the examiner viewed one radiograph mirrored relative to the other, and `negative` whether
    inverted. None leaves the polarity to the matcher.
    """
    pm_frame, am_frame = frames
    source = _convert_to_file_coordinates(pair.pm, pm_points, pm_frame)
    target = _convert_to_file_coordinates(pair.am, am_points, am_frame)
    are_files_mirrored = mirrored ^ pair.pm.mirrored ^ pair.am.mirrored
    try:
        transform = manual_alignment.fit_point_pairs(source, target, mirrored=are_files_mirrored)
    except ValueError as error:
        raise ServiceError(str(error)) from None
    fields = {
        "transform": transform.tolist(),
        "pairs": len(pm_points),
        "alignment_residual": manual_alignment.compute_alignment_residual(source, target, transform),
        "negative": None if negative is None else negative ^ pair.pm.negative ^ pair.am.negative,
        "pm_frame": pm_frame,
        "am_frame": am_frame,
    }
    comparison = tooth_table.lock_for_editing(pair.case, pair.subject, by=by)
    alignment, _ = comparison.handalignments.update_or_create(author=by, pm=pair.pm, am=pair.am, defaults=fields)
    custody_log.record_event(by, EventAction.CREATED, alignment)


def _filter_active(markings: QuerySet[MarkingT]) -> QuerySet[MarkingT]:
    active_markings = markings.filter(
        pm__retired_at=None, pm__exhibit__retired_at=None, am__retired_at=None, am__exhibit__retired_at=None
    )
    return active_markings.select_related("author", "pm__exhibit", "am__exhibit")


def _require_editable_marking(marking: Marking, user: User) -> None:
    """Check that `user` is the author of `marking`, and lock its comparison for editing."""
    if marking.author_id != user.pk:
        raise PermissionDenied("Only the examiner who marked it can change it.")
    tooth_table.lock_for_editing(marking.case, marking.subject, by=user)


def _compute_orientation_transform(radiograph: Radiograph) -> Transform:
    """Return the transform from file coordinates to those of the current orientation."""
    return radiograph.orientation.compute_transform((radiograph.width, radiograph.height))


def _convert_to_file_coordinates(radiograph: Radiograph, points: Points, frame: int) -> Points:
    """Return `points` in file coordinates. Raise ServiceError if a point or `frame` is out of bounds."""
    is_inside = (points >= -0.5) & (points <= np.array(radiograph.size) - 0.5)  # pixel centres are integers
    if not is_inside.all() or frame not in range(radiograph.frame_count):
        raise ServiceError("A point lies outside its radiograph.")
    return transform_points(points, radiograph.orientation.get_inverse().compute_transform(radiograph.size))
