"""The admin of user accounts, for superusers. Roles are edited on each incident's page."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django_tasks_db.admin import DBTaskResult  # type: ignore[attr-defined]

from matching.admin.account_forms import AccountChangeForm, AccountPasswordForm
from matching.admin.base import get_request_user
from matching.forms.accounts import AccountWithRoleForm
from matching.models import Role
from matching.services.records import incidents

admin.site.unregister([Group, User, DBTaskResult])


@admin.register(User)
class AccountAdmin(UserAdmin[User]):
    """Derives `is_staff` from the user's roles, and can assign a first role to a new account."""

    form = AccountChangeForm
    change_password_form = AccountPasswordForm
    add_form = AccountWithRoleForm
    add_fieldsets = [
        (None, {"fields": ["username", ("first_name", "last_name"), "password1", "password2", ("incident", "role")]})
    ]
    list_display = ["username", "first_name", "last_name", "is_active", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_superuser"]
    fieldsets = [
        (None, {"fields": ["username", "password", ("first_name", "last_name")]}),
        ("Access", {"fields": ["is_active", "is_superuser"], "description": "A superuser administers every incident."}),
    ]

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        is_incident_administrator = change and obj.memberships.filter(role=Role.ADMINISTRATOR).exists()
        obj.is_staff = obj.is_superuser or is_incident_administrator
        super().save_model(request, obj, form, change)
        if incident := form.cleaned_data.get("incident"):
            incidents.set_role(incident, obj, form.cleaned_data["role"], by=get_request_user(request))

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        with transaction.atomic():  # holds the form's row locks until the password is saved
            return super().user_change_password(request, id, form_url)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return False  # custody events reference users, so accounts are deactivated instead
