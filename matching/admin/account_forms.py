"""Account forms that prevent removing the last superuser who can sign in."""

from typing import Any

from django.contrib.auth.forms import AdminPasswordChangeForm, UserChangeForm
from django.contrib.auth.models import User

from matching.forms.accounts import UniqueUsernameForm
from matching.services.records import accounts

LAST_SUPERUSER_MESSAGE = (
    "This is the only office administrator who can sign in. Make another active account a superuser first."
)


class AccountChangeForm(UniqueUsernameForm, UserChangeForm[User]):
    """Rejects deactivating or demoting the last superuser."""

    def clean(self) -> dict[str, Any]:
        super().clean()
        remains_active_superuser = self.cleaned_data.get("is_active") and self.cleaned_data.get("is_superuser")
        if not remains_active_superuser and accounts.is_last_superuser(self.instance):
            self.add_error(None, LAST_SUPERUSER_MESSAGE)
        return self.cleaned_data


class AccountPasswordForm(AdminPasswordChangeForm):  # type: ignore[type-arg]  # generic only in the stubs
    """Rejects disabling the password of the last superuser."""

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.cleaned_data["set_usable_password"] and accounts.is_last_superuser(self.user):
            self.add_error("usable_password", LAST_SUPERUSER_MESSAGE)
        return self.cleaned_data
