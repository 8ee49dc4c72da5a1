"""The notes field of a case or subject, which a blinded reviewer may neither read nor overwrite."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from matching.forms.base import VersionedForm, VersionedT


class NotesForm(VersionedForm[VersionedT]):
    """Base class for forms with a `notes` field. Set `notes_withheld` before `__init__` runs to hide its value."""

    notes_withheld = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field = self.fields["notes"]
        # Browsers omit disabled fields, so a bound form follows how it was rendered, even if the review has ended.
        field.disabled = "notes" not in self.data if self.is_bound else self.notes_withheld
        if self.notes_withheld:
            self.initial["notes"] = ""
        if field.disabled:
            field.widget = forms.HiddenInput()

    def clean_notes(self) -> str:
        if self.notes_withheld and not self.fields["notes"].disabled:
            raise ValidationError("You have since been asked to review, so you cannot edit notes. Open the form again.")
        return str(self.cleaned_data["notes"])

    def get_values(self) -> dict[str, Any]:
        values = super().get_values()
        if self.fields["notes"].disabled:
            values.pop("notes", None)
        return values
