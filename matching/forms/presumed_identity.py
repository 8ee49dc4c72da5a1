"""The three forms of the page that opens a one-to-one comparison: the person, the remains, and the files."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from matching.forms.base import DatePickerInput
from matching.forms.intake import MultipleFileField, create_upload_entry
from matching.models import Case, Incident, Subject
from matching.readers.images.containers import FileEntry

ANOTHER_PERSON = "another"


class PersonForm(forms.ModelForm[Subject]):
    """The presumed identity."""

    prefix = "person"

    class Meta:
        model = Subject
        fields = ["family_name", "given_names", "birth_date", "source"]
        labels = {"birth_date": "Date of birth", "source": "Dental practice"}
        widgets = {"family_name": forms.TextInput({"autofocus": True}), "birth_date": DatePickerInput()}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["family_name"].required = True


class RemainsForm(forms.ModelForm[Case]):
    """The details of a new case that its report prints."""

    prefix = "remains"
    reference = forms.CharField(
        label="Case reference", max_length=100, required=False, help_text="Leave it empty for the year’s next number."
    )

    class Meta:
        model = Case
        fields = ["requester", "request_number", "examined_on", "examined_at", "condition"]
        widgets = {"examined_on": DatePickerInput()}

    field_order = ["reference"]


class FilesForm(forms.Form):
    """The incident, the files of each side, and the answer to whether the person is already on file."""

    incident = forms.ModelChoiceField(Incident.objects.none(), to_field_name="uuid", empty_label="Choose…")
    pm_files = MultipleFileField(label="Drop the postmortem files here", required=False)
    am_files = MultipleFileField(label="Drop the dentist’s files here", required=False)
    namesake = forms.CharField(required=False, max_length=36)  # a subject's UUID, or ANOTHER_PERSON

    def __init__(self, *args: Any, incidents: QuerySet[Incident]) -> None:
        super().__init__(*args)
        field = self.fields["incident"]
        field.queryset = incidents  # type: ignore[attr-defined]
        if len(incidents) == 1:
            field.initial = incidents[0].uuid
            field.widget = forms.HiddenInput()

    def get_entries(self, field_name: str) -> list[FileEntry]:
        return list(map(create_upload_entry, self.cleaned_data[field_name]))
