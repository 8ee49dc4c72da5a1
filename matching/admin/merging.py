"""The admin view that compares two AM subjects and merges them."""

from uuid import UUID

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from matching.admin.base import get_request_user
from matching.forms.base import VersionForm, validate_form
from matching.models import Radiograph, Role, Subject
from matching.readers.images.patients import list_conflicting_fields
from matching.services.core import access
from matching.services.core.errors import ServiceError
from matching.services.intake.patient_mismatch import build_patient
from matching.services.merge import subject_merge

MAX_THUMBNAILS = 8  # per subject


def merge_subjects(request: HttpRequest, one: UUID, other: UUID) -> HttpResponse:
    """Show two subjects side by side. A POST merges them into the one whose UUID is in the field `keep`."""
    user = get_request_user(request)
    first = access.get_authorized_object(user, Subject, one, Role.ADMINISTRATOR)
    second = access.get_authorized_object(user, Subject, other, Role.ADMINISTRATOR)
    if request.method != "POST":
        context = {
            "columns": [_build_column(first, second), _build_column(second, first)],
            "conflicting_fields": list_conflicting_fields(build_patient(first), build_patient(second)),
        }
        return render(request, "admin/matching/subject/merge.html", context)

    primary_uuid = request.POST.get("keep")
    if primary_uuid not in {str(one), str(other)}:
        raise ServiceError("Choose which record to keep.")
    primary, duplicate = (first, second) if primary_uuid == str(one) else (second, first)
    versions = (_get_posted_version(request, primary), _get_posted_version(request, duplicate))
    subject_merge.merge_subjects(primary=primary, duplicate=duplicate, by=user, versions=versions)
    messages.success(request, f"{duplicate} was merged into {primary}.")
    return redirect("admin:matching_subject_change", primary.pk)


def _build_column(subject: Subject, other_subject: Subject) -> tuple[Subject, QuerySet[Radiograph], list[str]]:
    """Return `subject`, its first radiographs, and the entries that are discarded if it is the primary record."""
    radiographs = Radiograph.objects.active().select_related("exhibit").filter_by_owner(subject)
    losses = subject_merge.describe_losses(primary=subject, duplicate=other_subject)
    return subject, radiographs[:MAX_THUMBNAILS], losses


def _get_posted_version(request: HttpRequest, subject: Subject) -> int:
    form = VersionForm(request.POST, prefix=str(subject.uuid))
    return int(validate_form(form)["version"])
