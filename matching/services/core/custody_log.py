"""Appends to and verifies the custody log, a hash chain in which each event includes its predecessor's hash."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import Model
from django.utils import timezone

from matching import models
from matching.models import Case, Event, EventAction, EventKind, Incident, Subject
from matching.services.core import access

VIEW_DEDUPLICATION_WINDOW = timedelta(minutes=10)
EVENT_KIND_BY_MODEL: dict[type[Model], EventKind] = {
    models.Analysis: EventKind.ANALYSIS,
    models.Candidate: EventKind.CANDIDATE,
    models.Case: EventKind.CASE,
    models.CaseOutcome: EventKind.OUTCOME,
    models.Chart: EventKind.CHART,
    models.ChartLead: EventKind.CHART_LEAD,
    models.Comment: EventKind.COMMENT,
    models.Comparison: EventKind.COMPARISON,
    models.ConcordancePoint: EventKind.CONCORDANCE_POINT,
    models.CtScan: EventKind.SCAN,
    models.Dismissal: EventKind.DISMISSAL,
    models.DroppedAmendment: EventKind.DROPPED_AMENDMENT,
    models.Duplicate: EventKind.DUPLICATE,
    models.Erasure: EventKind.ERASURE,
    models.ExaminationReport: EventKind.EXAMINATION_REPORT,
    models.Exhibit: EventKind.EXHIBIT,
    models.Fragment: EventKind.FRAGMENT,
    models.HandAlignment: EventKind.HAND_ALIGNMENT,
    models.Import: EventKind.IMPORT,
    models.Incident: EventKind.INCIDENT,
    models.Job: EventKind.JOB,
    models.Match: EventKind.MATCH,
    models.Membership: EventKind.MEMBERSHIP,
    models.NoticeDismissal: EventKind.NOTICE_DISMISSAL,
    models.Opinion: EventKind.OPINION,
    models.Overlap: EventKind.OVERLAP,
    models.Overruling: EventKind.OVERRULING,
    models.Radiograph: EventKind.RADIOGRAPH,
    models.Reconciliation: EventKind.RECONCILIATION,
    models.Revision: EventKind.REVISION,
    models.Search: EventKind.SEARCH,
    models.Snapshot: EventKind.SNAPSHOT,
    models.Subject: EventKind.SUBJECT,
}


def record_event(
    by: User | None,
    action: EventAction,
    target: Any,
    *,
    digest: str = "",
    case: Case | None = None,
    member: User | None = None,
) -> Event:
    """Append an event for `action` by the user `by` on `target`. Call it in the transaction that performs `action`.

    The event is indexed by the `owner` of `target`, or else by its `case` and `subject`. Pass `case` when `target`
    is an AM record that is used for a case. `digest` is the SHA-256 of the affected content.
    """
    target_case, subject = _get_case_and_subject(target)
    case = case or target_case
    incident = target if isinstance(target, Incident) else (case or target).incident
    event = Event(
        actor=by,
        action=action,
        kind=EVENT_KIND_BY_MODEL[target._meta.concrete_model],
        target=target.uuid,
        incident=incident.uuid,
        case=case.uuid if case else None,
        subject=subject.uuid if subject else None,
        member=member,
        digest=digest,
    )
    while True:
        try:
            with transaction.atomic():
                last_number, last_hash = Event.objects.values_list("number", "hash").last() or (0, "")
                event.number = last_number + 1
                event.previous = last_hash
                event.at = timezone.now()
                event.hash = event.compute_hash()
                event.save()
            return event
        except IntegrityError:  # on PostgreSQL, a concurrent transaction can insert this number first
            if not Event.objects.filter(number=event.number).exists():
                raise


def record_view(by: User, target: Any, *, case: Case | None = None, digest: str = "") -> None:
    """Append a VIEWED event, unless there is one within VIEW_DEDUPLICATION_WINDOW: a page makes many requests."""
    window_start = timezone.now() - VIEW_DEDUPLICATION_WINDOW
    recent_views = Event.objects.filter(target=target.uuid, actor=by, action=EventAction.VIEWED, at__gt=window_start)
    if case:
        recent_views = recent_views.filter(case=case.uuid)
    if digest:
        recent_views = recent_views.filter(digest=digest)
    if not recent_views.exists():
        record_event(by, EventAction.VIEWED, target, case=case, digest=digest)


def _get_case_and_subject(target: Any) -> tuple[Case | None, Subject | None]:
    owner = access.get_owner(target)
    if isinstance(owner, Case):
        return owner, None
    if isinstance(owner, Subject):
        return None, owner
    return getattr(target, "case", None), getattr(target, "subject", None)


def verify_chain() -> Iterator[str]:
    """Yield an error message for each gap in the numbering, broken link or hash mismatch."""
    previous_number = 0
    previous_hash = ""
    for event in Event.objects.iterator(chunk_size=2000):
        if event.number != previous_number + 1:
            yield f"Custody events {previous_number + 1} to {event.number - 1} are missing."
        elif event.previous != previous_hash:
            yield f"Custody event {event.number} does not follow from the one before."
        if event.hash != event.compute_hash():
            yield f"Custody event {event.number} has been altered."
        previous_number = event.number
        previous_hash = event.hash
