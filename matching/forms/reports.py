"""The fields that the two kinds of report share, and the form of the examination report."""

from django import forms

from matching.services.comparison.examination_reports import ExaminationSubmission
from matching.services.comparison.figure_selection import FigureKey


class FiguresField(forms.Field):
    """The ticked figures. Each posted value is one or two UUIDs, separated by a space."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: list[str] | None) -> list[FigureKey]:
        return [text.split() for text in dict.fromkeys(value or [])]


class ReportForm(forms.Form):
    """`basis` is the SHA-256 of the records that the page displayed."""

    basis = forms.CharField(widget=forms.HiddenInput, max_length=64)
    figures = FiguresField(required=False)


class ExaminationForm(ReportForm):
    """The findings of a postmortem examination. `number` is the version that the page offered to sign."""

    number = forms.IntegerField(widget=forms.HiddenInput)
    findings = forms.CharField(
        max_length=20_000,
        widget=forms.Textarea({"rows": 8}),
        help_text="What would help someone to recognise this person. The chart and the case’s details are added.",
    )

    @property
    def submission(self) -> ExaminationSubmission:
        values = self.cleaned_data
        return ExaminationSubmission(values["findings"], values["basis"], values["figures"], values["number"])
