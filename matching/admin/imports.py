"""Admin views of a bulk import: upload, preview, progress and report."""

from typing import Any
from uuid import UUID

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import Count, QuerySet
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path

from matching.admin.base import (
    ScopedAdmin,
    build_csv_response,
    get_administered_incidents,
    get_request_user,
    render_tag,
)
from matching.forms.base import validate_form
from matching.forms.imports import ImportForm, ImportOptionsForm
from matching.models import Import, Role
from matching.services.core import access
from matching.services.core.errors import ServiceError
from matching.services.intake.bulk import import_batches, import_report
from matching.services.intake.uploads import Outcome
from matching.views.http import get_post_data, paginate

PREVIEW_PAGE_SIZE = 100
# The progress page only counts these.
UNLISTED_OUTCOMES = [Outcome.ADDED, Outcome.PHOTOGRAPH, Outcome.DUPLICATE, Outcome.ARCHIVE]


@admin.register(Import)
class ImportAdmin(ScopedAdmin[Import]):
    """Lists bulk imports, and replaces the add and change views with the import workflow."""

    list_display = ["__str__", "created_at", "requested_by", "render_state"]
    ordering = ["-pk"]
    actions: Any = []

    def get_queryset(self, request: HttpRequest) -> QuerySet[Import]:
        batches = Import.objects.filter(incident__in=get_administered_incidents(request))
        return batches.select_related("incident", "requested_by", "job")

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("<uuid:uuid>/", admin_view(handle_batch), name="matching_import_detail"),
            path("<uuid:uuid>/report.csv", admin_view(download_report), name="matching_import_report"),
            *super().get_urls(),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    @admin.display(description="State")
    def render_state(self, batch: Import) -> str:
        if batch.finished_at:
            return render_tag("Done", "good")
        if not batch.job:
            return render_tag("Not started", "warn")
        if batch.job.has_failed:
            return render_tag("Failed", "bad")
        return render_tag(f"Importing: {batch.job.progress:.0%}")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        user = get_request_user(request)
        form = ImportForm(user, get_post_data(request), request.FILES or None)
        if form.is_valid():
            try:
                return redirect(import_batches.create_batch(by=user, **form.get_values()))
            except ServiceError as error:
                form.add_error(None, str(error))
        return render(request, "imports/new.html", {"form": form})

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect(self.get_object_or_404(request, object_id))


def handle_batch(request: HttpRequest, uuid: UUID) -> HttpResponse:
    """Show an import's preview or progress. A POST starts it, discards it or updates its options."""
    user = get_request_user(request)
    batch = access.get_authorized_object(user, Import, uuid, Role.ADMINISTRATOR)
    if request.method != "POST":
        has_started = batch.job_id or batch.finished_at
        return _render_progress(request, batch) if has_started else _render_preview(request, batch)
    match request.POST.get("do"):
        case "start":
            import_batches.start_batch(batch, by=user)
        case "discard":
            import_batches.discard_batch(batch)
            return redirect("admin:matching_import_changelist")
        case _:
            options = validate_form(ImportOptionsForm(request.POST, request.FILES))
            import_batches.update_batch(batch, **options)
    return redirect(batch)


def download_report(request: HttpRequest, uuid: UUID) -> HttpResponse:
    """Return the outcome of each file of an import as CSV."""
    user = get_request_user(request)
    batch = access.get_authorized_object(user, Import, uuid, Role.ADMINISTRATOR)
    return build_csv_response("import.csv", import_report.export_report(batch, by=user))


def _render_preview(request: HttpRequest, batch: Import) -> HttpResponse:
    form = ImportOptionsForm(
        initial=model_to_dict(batch, ["file_each", "outer_directory_count", "date_order", "encoding"])
    )
    with import_batches.open_plan(batch) as plan:
        page = Paginator(plan.people, PREVIEW_PAGE_SIZE).get_page(request.GET.get("page"))
        return render(request, "imports/preview.html", {"batch": batch, "plan": plan, "page": page, "form": form})


def _render_progress(request: HttpRequest, batch: Import) -> HttpResponse:
    listed_files = batch.files.exclude(outcome__in=UNLISTED_OUTCOMES).select_related("subject", "case")
    context = {
        "batch": batch,
        "pending_analysis_count": import_batches.count_pending_analyses(batch),
        "conflicts": import_batches.list_conflicts(batch),
        "outcome_counts": batch.files.values_list("outcome").annotate(Count("pk")).order_by("outcome"),
        "page": paginate(request, listed_files),
    }
    return render(request, "imports/progress.html", context)
