"""Review transitions other than submitting an opinion, and downloads of signed reports."""

from collections.abc import Callable
from uuid import UUID

from django.http import HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from matching.forms.base import validate_form
from matching.forms.comparisons import ReasonForm, ReviewRequestForm
from matching.models import Comparison, Role, Snapshot
from matching.services.audit import exports
from matching.services.comparison import notices, review, single_signature
from matching.services.core import access, blinding
from matching.views.http import Request, redirect_page
from matching.views.report_files import build_attachment


@require_POST
def apply_transition(request: Request, uuid: UUID, transition: Callable[..., None]) -> HttpResponse:
    """Call the service `transition` on a comparison, and redirect to it, or to its case if the user is blinded."""
    comparison = access.get_authorized_object(request.user, Comparison, uuid, Role.EXAMINER)
    transition(comparison, by=request.user)
    destination = comparison.case if blinding.is_blinded(request.user, comparison.case) else comparison
    return redirect_page(request, destination.get_absolute_url())


@require_POST
def begin_amendment(request: Request, uuid: UUID) -> HttpResponse:
    comparison = access.get_authorized_object(request.user, Comparison, uuid, Role.EXAMINER)
    data = validate_form(ReasonForm(request.POST))
    review.begin_amendment(comparison, by=request.user, reason=data["reason"])
    return redirect_page(request, comparison.get_absolute_url())


@require_POST
def request_review(request: Request, uuid: UUID) -> HttpResponse:
    """Name the reviewer of a report that has one signature."""
    comparison = access.get_authorized_object(request.user, Comparison, uuid, Role.EXAMINER)
    examiners = access.get_members(comparison.incident, Role.EXAMINER)
    data = validate_form(ReviewRequestForm(request.POST, reviewers=examiners))
    single_signature.request_review(comparison, by=request.user, reviewer=data["reviewer"])
    return redirect_page(request, comparison.get_absolute_url())


@require_POST
def dismiss_notices(request: Request, uuid: UUID) -> HttpResponse:
    comparison = access.get_authorized_object(request.user, Comparison, uuid, Role.EXAMINER)
    notices.dismiss_notices(comparison, by=request.user)
    return redirect_page(request, reverse("worklist"))


@require_safe
def download_report(request: Request, uuid: UUID) -> HttpResponse:
    snapshot = access.get_authorized_object(request.user, Snapshot, uuid)
    return _build_attachment(snapshot, exports.export_report(snapshot, by=request.user), "pdf")


@require_safe
def download_snapshot(request: Request, uuid: UUID) -> HttpResponse:
    snapshot = access.get_authorized_object(request.user, Snapshot, uuid)
    return _build_attachment(snapshot, exports.export_snapshot(snapshot, by=request.user), "json")


def _build_attachment(snapshot: Snapshot, content: bytes, extension: str) -> HttpResponse:
    return build_attachment(content, f"{snapshot.contents['title']} v{snapshot.number}", extension)
