"""The form in which an examiner corrects a subject's details."""

from matching.forms.base import DatePickerInput, VersionedForm
from matching.models import Subject


class SubjectDetailsForm(VersionedForm[Subject]):
    """Edits what a report prints of the person. The reference and the notes are left to the admin."""

    class Meta:
        model = Subject
        fields = ["family_name", "given_names", "birth_date", "sex", "last_seen", "source"]
        widgets = {"birth_date": DatePickerInput(), "last_seen": DatePickerInput()}
