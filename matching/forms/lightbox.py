"""Forms that validate the requests of the light box's scripts."""

import numpy as np
from django import forms

from matching.engine.types.geometry import Array
from matching.forms.base import JSONField
from matching.models import ConcordancePoint
from matching.services.comparison.image_annotations import MAX_POINTS


class PointPairsForm(forms.Form):
    """Corresponding points, with the frame index and version of each radiograph on which they were picked."""

    pairs = JSONField(help_text="Rows of PM x, PM y, AM x, AM y.")
    pm_frame = forms.IntegerField()
    am_frame = forms.IntegerField()
    mirrored = forms.BooleanField(required=False)
    negative = forms.NullBooleanField()
    pm_version = forms.IntegerField()
    am_version = forms.IntegerField()

    def clean_pairs(self) -> Array:
        """Return an (N, 4) float array of pixel coordinates, with 1 <= N <= MAX_POINTS."""
        validation_error = forms.ValidationError(f"Give from 1 to {MAX_POINTS} pairs of points.")
        try:
            pairs = np.array(self.cleaned_data["pairs"], float)
        except (TypeError, ValueError, OverflowError):
            raise validation_error from None
        if pairs.shape[1:] != (4,) or len(pairs) > MAX_POINTS:
            raise validation_error
        return pairs


class PointNoteForm(forms.Form):
    """The note of one point of concordance."""

    note = ConcordancePoint._meta.get_field("note").formfield()
    version = forms.IntegerField()


class CorrectionForm(forms.Form):
    """Corrected outlines as JSON. `based_on` is the UUID of the analysis that was edited."""

    outlines = JSONField()
    based_on = forms.CharField()
