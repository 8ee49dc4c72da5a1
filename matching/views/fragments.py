"""Linking and unlinking cases that are fragments of one body."""

from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from matching.forms.base import validate_form
from matching.forms.comparisons import FragmentLinkForm
from matching.models import Case, Role
from matching.services.core import access
from matching.services.core.errors import ServiceError
from matching.services.records import fragment_links
from matching.views.http import Request, redirect_page


@require_POST
def link_fragment(request: Request, uuid: UUID) -> HttpResponse:
    """Link a case to the case with the posted `reference`. A case in the same incident takes precedence."""
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    data = validate_form(FragmentLinkForm(request.POST))
    reference = data["reference"]
    referenced_cases = access.get_cases(request.user, Role.EXAMINER).active().filter(reference__iexact=reference)
    matches = list(referenced_cases.filter(incident=case.incident_id)[:2]) or list(referenced_cases[:2])
    if not matches:
        raise ServiceError(f"No case of yours has the reference {reference}.")
    if len(matches) > 1:
        raise ServiceError(f"More than one case of yours has the reference {reference}.")
    fragment_links.link_cases(case, matches[0], by=request.user, reason=data["reason"])
    return redirect_page(request, case.get_absolute_url())


@require_POST
def unlink_fragment(request: Request, uuid: UUID) -> HttpResponse:
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    fragment_links.unlink_case(case, by=request.user)
    return redirect_page(request, case.get_absolute_url())
