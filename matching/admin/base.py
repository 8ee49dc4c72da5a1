"""Site configuration, base classes and HTML helpers of the admin."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html

from matching.common.csv_export import encode_csv
from matching.models import Exhibit, Incident, Radiograph, Role, Subject
from matching.services.core import access
from matching.services.core.errors import ServiceError
from matching.services.records import retirement, subjects

ModelT = TypeVar("ModelT", bound=Model)
RecordT = TypeVar("RecordT", Subject, Exhibit, Radiograph)

admin.site.site_header = "Dentweb"
admin.site.site_title = "Dentweb"
admin.site.index_title = "Administration"
admin.site.enable_nav_sidebar = False
admin.site.empty_value_display = "–"
admin.site.disable_action("delete_selected")


def get_request_user(request: HttpRequest) -> User:
    assert isinstance(request.user, User)  # the admin rejects anonymous requests
    return request.user


def get_administered_incidents(request: HttpRequest) -> QuerySet[Incident]:
    return access.get_incidents(get_request_user(request), Role.ADMINISTRATOR)


def render_admin_link(instance: Model) -> str:
    """Return an HTML link to the change page of `instance`."""
    url = reverse(f"admin:matching_{instance._meta.model_name}_change", args=[instance.pk])
    return format_html('<a href="{}">{}</a>', url, instance)


def render_tag(text: object, css_class: str = "") -> str:
    """Return an HTML status badge. `css_class` is "good", "warn", "bad" or empty."""
    return format_html('<span class="tag {}">{}</span>', css_class, text)


def build_csv_response(filename: str, rows: Iterable[Iterable[object]]) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return HttpResponse(encode_csv(rows), "text/csv; charset=utf-8", headers=headers)


class ScopedAdmin(admin.ModelAdmin[ModelT]):
    """Admits the administrators of any incident. A subclass's `get_queryset` must filter by the user's incidents."""

    view_on_site = False
    list_per_page = 50
    list_max_show_all = 0
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_staff

    def has_view_permission(self, request: HttpRequest, obj: ModelT | None = None) -> bool:
        return request.user.is_staff

    def has_change_permission(self, request: HttpRequest, obj: ModelT | None = None) -> bool:
        return request.user.is_staff

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: ModelT | None = None) -> bool:
        return False

    def get_object_or_404(self, request: HttpRequest, object_id: str) -> Any:
        instance = self.get_object(request, object_id)
        if instance is None:
            raise Http404
        return instance

    # LogEntry is disabled: it would store names outside the custody log, where an erasure does not delete them.
    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        return None

    def log_change(self, *args: Any, **kwargs: Any) -> Any:
        return None


class RecordAdmin(ScopedAdmin[RecordT]):
    """Base class for the admins of AM subjects, their exhibits and their radiographs."""

    actions = ["retire_records", "restore_records"]

    def save_model(self, request: HttpRequest, obj: RecordT, form: Any, change: bool) -> None:
        changes = form.get_changes()
        if changes.keys() != {"version"}:
            subjects.edit_record(obj, by=get_request_user(request), **changes)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        record = self.get_object_or_404(request, object_id)
        return redirect("admin:matching_subject_history", record.owner.pk)

    @admin.action(description="Withdraw: keep, but stop searching")
    def retire_records(self, request: HttpRequest, queryset: QuerySet[RecordT]) -> None:
        self._apply_service(request, queryset.filter(retired_at=None), retirement.retire_record, "Withdrawn")

    @admin.action(description="Restore to use")
    def restore_records(self, request: HttpRequest, queryset: QuerySet[RecordT]) -> None:
        self._apply_service(request, queryset.exclude(retired_at=None), retirement.restore_record, "Restored")

    def reanalyse_radiographs(self, request: HttpRequest, radiographs: Iterable[Radiograph]) -> None:
        radiographs = list(radiographs)
        for radiograph in radiographs:
            subjects.reanalyse_radiograph(radiograph, by=get_request_user(request))
        messages.success(request, f"Radiographs to be analysed again: {len(radiographs)}. Corrections are kept.")

    def _apply_service(
        self, request: HttpRequest, records: QuerySet[RecordT], service: Callable[..., None], success_label: str
    ) -> None:
        """Call `service` on each of `records`, and add a message for each error and one with the success count."""
        success_count = 0
        for record in records:
            try:
                service(record, by=get_request_user(request), version=record.version)
            except ServiceError as error:
                messages.error(request, str(error))
            else:
                success_count += 1
        messages.success(request, f"{success_label}: {success_count}.")
