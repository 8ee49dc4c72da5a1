"""The admin of AM subjects."""

from collections import Counter, defaultdict
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join

from matching.admin.base import (
    RecordAdmin,
    build_csv_response,
    get_administered_incidents,
    get_request_user,
    render_tag,
)
from matching.admin.erasure import erase_subject
from matching.admin.filters import AnalysisFilter, AttentionFilter, IncidentFilter, RetirementFilter
from matching.admin.forms import SubjectForm
from matching.admin.merging import merge_subjects
from matching.admin.radiographs import STATE_CSS_CLASSES
from matching.forms.intake import create_upload_entry
from matching.models import EventAction, Radiograph, Role, Subject
from matching.presenters.exhibit_list import build_exhibit_list_context
from matching.services.audit import reads
from matching.services.core import access, blinding
from matching.services.intake import uploads
from matching.services.intake.uploads import Outcome
from matching.services.records import activity_feed, subject_export, subject_lookup, subjects
from matching.templatetags.overlays import render_radiograph_thumbnail
from matching.views.http import paginate

MAX_THUMBNAILS = 3  # per row of the change list
UNREPORTED_OUTCOMES = {Outcome.SKIPPED, Outcome.ARCHIVE}


class SubjectChangeList(ChangeList):
    """Sets `active_radiographs` on each subject of the current page, with one query."""

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        radiographs = Radiograph.objects.active().select_related("exhibit", "job")
        radiographs_by_subject_id = defaultdict(list)
        for radiograph in radiographs.filter(exhibit__subject__in=list(self.result_list)):
            radiographs_by_subject_id[radiograph.exhibit.subject_id].append(radiograph)
        for subject in self.result_list:
            subject.active_radiographs = radiographs_by_subject_id[subject.pk]


