"""Reads the custody log for display, filtered by the user's access and with UUIDs resolved to records."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from matching.models import Case, Comment, CtScan, Event, EventKind, Exhibit, Incident, Radiograph, Subject
from matching.services.core import access
from matching.services.core.blinding import get_blinded_case_ids, is_blinded

# The kinds of other users' events that a blinded reviewer may see: the case's input files, but no interpretation.
UNBLINDED_EVENT_KINDS = (EventKind.EXHIBIT, EventKind.RADIOGRAPH)


@dataclass(frozen=True)
class ActivityEntry:
    """An event, with the case and subject that the user may view, and the name of the target's file if any."""

    event: Event
    case: Case | None
    subject: Subject | None
    file: str


def get_visible_events(user: User, target: Incident | Case | Subject) -> QuerySet[Event]:
    """Return the events of `target` that `user` may see, newest first.

    For a standing subject, events in incidents of which `user` is not a member are excluded.
    """
    if isinstance(target, Incident):
        events = Event.objects.filter(incident=target.uuid)
    elif isinstance(target, Case):
        events = Event.objects.filter(case=target.uuid)
    else:
        events = Event.objects.filter(subject=target.uuid, incident__in=access.get_incidents(user).values("uuid"))
    in_blinded_case = Q(case__in=Case.objects.filter(pk__in=get_blinded_case_ids(user)).values("uuid"))
    is_exempt = Q(actor=user) | Q(kind__in=UNBLINDED_EVENT_KINDS, subject=None)
    return events.filter(~in_blinded_case | is_exempt).select_related("actor", "member").order_by("-number")


def build_entries(user: User, events: Iterable[Event]) -> list[ActivityEntry]:
    """Return an ActivityEntry for each of `events`, using a constant number of queries."""
    events = list(events)
    cases = _index_by_uuid(access.get_cases(user), [event.case for event in events])
    subjects = _index_by_uuid(access.get_subjects(user), [event.subject for event in events])
    target_uuids = [event.target for event in events]
    file_names = dict(Exhibit.objects.filter(uuid__in=target_uuids).values_list("uuid", "name"))
    file_names.update(Radiograph.objects.filter(uuid__in=target_uuids).values_list("uuid", "exhibit__name"))
    file_names.update(CtScan.objects.filter(uuid__in=target_uuids).values_list("uuid", "exhibit__name"))
    return [
        ActivityEntry(event, cases.get(event.case), subjects.get(event.subject), file_names.get(event.target, ""))
        for event in events
    ]


def _index_by_uuid(rows: QuerySet[Any], uuids: list[UUID | None]) -> dict[UUID | None, Any]:
    return {row.uuid: row for row in rows.filter(uuid__in=set(uuids) - {None})}


def get_visible_comments(user: User, case: Case) -> QuerySet[Comment]:
    """Return the comments on `case`, restricted to those by `user` while they are blinded."""
    comments = case.comments.select_related("author")
    return comments.filter(author=user) if is_blinded(user, case) else comments
