"""The form for a subject's treatment history."""

from datetime import date
from typing import Any

from django import forms
from django.utils import timezone

from matching.engine.charts.history_text import EARLIEST_DATE, parse_history
from matching.engine.charts.notation import ChartError, Notation
from matching.forms.base import MAX_DATABASE_INTEGER

NOTATION_CHOICES = [("", "Choose…"), *((notation.value, notation.value) for notation in Notation)]


class HistoryForm(forms.Form):
    """Parses the lines of a treatment history into `cleaned_data["history"]`."""

    version = forms.IntegerField(widget=forms.HiddenInput, min_value=1, max_value=MAX_DATABASE_INTEGER)
    notation = forms.ChoiceField(
        label="Its teeth are numbered in",
        choices=NOTATION_CHOICES,
        error_messages={"required": "Say how the teeth are numbered: the same numbers name different teeth."},
    )
    source = forms.CharField(label="Transcribed from", max_length=200, required=False)
    lines = forms.CharField(
        label="Treatments, one a line",
        strip=False,  # leading blank lines count in the line number of an error
        widget=forms.Textarea(
            attrs={"rows": 10, "class": "mono", "placeholder": "2019-03-14 #14 MO amalgam", "spellcheck": "false"}
        ),
    )

    def __init__(self, data: Any, *, initial: dict[str, Any], birth_date: date | None) -> None:
        super().__init__(data, initial=initial)
        self.earliest_date = birth_date or EARLIEST_DATE

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if "lines" in values and "notation" in values:
            notation = Notation(values["notation"])
            try:
                values["history"] = parse_history(
                    values["lines"], notation, earliest=self.earliest_date, latest=timezone.localdate()
                )
            except ChartError as error:
                self.add_error("lines", str(error))
        return values
