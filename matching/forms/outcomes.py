"""Forms that record and undo the outcome of a case."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from matching.forms.base import DatePickerInput, VersionedForm, VersionForm
from matching.models import CaseOutcome, Subject
from matching.services.core import access
from matching.services.records import record_validation, subject_lookup

MAX_SUGGESTED_SUBJECTS = 5


class OutcomeForm(VersionedForm[CaseOutcome]):
    """Records or edits an outcome. `subject` is entered as a reference, because there may be thousands."""

    subject = forms.CharField(
        label="AM subject", required=False, max_length=200, help_text="Their reference, or a name to look it up by."
    )

    class Meta:
        model = CaseOutcome
        fields = [
            *("method", "subject", "name", "basis", "identified_on"),
            *("accepted_by", "accepted_on", "released_to", "released_on"),
        ]
        labels = {"name": "Name, if there is no AM record"}
        widgets = {name: DatePickerInput() for name in ("identified_on", "accepted_on", "released_on")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["subject"] = self.instance.subject.reference if self.instance.subject else ""

    def clean_subject(self) -> Subject | None:
        """Return the subject with the entered reference. A name only produces suggestions, so nobody is guessed."""
        text = self.cleaned_data["subject"]
        if text == self.initial["subject"]:
            return self.instance.subject
        if not text:
            return None
        subjects = access.get_subjects_in_scope(self.instance.incident).order_by("reference")
        if subject := self._find_by_reference(subjects, text):
            return subject
        suggestions = subject_lookup.filter_by_name(subjects, text)[:MAX_SUGGESTED_SUBJECTS]
        if not suggestions:
            raise forms.ValidationError("No AM subject has that reference or name.")
        raise forms.ValidationError(f"Enter the reference of the right person: {'; '.join(map(str, suggestions))}.")

    def _find_by_reference(self, subjects: QuerySet[Subject], reference: str) -> Subject | None:
        """Return the only one of `subjects` with `reference`. An exact match in the case's incident takes priority."""
        exact_matches = subjects.filter(reference=reference, incident=self.instance.incident)
        matches: list[Subject] = list(exact_matches or record_validation.filter_by_reference(subjects, reference))
        return matches[0] if len(matches) == 1 else None

    def clean(self) -> None:
        super().clean()
        for party_field, date_field in ("accepted_by", "accepted_on"), ("released_to", "released_on"):
            if self.cleaned_data.get(party_field) and self.cleaned_data.get(date_field, "") is None:
                self.add_error(date_field, "Give the date too.")


class UndoOutcomeForm(VersionForm):
    """The reason for deleting an outcome."""

    reason = forms.CharField(max_length=2000)
