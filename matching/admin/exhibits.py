"""The admin of AM exhibits: the files as received, whether or not they are searched."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.html import format_html
from django.utils.timezone import localtime

from matching.admin.base import RecordAdmin, get_administered_incidents, render_admin_link, render_tag
from matching.admin.filters import AttentionFilter, IncidentFilter, KindFilter, RetirementFilter
from matching.admin.forms import ExhibitForm
from matching.common.user_names import format_user_name
from matching.models import Exhibit
from matching.models.intake import EXHIBIT_LABELS, ExhibitKind
from matching.services.records import subject_lookup

SEARCHED_KINDS = {ExhibitKind.IMAGE, ExhibitKind.ARCHIVE}


@admin.register(Exhibit)
class ExhibitAdmin(RecordAdmin[Exhibit]):
    """Lists exhibits. Only the `source` field is editable."""

    form = ExhibitForm
    list_display = ["name", "render_subject", "render_kind", "source", "format_receipt"]
    list_filter = [IncidentFilter, KindFilter, AttentionFilter, RetirementFilter]
    search_fields = ["name", "source", "sha256", *(f"subject__{column}" for column in subject_lookup.LOOKUP_COLUMNS)]
    ordering = ["-pk"]
    readonly_fields = ["render_download_link", "render_subject", "render_kind", "note", "sha256", "format_receipt"]
    fields = [*readonly_fields, "source", "seen_version"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Exhibit]:
        exhibits = Exhibit.objects.filter(subject__incident__in=get_administered_incidents(request))
        return exhibits.select_related("subject", "uploaded_by")

    @admin.display(description="Original")
    def render_download_link(self, exhibit: Exhibit) -> str:
        return format_html('<a href="{}">{}</a>', reverse("exhibit-original", args=[exhibit.uuid]), exhibit)

    @admin.display(description="Subject", ordering="subject__reference")
    def render_subject(self, exhibit: Exhibit) -> str:
        return render_admin_link(exhibit.owner)

    @admin.display(description="Content", ordering="kind")
    def render_kind(self, exhibit: Exhibit) -> str:
        label = EXHIBIT_LABELS.get(exhibit.kind, exhibit.kind)
        if exhibit.retired_at:
            return render_tag(f"{label} · withdrawn")
        if exhibit.kind in SEARCHED_KINDS:
            return render_tag(label)
        return render_tag(f"{label} · not searched", "warn")

    @admin.display(description="Received", ordering="created_at")
    def format_receipt(self, exhibit: Exhibit) -> str:
        timestamp = date_format(localtime(exhibit.created_at), "DATETIME_FORMAT")
        return f"{timestamp} by {format_user_name(exhibit.uploaded_by) if exhibit.uploaded_by else 'Dentweb'}"
