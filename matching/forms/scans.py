"""The form that moves the dental arch of a CT scan."""

from typing import Any

import numpy as np
from django import forms

from matching.forms.base import JSONField, VersionForm

MAX_COORDINATE_MM = 150  # from the incisors


class ArchForm(VersionForm):
    """`arches` is JSON: for each arch, its control points as [left, posterior] in millimetres."""

    arches = JSONField(widget=forms.HiddenInput)
    discard_corrections = forms.BooleanField(required=False)

    def clean_arches(self) -> list[Any]:
        try:
            points = np.array(self.cleaned_data["arches"], float)
        except (TypeError, ValueError, OverflowError):
            points = np.empty(0)
        if points.ndim != 3 or not np.all(np.abs(points) <= MAX_COORDINATE_MM):
            raise forms.ValidationError("Each arch must be a list of points near the jaws.")
        return list(points.tolist())
