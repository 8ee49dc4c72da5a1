"""The form for the developmental stages of a child's teeth."""

from typing import Any

from django import forms

from matching.engine.charts import dental_age
from matching.forms.base import MAX_DATABASE_INTEGER
from matching.models import Case

SEX_CHOICES = [("", "Unknown: give both"), *((key, name.capitalize()) for key, name in dental_age.SEX_NAMES.items())]
_KEY_BY_SEX_NAME = {name: key for key, name in dental_age.SEX_NAMES.items()}


class DentalAgeForm(forms.Form):
    """One stage for each mandibular tooth of the reference table. The fields of the teeth have the table's names."""

    version = forms.IntegerField(widget=forms.HiddenInput, min_value=1, max_value=MAX_DATABASE_INTEGER - 1)
    sex = forms.ChoiceField(choices=SEX_CHOICES, required=False)

    def __init__(self, data: Any, case: Case) -> None:
        initial = {
            "version": case.version,
            "sex": case.dental_age.get("sex", _KEY_BY_SEX_NAME.get(case.sex, "")),
            **case.dental_age.get("stages", {}),
        }
        super().__init__(data, initial=initial)
        for tooth, tooth_name in dental_age.TOOTH_NAMES.items():
            choices = [(stage, f"{stage}: {dental_age.STAGE_NAMES[stage]}") for stage in dental_age.list_stages(tooth)]
            self.fields[tooth] = forms.ChoiceField(
                label=f"Lower {tooth_name}", choices=[("", "Not staged"), *choices], required=False
            )
        self.fields["sets_age_range"] = forms.BooleanField(
            label="Use the interval as this case’s age range in searches", initial=True, required=False
        )

    def get_stages(self) -> dict[str, str]:
        return {tooth: self.cleaned_data[tooth] for tooth in dental_age.TOOTH_NAMES if self.cleaned_data[tooth]}
