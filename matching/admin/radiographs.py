"""The admin of AM radiographs."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from matching.admin.base import RecordAdmin, get_administered_incidents, render_admin_link, render_tag
from matching.admin.filters import AnalysisFilter, IncidentFilter, RetirementFilter
from matching.admin.forms import RadiographForm
from matching.models import Radiograph
from matching.services.records import subject_lookup
from matching.templatetags.overlays import render_radiograph_overlay, render_radiograph_thumbnail

STATE_CSS_CLASSES = {
    Radiograph.State.READY: "good",
    Radiograph.State.FAILED: "bad",
    Radiograph.State.UNSEARCHABLE: "warn",
}


@admin.register(Radiograph)
class RadiographAdmin(RecordAdmin[Radiograph]):
    """Lists radiographs with their analysis state, and edits their date, side confirmation and modality."""

    form = RadiographForm
    list_display = ["render_thumbnail", "format_name", "render_subject", "taken_on", "format_side", "render_state"]
    list_display_links = ["render_thumbnail", "format_name"]
    list_filter = [IncidentFilter, AnalysisFilter, "side_confirmed", RetirementFilter]
    search_fields = ["exhibit__name", *(f"exhibit__subject__{column}" for column in subject_lookup.LOOKUP_COLUMNS)]
    ordering = ["-pk"]
    actions = ["reanalyse_records", "retire_records", "restore_records"]
    readonly_fields = ["render_overlay", "render_subject", "render_exhibit", "render_state"]
    fields = [*readonly_fields, "taken_on", "side_confirmed", "modality", "seen_version"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Radiograph]:
        radiographs = Radiograph.objects.filter(exhibit__subject__incident__in=get_administered_incidents(request))
        return radiographs.select_related("exhibit__subject").prefetch_related("job")

    @admin.display(description="Outlines")
    def render_thumbnail(self, radiograph: Radiograph) -> str:
        return render_radiograph_thumbnail(radiograph)

    @admin.display(description="Outlines")
    def render_overlay(self, radiograph: Radiograph) -> str:
        viewer_url = reverse("radiograph", args=[radiograph.uuid])
        return format_html('<a class="picture" href="{}">{}</a>', viewer_url, render_radiograph_overlay(radiograph))

    @admin.display(description="File", ordering="exhibit__name")
    def format_name(self, radiograph: Radiograph) -> str:
        return str(radiograph)

    @admin.display(description="Subject", ordering="exhibit__subject__reference")
    def render_subject(self, radiograph: Radiograph) -> str:
        return render_admin_link(radiograph.owner)

    @admin.display(description="File")
    def render_exhibit(self, radiograph: Radiograph) -> str:
        return render_admin_link(radiograph.exhibit)

    @admin.display(description="Side", ordering="side_confirmed")
    def format_side(self, radiograph: Radiograph) -> str:
        return "Confirmed" if radiograph.side_confirmed else "Unconfirmed"

    @admin.display(description="Analysis")
    def render_state(self, radiograph: Radiograph) -> str:
        if radiograph.retired_at or radiograph.exhibit.retired_at:
            return render_tag("Withdrawn")
        state_tag = render_tag(radiograph.state.label, STATE_CSS_CLASSES.get(radiograph.state, ""))
        reason = radiograph.job.error if radiograph.job and radiograph.job.has_failed else radiograph.problem
        return format_html("{} {}", state_tag, reason)

    @admin.action(description="Analyse again")
    def reanalyse_records(self, request: HttpRequest, queryset: QuerySet[Radiograph]) -> None:
        self.reanalyse_radiographs(request, Radiograph.objects.active().filter(pk__in=queryset.values("pk")))
