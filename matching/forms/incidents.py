"""Forms for editing an incident and its members' roles."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from matching.forms.base import RoleField, VersionedForm
from matching.models import Incident
from matching.services.records.incidents import SUPERUSER_FIELDS


class IncidentForm(VersionedForm[Incident]):
    """Adds or edits an incident. SUPERUSER_FIELDS are omitted unless `user` is a superuser."""

    class Meta:
        model = Incident
        fields = ["name", "scale", "examiners_edit_subjects", "searches_standing", "standing"]

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not user.is_superuser:
            for name in SUPERUSER_FIELDS:
                del self.fields[name]


class RoleForm(forms.Form):
    """Changes a user's role from `was`, which the page displayed, to `role`. Blank means not a member."""

    user = forms.ModelChoiceField(User.objects.all(), to_field_name="username")
    role = RoleField(required=False, empty_value=None)
    was = RoleField(required=False, empty_value=None)
