"""The outcome of a case: its panel, and the forms that record and undo it."""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from matching.forms.base import validate_form
from matching.forms.outcomes import OutcomeForm, UndoOutcomeForm
from matching.models import Case, CaseOutcome, Role
from matching.services.core import access
from matching.services.records import identification_rules, outcomes
from matching.views.editing import process_form
from matching.views.http import Request, get_post_data, redirect_page


def build_outcome_context(user: User, case: Case) -> dict[str, Any]:
    """Return the context of cases/outcome.html, for a `user` who is not blinded."""
    outcome = outcomes.get_outcome(case)
    subject = outcome.subject if outcome else case.identified_as
    return {
        "outcome": outcome,
        "outcome_subject": subject if subject and access.has_role(user, subject) else None,
        "outcome_contradiction": identification_rules.describe_contradiction(outcome) if outcome else "",
    }


def edit_outcome(request: Request, uuid: UUID) -> HttpResponse:
    """Record or edit the outcome of the case with `uuid`. A new one starts from the signed identification, if any."""
    user = request.user
    case = access.get_authorized_object(user, Case, uuid, Role.EXAMINER)
    outcomes.require_outcome_access(user, case)
    outcome = outcomes.get_outcome(case)
    if outcome is None:
        method = CaseOutcome.Method.DENTAL if case.identified_as else ""
        outcome = CaseOutcome(case=case, subject=case.identified_as, method=method, version=0)
    if outcome.subject:
        access.require_role(user, outcome.subject)
    form = OutcomeForm(get_post_data(request), instance=outcome)

    def save_outcome() -> None:
        if outcome.pk:
            outcomes.edit_outcome(outcome, by=user, **form.get_changes())
        else:
            outcomes.record_outcome(case, by=user, **form.get_values())

    return process_form(request, form, save_outcome, title=f"Outcome of {case}", return_url=case.get_absolute_url())


@require_POST
def undo_outcome(request: Request, uuid: UUID) -> HttpResponse:
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    data = validate_form(UndoOutcomeForm(request.POST))
    outcomes.undo_outcome(case, by=request.user, version=data["version"], reason=data["reason"])
    return redirect_page(request, case.get_absolute_url())
