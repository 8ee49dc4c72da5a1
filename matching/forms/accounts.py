"""Forms for creating accounts and entering one-time codes."""

from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm, UsernameField
from django.contrib.auth.models import User
from django.utils.crypto import constant_time_compare
from django_otp.plugins.otp_totp.models import TOTPDevice

from matching.engine.charts.notation import Notation
from matching.forms.base import RoleField
from matching.models import Incident, Role
from matching.services.records import accounts


class UniqueUsernameForm(forms.ModelForm[User]):
    """Rejects a new or changed username that differs from another only in case."""

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        if username != self.instance.username:
            other_usernames = User.objects.exclude(pk=self.instance.pk).values_list("username", flat=True)
            if username.casefold() in map(str.casefold, other_usernames):
                raise forms.ValidationError("A user with that username already exists, in upper or lower case.")
        return username


class AccountForm(UniqueUsernameForm, BaseUserCreationForm[User]):
    """Creates a user with a name and a password."""

    class Meta:
        model = User
        fields = ["username", "first_name", "last_name"]
        field_classes = {"username": UsernameField}
        help_texts = {"last_name": "Signed reports carry this name."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = ""
        self.fields["password2"].help_text = ""
        self.fields["password1"].help_text = "At least 12 characters."


class AccountWithRoleForm(AccountForm):
    """Creates a user and optionally assigns a role in one incident."""

    incident = forms.ModelChoiceField(
        Incident.objects.all(), label="Admit to", required=False, empty_label="No incident yet", to_field_name="uuid"
    )
    role = RoleField(initial=Role.EXAMINER)


class RemoteFirstAdministratorForm(AccountForm):
    """Creates the first superuser from another host, which requires the set-up code that the server printed."""

    setup_code = forms.CharField(label="Set-up code", help_text="Printed in the terminal where the server started.")

    def clean_setup_code(self) -> None:
        if not constant_time_compare(self.cleaned_data["setup_code"], accounts.compute_setup_code()):
            raise forms.ValidationError("That is not the code that the server printed.")


class NotationForm(forms.Form):
    """The user's choice of tooth notation."""

    notation = forms.TypedChoiceField(choices=[(notation, notation) for notation in Notation], coerce=Notation)


class OneTimeCodeForm(forms.Form):
    """Verifies a TOTP code against `device`."""

    code = forms.CharField(
        label="Six-digit code from your authenticator app",
        max_length=10,
        widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric", "autofocus": True}),
    )

    def __init__(self, device: TOTPDevice, *args: Any) -> None:
        super().__init__(*args)
        self.device = device

    def clean_code(self) -> None:
        if not accounts.verify_code(self.device, self.cleaned_data["code"]):
            raise forms.ValidationError("That code was not accepted. Wait for the next one and try again.")
