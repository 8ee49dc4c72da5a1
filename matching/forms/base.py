"""Fields, widgets and base classes shared by the other forms."""

from typing import Any, TypeVar

from django import forms

from matching.models import Role
from matching.models.base import Versioned
from matching.services.core.errors import ServiceError
from matching.services.records import record_validation

VersionedT = TypeVar("VersionedT", bound=Versioned)

MAX_DATABASE_INTEGER = 2**31 - 1


def validate_form(form: forms.BaseForm) -> dict[str, Any]:
    """Return `form.cleaned_data`, or raise ServiceError. Use it for a form whose errors are not rendered inline."""
    if not form.is_valid():
        raise ServiceError(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    return form.cleaned_data


class DatePickerInput(forms.DateInput):
    """The browser's native date input, whose value is always in ISO 8601 format."""

    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


class JSONField(forms.JSONField):
    """A JSONField that reports input beyond the parser's limits as a validation error."""

    def to_python(self, value: Any) -> Any:
        try:
            return super().to_python(value)
        except (RecursionError, ValueError):  # raised at Python's limits on nesting depth and integer length
            raise forms.ValidationError(self.error_messages["invalid"]) from None

    def bound_data(self, data: Any, initial: Any) -> Any:
        """Apply the same limits when Django parses `data` again to redisplay the form."""
        try:
            return super().bound_data(data, initial)
        except (RecursionError, ValueError):
            return initial


class RoleField(forms.TypedChoiceField):
    """A choice field that cleans to a Role."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(choices=Role.choices, coerce=lambda value: Role(int(value)), **kwargs)


class VersionForm(forms.Form):
    """The record version that the user's page displayed, for optimistic locking."""

    version = forms.IntegerField(min_value=0, max_value=MAX_DATABASE_INTEGER - 1, widget=forms.HiddenInput)


class VersionedForm(forms.ModelForm[VersionedT]):
    """A ModelForm that submits the displayed version in `seen_version`, for optimistic locking."""

    seen_version = forms.IntegerField(widget=forms.HiddenInput, initial=1)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen_version"] = self.instance.version

    def clean(self) -> None:
        super().clean()
        changes = self.get_changed_values() if self.instance.pk else self.get_values()
        for name, message in record_validation.find_errors(self.instance, changes).items():
            self.add_error(name, message)

    def get_values(self) -> dict[str, Any]:
        """Return the cleaned values to pass to a service."""
        return {name: value for name, value in self.cleaned_data.items() if name != "seen_version"}

    def get_changed_values(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_values().items() if name in self.changed_data}

    def get_changes(self) -> dict[str, Any]:
        """Return the values that the user changed, and the displayed version under the key `version`."""
        return {**self.get_changed_values(), "version": self.cleaned_data["seen_version"]}

    def add_conflict_errors(self) -> None:
        """Add an error with the stored value to each differing field, and let a second submission overwrite them."""
        stored_instance = type(self.instance)._base_manager.get(pk=self.instance.pk)
        self.add_error(
            None, "Someone else saved this while you were editing, so yours is not saved yet. Compare, then save again."
        )
        for name, submitted_value in self.get_values().items():
            stored_value = getattr(stored_instance, name)
            if stored_value != submitted_value:
                display_value = "nothing" if stored_value in (None, "") else stored_value
                self.add_error(name, f"Now stored: {display_value}")
        self.replace_submitted_value("seen_version", stored_instance.version)

    def replace_submitted_value(self, name: str, value: object) -> None:
        """Make the bound form render `value` in the input `name`. `data` is copied because a QueryDict is immutable."""
        self.data = {key: self.data[key] for key in self.data} | {name: value}
