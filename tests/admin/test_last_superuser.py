"""The admin always leaves one superuser who can sign in."""

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

REVOCATIONS = {
    "demote": ("auth_user_change", {"username": "admin", "is_active": "on"}),
    "deactivate": ("auth_user_change", {"username": "admin", "is_superuser": "on"}),
    "disable password": ("auth_user_password_change", {"usable_password": "false", "unset-password": "1"}),
}


def can_administer(user):
    user.refresh_from_db()
    return user.is_active and user.is_superuser and user.is_staff and user.has_usable_password()


@pytest.mark.parametrize(("route", "data"), REVOCATIONS.values(), ids=REVOCATIONS)
def test_revoking_rights_requires_another_active_superuser(admin_user, client_for, route, data):
    client = client_for(admin_user)
    url = reverse(f"admin:{route}", args=[admin_user.pk])
    User.objects.create_superuser("inactive", password="password", is_active=False)
    User.objects.create_superuser("no password")

    assert "only office administrator" in client.post(url, data).text
    assert can_administer(admin_user)

    User.objects.create_superuser("second", password="password")
    assert client.post(url, data).status_code == 302
    assert not can_administer(admin_user)


def test_last_superuser_can_be_renamed_but_not_deleted(admin_user, client_for):
    client = client_for(admin_user)
    data = {"username": "renamed", "is_active": "on", "is_superuser": "on"}
    assert client.post(reverse("admin:auth_user_change", args=[admin_user.pk]), data).status_code == 302
    assert client.post(reverse("admin:auth_user_delete", args=[admin_user.pk]), {"post": "yes"}).status_code == 403
    bulk_delete = {"action": "delete_selected", "_selected_action": admin_user.pk, "post": "yes"}
    client.post(reverse("admin:auth_user_changelist"), bulk_delete)
    assert can_administer(admin_user)
    assert admin_user.username == "renamed"
