"""List filters of the admin. Their choices come only from the incidents that the user administers."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from matching.admin.base import get_administered_incidents, get_request_user
from matching.models import Exhibit, Job, Radiograph, Subject
from matching.models.intake import ExhibitKind
from matching.services.records import duplicate_files

Choices = list[tuple[str, str]]

_INCIDENT_LOOKUP_BY_MODEL: dict[type, str] = {
    Subject: "incident",
    Exhibit: "subject__incident",
    Radiograph: "exhibit__subject__incident",
}
_HAS_NO_UNFINISHED_JOB = Q(job=None) | Q(job__state=Job.State.DONE)
_IS_UNSEARCHABLE = _HAS_NO_UNFINISHED_JOB & Q(analysis=None) & ~Q(problem="")
_IS_READY = _HAS_NO_UNFINISHED_JOB & Q(analysis__isnull=False)
_HAS_FAILED = Q(job__state=Job.State.FAILED)
STATE_CONDITIONS: dict[str, Q] = {  # the query equivalent of each value of Radiograph.state
    Radiograph.State.READY: _IS_READY,
    Radiograph.State.UNSEARCHABLE: _IS_UNSEARCHABLE,
    Radiograph.State.FAILED: _HAS_FAILED,
    Radiograph.State.PENDING: ~(_IS_READY | _IS_UNSEARCHABLE | _HAS_FAILED),
}


class IncidentFilter(admin.SimpleListFilter):
    """Filters subjects, exhibits or radiographs by incident UUID."""

    title = "incident"
    parameter_name = "incident"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        self.incidents_by_uuid = {str(incident.uuid): incident for incident in get_administered_incidents(request)}
        return [(uuid, incident.name) for uuid, incident in self.incidents_by_uuid.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        uuid = self.value()
        if not uuid:
            return queryset
        lookup = _INCIDENT_LOOKUP_BY_MODEL[queryset.model]
        return queryset.filter(**{lookup: self.incidents_by_uuid.get(uuid)})


class RetirementFilter(admin.SimpleListFilter):
    """Filters records by whether `retired_at` is set."""

    title = "use"
    parameter_name = "use"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        return [("active", "In use"), ("retired", "Withdrawn")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        return queryset.filter(retired_at__isnull=self.value() == "active")


class AnalysisFilter(admin.SimpleListFilter):
    """Filters radiographs by analysis state, and subjects by the states of their active radiographs."""

    title = "analysis"
    parameter_name = "analysis"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        choices: Choices = [*Radiograph.State.choices]
        if model_admin.model is Subject:
            choices.append(("none", "No radiographs"))
        return choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        state = self.value()
        if not state:
            return queryset
        condition = STATE_CONDITIONS.get(state, Q())
        if queryset.model is Radiograph:
            return queryset.filter(condition)
        radiographs = Radiograph.objects.active().filter(condition).exclude(exhibit__subject=None)
        has_radiographs = Q(pk__in=radiographs.values("exhibit__subject"))
        return queryset.filter(~has_radiographs if state == "none" else has_radiographs)


class AttentionFilter(admin.SimpleListFilter):
    """Selects exhibits that are duplicated, name another patient or are damaged, or the subjects that own them."""

    title = "files needing attention"
    parameter_name = "attention"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        return [
            ("shared", "Also under someone else"),
            (ExhibitKind.QUERIED, "Naming another patient"),
            (ExhibitKind.DAMAGED, "Damaged"),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        kind = self.value()
        if not kind:
            return queryset
        if kind == "shared":
            exhibits = duplicate_files.get_shared_exhibits(get_request_user(request))
        else:
            exhibits = Exhibit.objects.active().filter(kind=kind)
        id_field = "subject" if queryset.model is Subject else "pk"
        return queryset.filter(pk__in=exhibits.values(id_field))


class KindFilter(admin.SimpleListFilter):
    """Filters exhibits by ExhibitKind."""

    title = "type"
    parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        return list(ExhibitKind.choices)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(kind=self.value()) if self.value() else queryset
