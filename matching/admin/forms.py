"""Model forms of the admin. Each reports a concurrent edit as a validation error instead of overwriting it."""

from typing import Any

from django import forms

from matching.forms.base import DatePickerInput, VersionedForm, VersionedT
from matching.forms.intake import MultipleFileField
from matching.forms.notes import NotesForm
from matching.models import Exhibit, Radiograph, Subject
from matching.services.records.record_validation import describe_impossible_date

RadiographDateFields = list[tuple[Radiograph, forms.BoundField]]


def _create_date_field(**options: Any) -> forms.DateField:
    return forms.DateField(required=False, widget=DatePickerInput(), **options)


class RecordForm(VersionedForm[VersionedT]):
    """Checks the version during validation, because the admin cannot redisplay a form once it has begun saving."""

    def get_values(self) -> dict[str, Any]:
        model_field_names = {field.name for field in self.instance._meta.fields}
        return {name: value for name, value in self.cleaned_data.items() if name in model_field_names}

    def clean(self) -> None:
        super().clean()
        if self.instance.pk and self.cleaned_data.get("seen_version") != self.instance.version:
            self.add_conflict_errors()


class SubjectForm(NotesForm[Subject], RecordForm[Subject]):
    """A subject's details, the exposure date of each of their radiographs, and files to upload."""

    birth_date = _create_date_field()
    last_seen = _create_date_field()
    uploads = MultipleFileField(
        label="Files", required=False, help_text="Images, DICOM, PDF, scanned sheets, or a zip of a disc or a cine run."
    )
    supplier = forms.CharField(
        label="Supplied by", required=False, max_length=200, help_text="If not the source practice."
    )
    taken_on = _create_date_field(help_text="For radiographs whose file gives no date.")

    class Meta:
        widgets = {"notes": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.radiographs: list[Radiograph] = []
        if self.instance.pk:
            radiographs = Radiograph.objects.active().filter_by_owner(self.instance)
            self.radiographs = list(radiographs.select_related("exhibit", "job").order_by("taken_on", "pk"))
        for radiograph in self.radiographs:
            # The hidden initial value is the date that was displayed, so only dates that this user changed are saved.
            self.fields[f"date_{radiograph.pk}"] = _create_date_field(
                label="Taken on", initial=radiograph.taken_on, show_hidden_initial=True
            )

    def get_date_fields(self) -> RadiographDateFields:
        return [(radiograph, self[f"date_{radiograph.pk}"]) for radiograph in self.radiographs]

    def get_changed_date_fields(self) -> RadiographDateFields:
        return [(radiograph, field) for radiograph, field in self.get_date_fields() if field.name in self.changed_data]

    def clean(self) -> None:
        super().clean()
        if self.instance.retired_at and self.cleaned_data.get("uploads"):
            self.add_error("uploads", "No files can be added to a withdrawn subject.")
        self._add_date_conflict_errors()
        self._validate_exposure_dates()

    def _add_date_conflict_errors(self) -> None:
        """Report each date that another user changed concurrently. Submitting the form again overwrites it."""
        for radiograph, field in self.get_changed_date_fields():
            stored_date = str(radiograph.taken_on or "")
            displayed_date = self.data.get(field.html_initial_name, "")
            if displayed_date != stored_date:
                message = f"Someone else has just dated it {stored_date or 'unknown'}. Save again to replace that."
                self.add_error(field.name, message)
                self.replace_submitted_value(field.html_initial_name, stored_date)

    def _validate_exposure_dates(self) -> None:
        """Report each entered exposure date that precedes the entered date of birth."""
        subject = Subject(birth_date=self.cleaned_data.get("birth_date"))
        for name in ["taken_on", *(field.name for _, field in self.get_changed_date_fields())]:
            taken_on = self.cleaned_data.get(name)
            if taken_on and (message := describe_impossible_date(taken_on, subject, "date taken")):
                self.add_error(name, message)


class RadiographForm(RecordForm[Radiograph]):
    """The editable fields of a radiograph, which RadiographAdmin selects."""

    taken_on = _create_date_field()


class ExhibitForm(RecordForm[Exhibit]):
    """The editable fields of an exhibit, which ExhibitAdmin selects."""
