"""Incidents and their memberships."""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from matching.forms.base import validate_form
from matching.forms.incidents import IncidentForm, RoleForm
from matching.models import Case, Incident, Role, Subject
from matching.services.core import access
from matching.services.records import incidents
from matching.services.search import worklist
from matching.views.activity import build_feed_context
from matching.views.editing import process_form
from matching.views.http import Request, get_post_data, redirect_page


def list_incidents(request: Request) -> HttpResponse:
    visible_incidents = access.get_incidents(request.user)
    case_counts = _count_by_field(Case.objects.active().filter(incident__in=visible_incidents), "incident")
    subject_counts = _count_by_field(Subject.objects.active().filter(incident__in=visible_incidents), "incident")
    roles = {membership.incident_id: membership.get_role_display() for membership in request.user.memberships.all()}
    rows = [
        (incident, roles.get(incident.pk), case_counts.get(incident.pk, 0), subject_counts.get(incident.pk, 0))
        for incident in visible_incidents
    ]
    return render(request, "incidents/index.html", {"rows": rows})


def show_incident(request: Request, uuid: UUID) -> HttpResponse:
    incident = access.get_authorized_object(request.user, Incident, uuid)
    role = access.get_role(request.user, incident) or Role.VIEWER
    case_counts = _count_by_field(worklist.list_cases(request.user).filter(incident=incident), "shown_status")
    non_members = User.objects.filter(is_active=True).exclude(memberships__incident=incident)
    context = {
        "incident": incident,
        "can_edit": role >= Role.EXAMINER,
        "is_administrator": role == Role.ADMINISTRATOR,
        "status_counts": [(status, case_counts.get(status, 0)) for status in Case.Status],
        "subject_count": incident.subjects.filter(retired_at=None).count(),
        "memberships": incident.memberships.select_related("user").order_by("user__username"),
        "non_members": non_members.order_by("username"),
        "roles": Role.choices,
        "default_role": Role.EXAMINER.value,
        **build_feed_context(request, incident),
    }
    return render(request, "incidents/detail.html", context)


def create_incident(request: Request) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only the office's administrators can open an incident.")
    form = IncidentForm(request.user, get_post_data(request))
    return process_form(
        request,
        form,
        lambda: incidents.create_incident(by=request.user, **form.get_values()),
        title="Open an incident",
        return_url=reverse("incidents"),
        submit_label="Open the incident",
    )


def edit_incident(request: Request, uuid: UUID) -> HttpResponse:
    incident = access.get_authorized_object(request.user, Incident, uuid, Role.ADMINISTRATOR)
    form = IncidentForm(request.user, get_post_data(request), instance=incident)
    return process_form(
        request,
        form,
        lambda: incidents.edit_incident(incident, by=request.user, **form.get_changes()),
        title=f"Edit {incident}",
        return_url=incident.get_absolute_url(),
    )


@require_POST
def set_role(request: Request, uuid: UUID) -> HttpResponse:
    """Add a member, change their role, or remove them if the posted `role` is empty."""
    incident = access.get_authorized_object(request.user, Incident, uuid, Role.ADMINISTRATOR)
    data = validate_form(RoleForm(request.POST))
    incidents.set_role(incident, data["user"], data["role"], by=request.user, previous_role=data["was"])
    return redirect_page(request, incident.get_absolute_url())


def _count_by_field(rows: QuerySet[Any], field_name: str) -> dict[Any, int]:
    return dict(rows.order_by().values_list(field_name).annotate(Count("pk")))
