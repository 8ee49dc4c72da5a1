"""The home page: the user's pending work, and all cases visible to the user."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import render

from matching.forms.cases import WorklistFilterForm
from matching.models import Case, Role, Subject
from matching.services.core import access
from matching.services.records import office
from matching.services.search import worklist
from matching.views.http import Request, paginate

MAX_ASSIGNED_CASES = 8
MAX_FAILED_JOBS = 5


def show_worklist(request: Request) -> HttpResponse:
    """Show the worklist, or only its table of cases if that is the htmx target."""
    filter_form = WorklistFilterForm(request.user, request.GET)
    cases = filter_form.filter_queryset(worklist.list_cases(request.user))
    page = paginate(request, cases.select_related("incident", "assignee").order_by("-pk"))
    worklist.add_explanations(request.user, page)
    worklist.add_conclusions(request.user, page)
    context = {"filter_form": filter_form, "page": page}
    if request.htmx.target == "cases":
        return render(request, "worklist/cases.html", context)
    return render(request, "worklist/index.html", context | _build_pending_work_context(request.user))


def show_pending_work(request: Request) -> HttpResponse:
    return render(request, "worklist/pending_work.html", _build_pending_work_context(request.user))


def _build_pending_work_context(user: User) -> dict[str, Any]:
    assigned_cases = worklist.list_cases(user).filter(assignee=user, shown_status=Case.Status.OPEN)
    settings = office.get_office()
    required_signer_count = 1 if settings.allows_single_signature else 2
    return {
        "assigned_cases": assigned_cases.order_by("pk")[:MAX_ASSIGNED_CASES],
        "assigned_count": assigned_cases.count(),
        "failed_jobs": worklist.list_failed_jobs(user)[:MAX_FAILED_JOBS],
        "needs_subjects": user.is_superuser and not Subject.objects.exists(),
        "needs_colleagues": user.is_superuser and User.objects.count() < required_signer_count,
        "needs_letterhead": user.is_superuser and not settings.name,
        "can_edit": access.get_incidents(user, Role.EXAMINER).exists(),
    }
