"""Uploading, listing, downloading, retiring and restoring the exhibits of a case or a subject."""

from typing import Any
from uuid import UUID

from django.http import FileResponse, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from matching.forms.base import validate_form
from matching.forms.intake import UploadForm
from matching.models import Exhibit, Role
from matching.presenters.exhibit_list import build_exhibit_list_context
from matching.services.audit import exports
from matching.services.core import access
from matching.services.core.errors import ServiceError
from matching.services.intake import patient_mismatch, uploads
from matching.services.records import retirement
from matching.views.http import Request, get_posted_version, redirect_page
from matching.views.radiographs import trigger_panel_refresh


@require_safe
def list_exhibits(request: Request, uuid: UUID, model: type[Any]) -> HttpResponse:
    owner = access.get_authorized_object(request.user, model, uuid)
    return render(request, "intake/exhibits.html", build_exhibit_list_context(request.user, owner))


@require_POST
def upload_files(request: Request, uuid: UUID, model: type[Any]) -> HttpResponse:
    """Add the posted files to a Case or Subject, and render the result for each file."""
    owner = access.get_authorized_object(request.user, model, uuid, Role.EXAMINER)
    form = UploadForm(request.POST, request.FILES)
    if not validate_form(form)["uploads"]:
        raise ServiceError("Choose at least one file.")
    results = uploads.add_files(owner, form.get_entries(), form.get_upload_metadata(request.user))
    if not request.htmx:
        return redirect_page(request, owner.get_absolute_url())
    context = {
        "results": [result for result in results if result.outcome is not uploads.Outcome.SKIPPED],
        "skipped_results": [result for result in results if result.outcome is uploads.Outcome.SKIPPED],
    }
    return render(request, "intake/upload_results.html", context)


@require_safe
def download_original(request: Request, uuid: UUID) -> FileResponse:
    """Serve an exhibit's file as an attachment, never inline, because its content is untrusted."""
    exhibit = access.get_authorized_object(request.user, Exhibit, uuid)
    stream = exports.export_original(exhibit, by=request.user)
    filename = exhibit.name.rpartition("/")[2]
    return FileResponse(stream, as_attachment=True, filename=filename, content_type="application/octet-stream")


@require_POST
def resolve_patient_mismatch(request: Request, uuid: UUID) -> HttpResponse:
    """Record whether the patient in an exhibit's header is its owner. `same_person` is "yes" or "no"."""
    exhibit = access.get_authorized_object(request.user, Exhibit, uuid, Role.EXAMINER)
    answer = request.POST.get("same_person")
    if answer not in {"yes", "no"}:
        raise ServiceError("Say whether it is the same person.")
    patient_mismatch.resolve_mismatch(exhibit, same_person=answer == "yes", by=request.user)
    return trigger_panel_refresh(request, exhibit.owner)


@require_POST
def retire_exhibit(request: Request, uuid: UUID) -> HttpResponse:
    exhibit = access.get_authorized_object(request.user, Exhibit, uuid, Role.EXAMINER)
    retirement.retire_record(exhibit, by=request.user, version=get_posted_version(request))
    return trigger_panel_refresh(request, exhibit.owner)


@require_POST
def restore_exhibit(request: Request, uuid: UUID) -> HttpResponse:
    exhibit = access.get_authorized_object(request.user, Exhibit, uuid, Role.EXAMINER)
    retirement.restore_record(exhibit, by=request.user, version=get_posted_version(request))
    return trigger_panel_refresh(request, exhibit.owner)
