"""The confirmation form for erasing a subject."""

from typing import Any

from django import forms

from matching.models import Subject


class ErasureForm(forms.Form):
    """Requires the legal authority, the retyped reference and, if signed reports exist, a reason for deleting them."""

    version = forms.IntegerField(widget=forms.HiddenInput)
    authority = forms.CharField(
        label="Request or order", max_length=500, help_text="Such as its number and date. This is kept: use no names."
    )
    override = forms.CharField(
        label="Reason for overriding the signatures",
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text="This is kept too.",
    )
    reference = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, subject: Subject, data: Any, *, has_signed_reports: bool) -> None:
        super().__init__(data, initial={"version": subject.version})
        self.subject = subject
        self.fields["reference"].label = f"To confirm, type {subject.reference}"
        if not has_signed_reports:
            del self.fields["override"]

    def clean_reference(self) -> str:
        if self.cleaned_data["reference"].casefold() != self.subject.reference.strip().casefold():
            raise forms.ValidationError("That is not this subject's reference.")
        return self.subject.reference

    def get_values(self) -> dict[str, Any]:
        """Return the keyword arguments for `erasure.erase_subject`."""
        return {name: value for name, value in self.cleaned_data.items() if name != "reference"}
