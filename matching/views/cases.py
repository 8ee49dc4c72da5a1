"""The case page, and the forms that create and edit a case."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from matching.common.user_names import format_user_name
from matching.forms.cases import CaseForm
from matching.forms.searches import SearchForm
from matching.models import Case, Incident, Role
from matching.services.audit import reads
from matching.services.core import access, blinding
from matching.services.core.errors import ServiceError
from matching.services.records import cases
from matching.services.search import current_verdicts
from matching.views.activity import build_discussion_context
from matching.views.editing import process_form
from matching.views.http import Request, get_post_data, redirect_page
from matching.views.outcomes import build_outcome_context
from matching.views.radiographs import build_radiographs_context

MAX_RECENT_SEARCHES = 8


def show_case(request: Request, uuid: UUID) -> HttpResponse:
    case = reads.view_record(request.user, Case.objects.select_related("incident", "assignee"), uuid)
    is_blinded = blinding.is_blinded(request.user, case)
    searches = case.searches.select_related("requested_by", "job").defer("am_analyses")
    context = {
        "case": case,
        "is_blinded": is_blinded,
        "searches": [] if is_blinded else current_verdicts.annotate_searches(searches)[:MAX_RECENT_SEARCHES],
        "search_form": SearchForm(case),
        **build_radiographs_context(request, case),
        **build_discussion_context(request, case),
    }
    if not is_blinded:
        context |= build_outcome_context(request.user, case)
    return render(request, "cases/detail.html", context)


def choose_incident(request: Request) -> HttpResponse:
    """List the incidents in which the user can create a case, or redirect to the form if there is exactly one."""
    incidents = list(access.get_incidents(request.user, Role.EXAMINER))
    if len(incidents) == 1:
        return redirect("case-new", incidents[0].uuid)
    return render(request, "cases/choose_incident.html", {"incidents": incidents})


def create_case(request: Request, uuid: UUID) -> HttpResponse:
    """Create a case in the incident with `uuid`."""
    incident = access.get_authorized_object(request.user, Incident, uuid, Role.EXAMINER)
    form = CaseForm(get_post_data(request), instance=Case(incident=incident), initial={"assignee": request.user})
    return process_form(
        request,
        form,
        lambda: cases.create_case(incident, by=request.user, **form.get_values()),
        title=f"Open a case in {incident}",
        return_url=reverse("worklist"),
        submit_label="Open the case",
    )


def edit_case(request: Request, uuid: UUID) -> HttpResponse:
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    form = CaseForm(get_post_data(request), instance=case, blinded=blinding.is_blinded(request.user, case))
    return process_form(
        request,
        form,
        lambda: cases.edit_case(case, by=request.user, **form.get_changes()),
        title=f"Edit {case}",
        return_url=case.get_absolute_url(),
    )


@require_POST
def claim_case(request: Request, uuid: UUID) -> HttpResponse:
    """Assign an unassigned case to the user."""
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    if case.assignee:
        raise ServiceError(
            f"{format_user_name(case.assignee)} has just taken this case. Edit it to assign it to someone else."
        )
    cases.edit_case(case, by=request.user, version=case.version, assignee=request.user)
    return redirect_page(request, case.get_absolute_url())
