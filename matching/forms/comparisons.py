"""Forms for an examiner's decisions about a case and a subject."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet

from matching.common.user_names import format_user_name
from matching.forms.reports import ReportForm
from matching.models import Dismissal
from matching.models.comparisons import OUTCOME_CHOICES
from matching.models.conclusions import CONCLUSIONS_BY_SCALE
from matching.services.comparison.opinions import Submission


class ReviewerField(forms.ModelChoiceField[User]):
    """A user selector whose labels match the signatures on reports."""

    def __init__(self, reviewers: QuerySet[User], **kwargs: Any) -> None:
        super().__init__(reviewers, to_field_name="username", **kwargs)

    def label_from_instance(self, user: User) -> str:
        return format_user_name(user)


class OpinionForm(ReportForm):
    """A conclusion and its reasoning. An empty `reviewer` is a request to sign alone."""

    relies_on_search = forms.BooleanField(
        label="I rely on the search", required=False, help_text="The report then gives its result and its limits."
    )
    reasoning = forms.CharField(max_length=20_000, widget=forms.Textarea(attrs={"rows": 5}))

    def __init__(
        self, *args: Any, scale: str, reviewers: QuerySet[User] | None, may_sign_alone: bool, **kwargs: Any
    ) -> None:
        """Offer the conclusions of `scale`. `reviewers` is None for a review, which has no `reviewer` field."""
        super().__init__(*args, **kwargs)
        self.fields["conclusion"] = forms.ChoiceField(
            choices=[(conclusion.value, conclusion.label) for conclusion in CONCLUSIONS_BY_SCALE[scale]]
        )
        if reviewers is not None:
            empty_label = "Nobody: I sign alone" if may_sign_alone else "Choose…"
            self.fields["reviewer"] = ReviewerField(reviewers, empty_label=empty_label, required=not may_sign_alone)

    @property
    def submission(self) -> Submission:
        values = self.cleaned_data
        return Submission(
            values["conclusion"], values["reasoning"], values["basis"], values["figures"], values["relies_on_search"]
        )


class ReviewRequestForm(forms.Form):
    """Names the reviewer of a report that has one signature."""

    def __init__(self, *args: Any, reviewers: QuerySet[User]) -> None:
        super().__init__(*args)
        self.fields["reviewer"] = ReviewerField(reviewers, empty_label="Choose…")


class FindingOverrideForm(forms.Form):
    """Overrides the computed outcome of one tooth. A blank `outcome` removes the override."""

    basis = forms.CharField(max_length=64)
    tooth = forms.IntegerField()
    outcome = forms.ChoiceField(choices=OUTCOME_CHOICES, required=False)
    reason = forms.CharField(max_length=2000, required=False)


class ReasonForm(forms.Form):
    """A mandatory free-text reason."""

    reason = forms.CharField(max_length=2000)


class DismissalForm(forms.Form):
    """The reason for setting a pair aside on the match list."""

    reason = Dismissal._meta.get_field("reason").formfield()


class FragmentLinkForm(ReasonForm):
    """The reference of another case from the same remains, and the reason for linking it."""

    reference = forms.CharField(max_length=100)
