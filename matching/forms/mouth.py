"""The chart editor's form for dentures, features of the whole mouth, and notes."""

from typing import Any

from django import forms

from matching.engine.charts.mouth import POSTMORTEM_FEATURES, Denture, DentureType, Mouth, MouthFeature
from matching.engine.charts.notation import ChartError, Notation, parse_tooth
from matching.engine.types.dentition import Jaw
from matching.forms.base import JSONField

MAX_TOOTH_NOTE_LENGTH = 400
DENTURE_CHOICES = [("", "None recorded"), *((kind.value, kind.capitalize()) for kind in DentureType)]


class MouthForm(forms.Form):
    """Edits a Mouth. The odontogram's script submits the notes on teeth as JSON in the field `tooth_notes`."""

    upper_denture = forms.ChoiceField(choices=DENTURE_CHOICES, required=False)
    upper_label = forms.CharField(label="Label on the upper denture", max_length=100, required=False)
    lower_denture = forms.ChoiceField(choices=DENTURE_CHOICES, required=False)
    lower_label = forms.CharField(label="Label on the lower denture", max_length=100, required=False)
    features = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)
    note = forms.CharField(
        label="Notes on the mouth", max_length=5000, required=False, widget=forms.Textarea(attrs={"rows": 2})
    )
    tooth_notes = JSONField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, mouth: Mouth, *, antemortem: bool) -> None:
        initial: dict[str, Any] = {
            "features": mouth.listed_features,
            "note": mouth.note,
            "tooth_notes": dict(mouth.tooth_notes),
        }
        for jaw, denture in mouth.dentures.items():
            initial |= {f"{jaw}_denture": denture.type, f"{jaw}_label": denture.label}
        super().__init__(data, initial=initial)
        features_field = self.fields["features"]
        assert isinstance(features_field, forms.MultipleChoiceField)
        excluded_features = POSTMORTEM_FEATURES if antemortem else frozenset()
        features_field.choices = [
            (feature.value, feature.capitalize()) for feature in MouthFeature if feature not in excluded_features
        ]

    def clean_tooth_notes(self) -> dict[int, str]:
        note_field = forms.CharField(max_length=MAX_TOOTH_NOTE_LENGTH, required=False)
        notes = self.cleaned_data["tooth_notes"] or {}
        if not isinstance(notes, dict) or not all(isinstance(note, str) for note in notes.values()):
            raise forms.ValidationError("These are not notes on teeth.")
        try:
            notes_by_tooth = {parse_tooth(fdi, Notation.FDI): note_field.clean(note) for fdi, note in notes.items()}
        except ChartError as error:
            raise forms.ValidationError(str(error)) from None
        # JSON can carry a lone surrogate, which no page or database can encode.
        return {tooth: note.encode(errors="replace").decode() for tooth, note in notes_by_tooth.items() if note}

    def clean(self) -> dict[str, Any]:
        for jaw in Jaw:
            if self.cleaned_data.get(f"{jaw}_label") and not self.cleaned_data.get(f"{jaw}_denture"):
                self.add_error(f"{jaw}_denture", "Choose the type of the denture that has this label.")
        return self.cleaned_data

    def build_mouth(self) -> Mouth:
        """Return the Mouth of the fields that are valid."""
        values = self.cleaned_data
        dentures = {
            jaw: Denture(DentureType(values[f"{jaw}_denture"]), values.get(f"{jaw}_label", ""))
            for jaw in Jaw
            if values.get(f"{jaw}_denture")
        }
        features = frozenset(map(MouthFeature, values.get("features", [])))
        return Mouth(features, dentures, values.get("note", ""), values.get("tooth_notes", {}))
