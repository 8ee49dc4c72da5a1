"""Soft-deletes (retires) and restores records, which searches and conclusions may still reference."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from matching.models import EventAction, Exhibit, Radiograph, Subject
from matching.models.intake import ExhibitKind
from matching.services.analysis import arrivals, scan_processing
from matching.services.core import optimistic_locking
from matching.services.core.errors import ServiceError
from matching.services.records import archives


@transaction.atomic
def retire_record(record: Subject | Exhibit | Radiograph, *, by: User, version: int) -> None:
    """Retire `record` and, if it is an archive, the exhibits that were received only in it."""
    now = timezone.now()
    if not record.retired_at:
        optimistic_locking.save_changes(record, by=by, version=version, action=EventAction.RETIRED, retired_at=now)
        _record_arrival(record)
    if isinstance(record, Exhibit):
        for member in archives.find_dependent_members(record, record.owner.exhibits.active()):
            optimistic_locking.save_changes(
                member,
                by=by,
                version=member.version,
                action=EventAction.RETIRED,
                retired_at=now,
                retired_with_archive=True,
            )
        scan_processing.select_all_series(record.owner, by=by)


@transaction.atomic
def restore_record(record: Subject | Exhibit | Radiograph, *, by: User, version: int) -> None:
    """Reverse `retire_record`. Raise ServiceError for a merged subject, or a radiograph of an unconfirmed patient."""
    if isinstance(record, Subject) and record.merged_into:
        raise ServiceError(f"{record} was merged into {record.merged_into}, which now holds its records.")
    if isinstance(record, Radiograph) and record.exhibit.kind == ExhibitKind.QUERIED:
        raise ServiceError(f"{record} names another patient. Answer that question on the page of {record.owner} first.")
    if record.retired_at:
        if isinstance(record, Exhibit):
            _restore_exhibit(record, by, version)
            scan_processing.select_all_series(record.owner, by=by)
        else:
            optimistic_locking.save_changes(
                record, by=by, version=version, action=EventAction.RESTORED, retired_at=None
            )
        _record_arrival(record)


def _record_arrival(record: Subject | Exhibit | Radiograph) -> None:
    arrivals.record_evidence_change(record if isinstance(record, Subject) else record.owner)


def _restore_exhibit(exhibit: Exhibit, by: User, version: int) -> None:
    """Restore `exhibit` and, if it is an archive, the members that were not retired individually."""
    changes = {"retired_at": None, "retired_with_archive": False}
    optimistic_locking.save_changes(exhibit, by=by, version=version, action=EventAction.RESTORED, **changes)
    for member in archives.find_restorable_members(exhibit):
        optimistic_locking.save_changes(member, by=by, version=member.version, action=EventAction.RESTORED, **changes)
