"""Forms for the office's settings and a signer's qualifications."""

from django import forms

from matching.forms.base import VersionedForm
from matching.models import Office, Preferences


class OfficeForm(VersionedForm[Office]):
    """Edits the letterhead, the paper size, the declaration and the signing policy."""

    class Meta:
        model = Office
        fields = ["name", "address", "paper", "declaration", "allows_single_signature"]
        widgets = {"address": forms.Textarea({"rows": 4}), "declaration": forms.Textarea({"rows": 4})}


class QualificationsForm(forms.ModelForm[Preferences]):
    """Edits the line that reports print under the user's name."""

    class Meta:
        model = Preferences
        fields = ["qualifications"]
