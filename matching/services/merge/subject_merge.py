"""Merge of two AM subjects that are the same person."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from matching.models import EventAction, Subject
from matching.services.analysis import arrivals, scan_processing
from matching.services.core import optimistic_locking
from matching.services.core.errors import ServiceError
from matching.services.intake import patient_mismatch
from matching.services.merge import draft_merge
from matching.services.merge.exhibit_merge import ExhibitMerge, plan_exhibit_merge
from matching.services.records import identification_rules, subjects

MERGED_FIELDS = ("family_name", "given_names", "sex", "birth_date", "last_seen", "source")


@transaction.atomic
def merge_subjects(*, primary: Subject, duplicate: Subject, by: User, versions: tuple[int, int]) -> None:
    """Move the files and casework of `duplicate` to `primary`, and retire it. Past searches still refer to it.

    `versions` are the expected row versions of `primary` and `duplicate`.
    """
    if primary == duplicate:
        raise ServiceError("Choose two different subjects to merge.")
    if primary.incident_id != duplicate.incident_id:
        raise ServiceError("Subjects of different incidents cannot be merged: each team would see the other's records.")
    if primary.retired_at or duplicate.retired_at:
        raise ServiceError("A withdrawn subject cannot be merged. Restore it first.")
    primary_version, duplicate_version = versions
    merged_values = _compute_merged_values(primary, duplicate)
    subjects.edit_record(primary, by=by, version=primary_version, action=EventAction.DUPLICATE_MERGED, **merged_values)
    optimistic_locking.save_changes(
        duplicate,
        by=by,
        version=duplicate_version,
        action=EventAction.MERGED,
        retired_at=timezone.now(),
        merged_into=primary,
    )
    duplicate.merged.update(merged_into=primary)
    for exhibit_merge in _plan_exhibit_merges(primary, duplicate):
        exhibit_merge.save(by=by)
    for exhibit in duplicate.exhibits.exclude(sha256__in=primary.exhibits.values("sha256")):
        optimistic_locking.save_changes(
            exhibit, by=by, version=exhibit.version, action=EventAction.MOVED, subject=primary
        )
    patient_mismatch.accept_matching_exhibits(primary, by=by)
    scan_processing.select_all_series(primary, by=by)
    identification_rules.merge_casework(primary=primary, duplicate=duplicate)
    draft_merge.merge_drafts(primary, duplicate, by=by)
    arrivals.record_evidence_change(primary)


def describe_losses(*, primary: Subject, duplicate: Subject) -> list[str]:
    """Return a message for each value that `merge_subjects` would discard, to show before the user confirms."""
    losses = [loss for exhibit_merge in _plan_exhibit_merges(primary, duplicate) for loss in exhibit_merge.losses]
    return list(dict.fromkeys(losses + draft_merge.describe_draft_losses(primary, duplicate)))


def _compute_merged_values(primary: Subject, duplicate: Subject) -> dict[str, object]:
    """Return the field values that `primary` takes: those of `duplicate` for its blank fields, and both notes."""
    missing_values = {name: getattr(duplicate, name) for name in MERGED_FIELDS if not getattr(primary, name)}
    birth_date = primary.birth_date or duplicate.birth_date
    last_seen = primary.last_seen or duplicate.last_seen
    if birth_date and last_seen and birth_date > last_seen:
        raise ServiceError(
            "Together these records have the person last seen before their birth. Correct the dates first."
        )
    notes = dict.fromkeys(filter(None, [primary.notes, duplicate.notes]))
    return {**missing_values, "notes": "\n\n".join(notes), "synthetic": primary.synthetic or duplicate.synthetic}


def _plan_exhibit_merges(primary: Subject, duplicate: Subject) -> list[ExhibitMerge]:
    """Return a plan for each file that both subjects have."""
    primary_exhibits = {exhibit.sha256: exhibit for exhibit in primary.exhibits.all()}
    copies = [exhibit for exhibit in duplicate.exhibits.order_by("pk") if exhibit.sha256 in primary_exhibits]
    return [plan_exhibit_merge(primary_exhibits[exhibit.sha256], exhibit) for exhibit in copies]
