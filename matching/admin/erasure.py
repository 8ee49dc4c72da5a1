"""Admin views that permanently erase a subject and list past erasures."""

from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from matching.admin.base import ScopedAdmin, get_administered_incidents, get_request_user, render_tag
from matching.common.user_names import format_user_name
from matching.forms.erasure import ErasureForm
from matching.models import Erasure, Role, Subject
from matching.services.core import access
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.maintenance import erasure as erasure_service
from matching.views.http import get_post_data


def erase_subject(request: HttpRequest, uuid: UUID) -> HttpResponse:
    """Show what erasing the subject would delete, and erase it on a valid POST."""
    user = get_request_user(request)
    subject = access.get_authorized_object(user, Subject, uuid, Role.ADMINISTRATOR)
    erasure_service.require_erasable(subject, user)
    scope = erasure_service.ErasureScope.from_subject(subject)
    snapshots = list(scope.snapshots.select_related("comparison__case"))
    form = ErasureForm(subject, get_post_data(request), has_signed_reports=bool(snapshots))
    if form.is_valid():
        try:
            erasure = erasure_service.erase_subject(subject, by=user, **form.get_values())
        except ConflictError:
            raise
        except ServiceError as error:
            form.add_error(None, str(error))
        else:
            return redirect("admin:matching_erasure_change", erasure.pk)
    context = {"subject": subject, "scope": scope, "snapshots": snapshots, "form": form}
    return render(request, "admin/matching/subject/erase.html", context)


@admin.register(Erasure)
class ErasureAdmin(ScopedAdmin[Erasure]):
    """A read-only list of erasures, with the state of each one's purge job."""

    list_display = [
        "created_at",
        "incident",
        "format_author",
        "authority",
        "exhibits",
        "signed_reports",
        "render_state",
    ]
    ordering = ["-pk"]
    actions: Any = []

    def get_queryset(self, request: HttpRequest) -> QuerySet[Erasure]:
        erasures = Erasure.objects.filter(incident__in=get_administered_incidents(request))
        return erasures.select_related("incident", "by", "job")

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        erasure = self.get_object_or_404(request, object_id)
        return render(request, "admin/matching/erasure/record.html", {"erasure": erasure})

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        erasure = self.get_object_or_404(request, object_id)
        return redirect("incident-log", erasure.incident.uuid)

    @admin.display(description="By")
    def format_author(self, erasure: Erasure) -> str:
        return format_user_name(erasure.by)

    @admin.display(description="State")
    def render_state(self, erasure: Erasure) -> str:
        if erasure.job and erasure.job.has_failed:
            return render_tag("Failed", "bad")
        if erasure.job and erasure.job.is_pending:
            return render_tag("Deleting files", "warn")
        return render_tag("Done", "good")
