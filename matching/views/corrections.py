"""The light box for a single radiograph, and correction of its outlines."""

from http import HTTPStatus
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from matching.engine.charts.notation import TEETH
from matching.engine.types.enums import Modality
from matching.forms.base import validate_form
from matching.forms.lightbox import CorrectionForm
from matching.models import Role
from matching.services.analysis import corrections
from matching.services.core import access
from matching.views.http import Request, redirect_page
from matching.views.pixels import load_radiograph


@require_safe
def show_radiograph(request: Request, uuid: UUID) -> HttpResponse:
    radiograph = load_radiograph(request, uuid)
    modality = radiograph.analysis.modality if radiograph.analysis else None
    can_edit = access.has_role(request.user, radiograph, Role.EXAMINER)
    context = {
        "radiograph": radiograph,
        "is_angiogram": modality == Modality.ANGIOGRAPHY,
        "can_edit": can_edit,
        "can_correct": can_edit and modality == Modality.DENTAL,
        "fdi_numbers": TEETH,
    }
    return render(request, "lightbox/radiograph.html", context)


@require_http_methods(["POST", "DELETE"])
def update_outlines(request: Request, uuid: UUID) -> HttpResponse:
    """Save corrected outlines (POST), or revert to the detected ones (DELETE)."""
    radiograph = load_radiograph(request, uuid)
    access.require_role(request.user, radiograph, Role.EXAMINER)
    if request.method == "DELETE":
        corrections.discard_correction(radiograph, based_on=request.GET.get("based_on", ""), by=request.user)
        messages.success(request, f"The corrections to {radiograph} are discarded, and it is being analysed again.")
        return redirect_page(request, radiograph.owner.get_absolute_url())
    data = validate_form(CorrectionForm(request.POST))
    corrections.save_correction(radiograph, data["outlines"], based_on=data["based_on"], by=request.user)
    messages.success(request, "The outlines are saved. Searches from now on use them.")
    return HttpResponse(status=HTTPStatus.NO_CONTENT)
