"""Comments, activity feeds and the custody log."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from matching.forms.base import validate_form
from matching.forms.cases import CommentForm
from matching.models import Case, EventAction, Incident, Role
from matching.services.core import access
from matching.services.records import activity_feed, cases
from matching.views.http import Request, compute_state_token, paginate, render_if_changed

MAX_FEED_ENTRIES = 12
CUSTODY_LOG_PAGE_SIZE = 100


def build_feed_context(request: Request, record: Case | Incident) -> dict[str, Any]:
    """Return the context of custody/feed.html: the latest events of `record`, excluding views."""
    visible_events = activity_feed.get_visible_events(request.user, record)
    events = list(visible_events.exclude(action=EventAction.VIEWED)[:MAX_FEED_ENTRIES])
    return {
        # Lazy, so that a poll which finds no change does not build the entries.
        "feed": lambda: activity_feed.build_entries(request.user, events),
        "feed_token": compute_state_token([event.number for event in events]),
    }


def build_discussion_context(request: Request, case: Case) -> dict[str, Any]:
    return {
        "case": case,
        "comments": lambda: activity_feed.get_visible_comments(request.user, case),
        **build_feed_context(request, case),
    }


def poll_discussion(request: Request, uuid: UUID) -> HttpResponse:
    case = access.get_authorized_object(request.user, Case, uuid)
    context = build_discussion_context(request, case)
    return render_if_changed(request, "cases/discussion.html", context, context["feed_token"])


@require_POST
def add_comment(request: Request, uuid: UUID) -> HttpResponse:
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    data = validate_form(CommentForm(request.POST))
    cases.add_comment(case, data["text"], by=request.user)
    if not request.htmx:
        return redirect(case)
    return render(request, "cases/discussion.html", build_discussion_context(request, case))


def poll_incident_feed(request: Request, uuid: UUID) -> HttpResponse:
    incident = access.get_authorized_object(request.user, Incident, uuid)
    context = {"incident": incident, **build_feed_context(request, incident)}
    return render_if_changed(request, "incidents/feed.html", context, context["feed_token"])


def show_custody_log(request: Request, uuid: UUID, model: type[Any]) -> HttpResponse:
    """Show the custody events of an Incident, Case or Subject, as selected by `model`."""
    record = access.get_authorized_object(request.user, model, uuid)
    page = paginate(request, activity_feed.get_visible_events(request.user, record), CUSTODY_LOG_PAGE_SIZE)
    context = {
        "record": record,
        "record_label": str(record) if isinstance(record, Incident) else record.reference,
        "page": page,
        "entries": activity_feed.build_entries(request.user, page),
    }
    return render(request, "custody/log.html", context)
