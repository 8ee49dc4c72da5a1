"""The options of a search."""

import re
from typing import Any

from django import forms

from matching.engine.types.ranking import Method
from matching.models import Case, Subject
from matching.models.searches import METHOD_CHOICES
from matching.services.core import access

DEFAULT_METHOD = Method.FUSED.value
MAX_NAMED_SUBJECTS = 50


class SearchForm(forms.Form):
    """Selects the matching method, the demographic filter, and subjects that bypass the shortlist."""

    named = forms.CharField(
        label="Always compare with",
        help_text="AM references, separated by commas. These subjects are compared in full, however they rank.",
        required=False,
        max_length=5000,
    )
    narrowed = forms.BooleanField(
        label="Narrow by sex and age", help_text="Subjects whose sex or age is unknown stay in.", required=False
    )
    method = forms.ChoiceField(choices=METHOD_CHOICES, initial=DEFAULT_METHOD, required=False)

    def __init__(self, case: Case, *args: Any) -> None:
        super().__init__(*args)
        self.case = case

    def clean_method(self) -> str:
        return self.cleaned_data["method"] or DEFAULT_METHOD

    def clean_named(self) -> list[Subject]:
        """Return the subjects in the case's scope whose references are listed, ignoring letter case."""
        parts = re.split("[,;]", self.cleaned_data["named"])
        references = [part.strip() for part in parts if part.strip()]
        if len(references) > MAX_NAMED_SUBJECTS:
            raise forms.ValidationError(f"Name at most {MAX_NAMED_SUBJECTS} subjects.")
        named_subjects: list[Subject] = []
        for reference in references:
            matches = access.get_subjects_in_scope(self.case.incident).filter(reference__iexact=reference)
            if not matches:
                raise forms.ValidationError(f"No AM subject that this case can search has the reference “{reference}”.")
            named_subjects += matches
        return named_subjects
