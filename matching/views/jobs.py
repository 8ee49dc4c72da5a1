"""Job retry, and the health endpoint for monitoring."""

from http import HTTPStatus
from uuid import UUID

from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from matching.models import Job, Role
from matching.services.core import access, jobs
from matching.views.http import Request


@require_POST
def retry_job(request: Request, uuid: UUID) -> HttpResponse:
    job = access.get_authorized_object(request.user, Job, uuid, Role.EXAMINER)
    jobs.retry_job(job, by=request.user)
    return HttpResponseClientRefresh() if request.htmx else redirect("worklist")


@login_not_required
def check_health(request: HttpRequest) -> HttpResponse:
    """Return 503 if the database is unreachable. Stalled workers leave the pages usable, so they return 200."""
    try:
        worker_status = "stalled" if jobs.is_any_queue_stalled() else "ok"
    except DatabaseError:
        return JsonResponse({"database": "unreachable"}, status=HTTPStatus.SERVICE_UNAVAILABLE)
    return JsonResponse({"database": "ok", "workers": worker_status})
