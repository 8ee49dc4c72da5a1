"""The chart editor's form. The odontogram's script submits the findings as JSON in the field `teeth`."""

from typing import Any

from django import forms

from matching.engine.charts import code_systems
from matching.engine.charts.code_systems import CodeSystem
from matching.engine.charts.findings import Finding, deserialize_findings
from matching.engine.charts.notation import ChartError, Notation, format_tooth
from matching.forms.base import MAX_DATABASE_INTEGER, DatePickerInput, JSONField

CODE_SYSTEM_CHOICES = [("", "Choose…"), *((system.value, system.label) for system in CodeSystem)]


class ChartForm(forms.Form):
    """A chart's findings and provenance, with optional WinID or NCIC codes to merge into it."""

    version = forms.IntegerField(widget=forms.HiddenInput, min_value=1, max_value=MAX_DATABASE_INTEGER)
    teeth = JSONField(widget=forms.HiddenInput, required=False)
    charted_on = forms.DateField(label="Date of examination", required=False, widget=DatePickerInput)
    source = forms.CharField(label="Examined by, or transcribed from", max_length=200, required=False)
    system = forms.ChoiceField(label="They are written in", choices=CODE_SYSTEM_CHOICES, required=False)
    codes = forms.CharField(
        required=False,
        widget=forms.Textarea(attrs={"rows": 3, "placeholder": "3 MOD-S, 4 X-P, 5 V", "spellcheck": "false"}),
    )

    def clean_teeth(self) -> dict[int, Finding]:
        teeth: Any = self.cleaned_data["teeth"]
        try:
            return deserialize_findings(teeth or {})
        except ChartError as error:
            raise forms.ValidationError(str(error)) from None

    def parse_codes(self, *, antemortem: bool) -> dict[int, Finding]:
        """Parse the field `codes` in the selected system, and return the findings by FDI number."""
        system = self.cleaned_data["system"]
        codes = self.cleaned_data["codes"]
        if not system:
            raise ChartError("Say what the codes are written in: the same numbers name different teeth.")
        return code_systems.parse_codes(codes, CodeSystem(system), antemortem=antemortem)

    def merge_unparsed_codes(self, *, antemortem: bool, notation: Notation) -> dict[int, Finding]:
        """Return the odontogram's findings together with those of any text left in the `codes` field.

        Raises ChartError, naming the teeth in `notation`, if the codes contradict a confirmed finding.
        """
        chart_findings: dict[int, Finding] = self.cleaned_data["teeth"]
        if not self.cleaned_data["codes"]:
            return chart_findings
        parsed_findings = self.parse_codes(antemortem=antemortem)
        conflicting_labels = [
            format_tooth(tooth, notation)
            for tooth, finding in parsed_findings.items()
            if tooth in chart_findings and chart_findings[tooth].confirmed and chart_findings[tooth] != finding
        ]
        if conflicting_labels:
            raise ChartError(
                f"The pasted codes differ from the chart at {notation} {', '.join(conflicting_labels)}. "
                "Press “Read codes” to use the codes, or delete them to keep the chart."
            )
        return chart_findings | parsed_findings

    def clear_codes(self) -> None:
        """Render the `codes` field empty, so that codes already parsed are not applied again over later edits."""
        self.data = {name: self.data[name] for name in self.data if name != "codes"}