@admin.register(Subject)
class SubjectAdmin(RecordAdmin[Subject]):
    """Lists, adds, edits, merges, exports and erases subjects."""

    form = SubjectForm
    list_display = ["reference", "format_name", "birth_date", "incident", "render_thumbnails", "render_states"]
    list_filter = [IncidentFilter, AnalysisFilter, AttentionFilter, "sex", RetirementFilter]
    search_fields = ["reference"]  # only enables the search box; `get_search_results` defines the lookup
    ordering = ["reference", "pk"]
    actions = ["reanalyse_records", "merge_records", "export_records", "retire_records", "restore_records"]
    fieldsets = [
        (
            None,
            {
                "fields": [
                    ("reference", "incident"),
                    ("family_name", "given_names"),
                    ("birth_date", "last_seen", "sex"),
                    "source",
                    "notes",
                    "seen_version",
                ]
            },
        ),
        ("Add files", {"fields": ["uploads", ("supplier", "taken_on")]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Subject]:
        return access.get_subjects(get_request_user(request), Role.ADMINISTRATOR).select_related("incident")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Subject], search_term: str
    ) -> tuple[QuerySet[Subject], bool]:
        return subject_lookup.filter_by_name(queryset, search_term, "source"), False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return SubjectChangeList

    def get_urls(self) -> list[URLPattern]:
        admin_view = self.admin_site.admin_view
        return [
            path("merge/<uuid:one>/<uuid:other>/", admin_view(merge_subjects), name="matching_subject_merge"),
            path("erase/<uuid:uuid>/", admin_view(erase_subject), name="matching_subject_erase"),
            *super().get_urls(),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def get_form(self, request: HttpRequest, obj: Subject | None = None, change: bool = False, **kwargs: Any) -> Any:
        form_class: Any = super().get_form(request, obj, change, **kwargs)  # a new subclass for each call
        form_class.notes_withheld = obj is not None and blinding.are_notes_withheld(get_request_user(request), obj)
        return form_class

    def get_readonly_fields(self, request: HttpRequest, obj: Subject | None = None) -> list[str]:
        return ["incident"] if obj else []

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        incidents = get_administered_incidents(request)
        return super().formfield_for_foreignkey(db_field, request, queryset=incidents, empty_label=None, **kwargs)

    def save_model(self, request: HttpRequest, obj: Subject, form: Any, change: bool) -> None:
        user = get_request_user(request)
        if change:
            super().save_model(request, obj, form, change)
        else:
            obj.pk = subjects.create_subject(by=user, **form.get_values()).pk
            obj.refresh_from_db()
        for radiograph, field in form.get_changed_date_fields():
            taken_on = form.cleaned_data[field.name]
            subjects.edit_record(radiograph, by=user, version=radiograph.version, taken_on=taken_on)
        entries = [create_upload_entry(upload) for upload in form.cleaned_data["uploads"]]
        if entries:
            supplier = form.cleaned_data["supplier"] or obj.source
            options = uploads.UploadOptions(user, supplier, form.cleaned_data["taken_on"])
            # Deferred until the admin's transaction commits, so that no database lock is held while files are decoded.
            transaction.on_commit(lambda: _add_upload_messages(request, uploads.add_files(obj, entries, options)))

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        user = get_request_user(request)
        subject = context["original"]
        if subject:
            reads.view_record(user, Subject, subject.uuid)
            context["exhibit_list"] = build_exhibit_list_context(user, subject)
        return super().render_change_form(request, context, *args, **kwargs)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        user = get_request_user(request)
        subject = self.get_object_or_404(request, object_id)
        events = activity_feed.get_visible_events(user, subject).exclude(action=EventAction.VIEWED)
        page = paginate(request, events)
        revisions = subject.revisions.select_related("author")
        if blinding.are_notes_withheld(user, subject):
            revisions = revisions.exclude(what="notes")
        context = {
            "subject": subject,
            "revisions": revisions,
            "page": page,
            "entries": activity_feed.build_entries(user, page),
        }
        return render(request, "admin/matching/subject/history.html", context)

    @admin.display(description="Name", ordering="family_name")
    def format_name(self, subject: Subject) -> str:
        return subject.name

    @admin.display(description="Radiographs")
    def render_thumbnails(self, subject: Any) -> str:
        radiographs = subject.active_radiographs
        thumbnail_rows = ([render_radiograph_thumbnail(radiograph)] for radiograph in radiographs[:MAX_THUMBNAILS])
        thumbnails = format_html_join("", "{}", thumbnail_rows)
        omitted_count = len(radiographs) - MAX_THUMBNAILS
        omitted_label = f"+{omitted_count}" if omitted_count > 0 else ""
        return format_html('<span class="thumbnails">{}{}</span>', thumbnails, omitted_label)

    @admin.display(description="Analysis")
    def render_states(self, subject: Any) -> str:
        if subject.retired_at:
            return render_tag("Merged" if subject.merged_into_id else "Withdrawn")
        if not subject.active_radiographs:
            return render_tag("No radiographs")
        state_counts = Counter(radiograph.state for radiograph in subject.active_radiographs)
        tag_rows = (
            [render_tag(f"{state.label}: {count}", STATE_CSS_CLASSES.get(state, ""))]
            for state, count in state_counts.items()
        )
        return format_html_join(" ", "{}", tag_rows)

    @admin.action(description="Analyse again")
    def reanalyse_records(self, request: HttpRequest, queryset: QuerySet[Subject]) -> None:
        self.reanalyse_radiographs(request, Radiograph.objects.active().filter(exhibit__subject__in=queryset))

    @admin.action(description="Merge two records of one person")
    def merge_records(self, request: HttpRequest, queryset: QuerySet[Subject]) -> HttpResponse | None:
        if queryset.count() != 2:
            messages.error(request, "Select exactly two subjects to merge.")
            return None
        first, second = queryset.order_by("pk")
        return redirect("admin:matching_subject_merge", first.uuid, second.uuid)

    @admin.action(description="Export as CSV")
    def export_records(self, request: HttpRequest, queryset: QuerySet[Subject]) -> HttpResponse:
        rows = subject_export.export_subjects(queryset, by=get_request_user(request))
        return build_csv_response("subjects.csv", rows)


def _add_upload_messages(request: HttpRequest, results: list[uploads.UploadResult]) -> None:
    for result in results:
        if result.outcome in UNREPORTED_OUTCOMES:
            continue
        level = messages.WARNING if result.outcome.needs_attention else messages.INFO
        messages.add_message(request, level, f"File {result.name}: {result.outcome}. {result.note}")
