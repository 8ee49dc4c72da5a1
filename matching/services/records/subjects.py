"""Creates and edits AM records, and stores a Revision for each changed field."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet

from matching.models import EventAction, Exhibit, Incident, Queue, Radiograph, Revision, Role, Subject
from matching.services.analysis import analyzer
from matching.services.core import access, custody_log, optimistic_locking
from matching.services.core.errors import ServiceError
from matching.services.records import record_validation


def filter_editable_incidents(user: User, incidents: QuerySet[Incident]) -> QuerySet[Incident]:
    """Return those of `incidents` in which `user` may add subjects and edit their details."""
    is_administered = Q(pk__in=access.get_incidents(user, Role.ADMINISTRATOR))
    is_delegated = Q(examiners_edit_subjects=True, pk__in=access.get_incidents(user, Role.EXAMINER))
    return incidents.filter(is_administered | is_delegated)


def can_edit_subjects(user: User, incident: Incident) -> bool:
    return filter_editable_incidents(user, Incident.objects.filter(pk=incident.pk)).exists()


def require_subject_editor(user: User, incident: Incident) -> None:
    access.require_role(user, incident, Role.EXAMINER)
    if not can_edit_subjects(user, incident):
        raise PermissionDenied("In this incident, only an administrator can add or edit an AM subject.")


@transaction.atomic
def create_subject(incident: Incident, *, by: User, **fields: Any) -> Subject:
    """Create a subject with `fields`. Raise ServiceError if they are invalid."""
    require_subject_editor(by, incident)
    record_validation.require_valid(Subject(incident=incident), fields)
    try:
        with transaction.atomic():
            subject = incident.subjects.create(**fields)
    except IntegrityError:
        raise ServiceError("A subject needs a reference of its own.") from None
    custody_log.record_event(by, EventAction.ADDED, subject)
    return subject


@transaction.atomic
def edit_details(subject: Subject, *, by: User, version: int, **changes: Any) -> None:
    """Apply `changes` to the personal details of `subject`, which its incident may allow to examiners."""
    require_subject_editor(by, subject.incident)
    record_validation.require_valid(subject, changes)
    save_with_revisions(subject, by=by, version=version, **changes)


@transaction.atomic
def edit_record(
    record: Subject | Exhibit | Radiograph,
    *,
    by: User,
    version: int,
    action: EventAction = EventAction.EDITED,
    **changes: Any,
) -> None:
    """Apply `changes` to a subject, or to its exhibit or radiograph. A `modality` change requests a new analysis."""
    access.require_role(by, record, Role.ADMINISTRATOR)
    record_validation.require_valid(record, changes)
    save_with_revisions(record, by=by, version=version, action=action, **changes)
    if isinstance(record, Radiograph) and "modality" in changes:
        analyzer.request_analysis(record, by=by)


def save_with_revisions(
    record: Subject | Exhibit | Radiograph,
    *,
    by: User,
    version: int,
    action: EventAction = EventAction.EDITED,
    **changes: Any,
) -> None:
    """Save `changes` and a Revision for each. The caller authorizes and validates them, in the same transaction."""
    subject = record if isinstance(record, Subject) else record.owner
    assert isinstance(subject, Subject)
    original = type(record).objects.get(pk=record.pk)  # a model form has already modified `record`
    optimistic_locking.save_changes(record, by=by, version=version, action=action, **changes)
    label_suffix = "" if record is subject else f" of {record}"
    revisions = []
    for field_name, new_value in changes.items():
        old_value = getattr(original, field_name)
        if old_value != new_value:
            revision = Revision(
                subject=subject,
                author=by,
                what=_get_field_label(record, field_name) + label_suffix,
                before=_format_value(old_value),
                after=_format_value(new_value),
            )
            revisions.append(revision)
    Revision.objects.bulk_create(revisions)


@transaction.atomic
def reanalyse_radiograph(radiograph: Radiograph, *, by: User) -> None:
    """Log the request, and enqueue a new analysis of `radiograph` in the bulk queue."""
    access.require_role(by, radiograph, Role.ADMINISTRATOR)
    custody_log.record_event(by, EventAction.ANALYSIS_REQUESTED, radiograph)
    analyzer.request_analysis(radiograph, by=by, queue=Queue.BULK)


def _get_field_label(record: Subject | Exhibit | Radiograph, field_name: str) -> str:
    return str(getattr(record._meta.get_field(field_name), "verbose_name", field_name))


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)
