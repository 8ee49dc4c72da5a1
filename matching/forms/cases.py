"""Forms for editing PM cases, commenting on them and filtering the worklist."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from matching.common.user_names import format_user_name
from matching.forms.base import DatePickerInput
from matching.forms.notes import NotesForm
from matching.models import Case, Comment, Incident, Role
from matching.models.searches import CURRENT_VERDICT_CHOICES
from matching.services.core import access
from matching.services.records import cases
from matching.services.search import worklist


class UserChoiceField(forms.ModelChoiceField[User]):
    """A user selector that shows names."""

    def label_from_instance(self, user: User) -> str:
        return format_user_name(user)


class CaseForm(NotesForm[Case]):
    """Adds or edits a case. For a `blinded` reviewer, the notes and the status are omitted."""

    class Meta:
        model = Case
        fields = [
            *("reference", "assignee", "status", "found_on", "found_at", "sex", "age_min", "age_max"),
            *("requester", "request_number", "examined_on", "examined_at", "condition", "notes"),
        ]
        widgets = {
            "reference": forms.TextInput({"autofocus": True}),
            "found_on": DatePickerInput(),
            "examined_on": DatePickerInput(),
            "notes": forms.Textarea({"rows": 4}),
        }
        help_texts = {"notes": "Withheld from a reviewer until they have concluded."}

    def __init__(self, *args: Any, blinded: bool = False, **kwargs: Any) -> None:
        self.notes_withheld = blinded
        super().__init__(*args, **kwargs)
        examiners = access.get_members(self.instance.incident, Role.EXAMINER)
        self.fields["assignee"] = UserChoiceField(examiners, required=False, empty_label="Nobody")
        can_edit_status = self.instance.pk and not blinded and self.instance.status in cases.MANUAL_STATUSES
        if can_edit_status:
            status_choices = [(status, status.label) for status in cases.MANUAL_STATUSES]
            self.fields["status"] = forms.ChoiceField(choices=status_choices)
        else:
            del self.fields["status"]


class CommentForm(forms.ModelForm[Comment]):
    """Adds a comment to a case."""

    class Meta:
        model = Comment
        fields = ["text"]
        labels = {"text": "Comment"}


class WorklistFilterForm(forms.Form):
    """The query parameters of the worklist."""

    q = forms.CharField(label="Name, reference or place", required=False, max_length=200, widget=forms.SearchInput)
    incident = forms.ModelChoiceField(Incident.objects.none(), required=False, empty_label="All", to_field_name="uuid")
    assignee = forms.ChoiceField(choices=[("", "Anyone"), ("me", "Me"), ("nobody", "Nobody")], required=False)
    status = forms.ChoiceField(choices=[("", "Any"), *Case.Status.choices], required=False)
    verdict = forms.ChoiceField(
        label="Last search", choices=[("", "Any"), ("none", "Not searched"), *CURRENT_VERDICT_CHOICES], required=False
    )

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        self.user = user
        self.fields["incident"].queryset = access.get_incidents(user)  # type: ignore[attr-defined]

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """Return the cases of `queryset` that match every non-empty field, or none if the form is invalid."""
        if not self.is_valid():
            return queryset.none()
        condition_builders = {
            "q": lambda text: (
                Q(reference__icontains=text)
                | Q(found_at__icontains=text)
                | Q(request_number__icontains=text)
                | worklist.build_name_filter(self.user, text)
            ),
            "incident": lambda incident: Q(incident=incident),
            "assignee": lambda assignee: Q(assignee=self.user if assignee == "me" else None),
            "status": lambda status: Q(shown_status=status),
            "verdict": lambda verdict: Q(verdict=None if verdict == "none" else verdict),
        }
        conditions = [condition_builders[name](value) for name, value in self.cleaned_data.items() if value]
        return queryset.filter(*conditions)
