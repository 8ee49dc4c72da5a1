"""An incident's match list: the result of searching all cases against all subjects."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from matching.forms.base import validate_form
from matching.forms.comparisons import DismissalForm
from matching.models import Case, Dismissal, Incident, Role, Subject
from matching.services.audit import reads
from matching.services.core import access, blinding
from matching.services.reconciliation import match_list, reconciliation_requests
from matching.services.search import current_verdicts
from matching.views.http import DEFAULT_PAGE_SIZE, Request, paginate

# The keys are the values of the `show` parameter, and the names of the templates in match_list/.
TAB_LABELS = {
    "pairs": "Strongest pairs",
    "charts": "By chart",
    "contests": "Competing cases",
    "duplicates": "Duplicate subjects",
    "overlaps": "Overlapping cases",
    "excluded": "Excluded",
    "dismissed": "Set aside",
}
CARD_TABS = ("contests", "duplicates", "overlaps")  # these render one panel per row
CARD_PAGE_SIZE = 12


@require_safe
def show_match_list(request: Request, uuid: UUID) -> HttpResponse:
    """Show one page of the tab in the `show` parameter."""
    user = request.user
    tab = request.GET.get("show", "pairs")
    if tab not in TAB_LABELS:
        raise Http404
    incident = reads.view_record(user, Incident, uuid)
    conflicts = match_list.find_conflicts(user, incident)
    rows_by_tab: dict[str, Any] = {
        "pairs": match_list.list_pairs(user, incident).values_list("pk", flat=True),
        "charts": match_list.list_chart_leads(user, incident),
        "contests": list(conflicts),
        "duplicates": match_list.list_duplicates(incident),
        "overlaps": match_list.list_overlaps(user, incident),
        "excluded": match_list.list_exclusions(user, incident),
        "dismissed": match_list.list_dismissals(user, incident),
    }
    if tab == "pairs":
        rows_by_tab[tab] = list(rows_by_tab[tab])  # the paginator's COUNT would cost as much as this query
    page = paginate(request, rows_by_tab[tab], CARD_PAGE_SIZE if tab in CARD_TABS else DEFAULT_PAGE_SIZE)
    rows: Any = page
    if tab == "pairs":
        rows = _load_explained_pairs(user, page)
    elif tab == "contests":
        page_conflicts = {subject_id: conflicts[subject_id] for subject_id in page}
        rows = match_list.load_conflict_details(user, incident, page_conflicts)
    unresolved_counts = {
        "contests": len(conflicts),
        "duplicates": rows_by_tab["duplicates"].filter(dismissed_by=None).count(),
        "overlaps": rows_by_tab["overlaps"].filter(dismissed_by=None).count(),
    }
    context = {
        **_build_progress_context(request, incident),
        "tab": tab,
        "tabs": [(name, label, unresolved_counts.get(name)) for name, label in TAB_LABELS.items()],
        "page": page,
        "rows": rows,
        "conflicts": conflicts,
        "outdated_count": match_list.list_outdated_cases(user, incident).count(),
        "update_status": match_list.get_update_status(incident),
        "blinded_count": blinding.get_blinded_case_ids(user).filter(incident=incident).count(),
        "is_administrator": access.has_role(user, incident, Role.ADMINISTRATOR),
    }
    return render(request, f"match_list/{tab}.html", context)


@require_safe
def poll_progress(request: Request, uuid: UUID) -> HttpResponse:
    """Render the progress bar of a running reconciliation, or reload the page if it has ended."""
    incident = access.get_authorized_object(request.user, Incident, uuid)
    context = _build_progress_context(request, incident)
    if context["progress"] and context["progress"].is_running:
        return render(request, "match_list/progress.html", context)
    return HttpResponseClientRefresh()


@require_POST
def start_reconciliation(request: Request, uuid: UUID) -> HttpResponse:
    incident = access.get_authorized_object(request.user, Incident, uuid)
    reconciliation_requests.request_reconciliation(incident, by=request.user)
    return HttpResponseClientRefresh()


@require_POST
def dismiss_pair(request: Request, case_uuid: UUID, subject_uuid: UUID) -> HttpResponse:
    case = access.get_authorized_object(request.user, Case, case_uuid, Role.EXAMINER)
    subject = access.get_authorized_object(request.user, Subject, subject_uuid)
    data = validate_form(DismissalForm(request.POST))
    match_list.dismiss_pair(case, subject, by=request.user, reason=data["reason"])
    return HttpResponseClientRefresh()


@require_POST
def reinstate_pair(request: Request, uuid: UUID) -> HttpResponse:
    dismissal = access.get_authorized_object(request.user, Dismissal, uuid)
    match_list.reinstate_pair(dismissal, by=request.user)
    return HttpResponseClientRefresh()


@require_POST
def update_similar_pair(request: Request, uuid: UUID, model: type[Any]) -> HttpResponse:
    """Dismiss a Duplicate or Overlap if `different` is posted, and otherwise reinstate it."""
    similar_pair = access.get_authorized_object(request.user, model, uuid)
    match_list.set_similar_pair_dismissed(similar_pair, dismissed="different" in request.POST, by=request.user)
    return HttpResponseClientRefresh()


def _load_explained_pairs(user: User, candidate_ids: Iterable[int]) -> list[Any]:
    """Return the candidates with `candidate_ids`, each with the `explanation` of its search's verdict."""
    pairs: list[Any] = list(match_list.load_pair_details(candidate_ids))
    explanations = current_verdicts.explain_searches(user, {pair.search_id for pair in pairs})
    for pair in pairs:
        pair.explanation = explanations.get(pair.search_id, "")
    return pairs


def _build_progress_context(request: Request, incident: Incident) -> dict[str, Any]:
    return {
        "incident": incident,
        "progress": match_list.get_progress(incident),
        "can_edit": access.has_role(request.user, incident, Role.EXAMINER),
    }
