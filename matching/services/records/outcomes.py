"""Records, edits and undoes the outcome of a case."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from matching.models import Case, CaseOutcome, EventAction, Role, Subject
from matching.services.analysis import arrivals
from matching.services.core import access, blinding, custody_log, optimistic_locking
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import cases, identification_rules, record_validation


def require_outcome_access(user: User, case: Case) -> None:
    access.require_role(user, case, Role.EXAMINER)
    blinding.require_unblinded(user, case)


def get_outcome(case: Case) -> CaseOutcome | None:
    return CaseOutcome.objects.filter(case=case).select_related("case", "subject").first()


@transaction.atomic
def record_outcome(case: Case, *, by: User, **fields: Any) -> None:
    """Create the outcome of `case` with `fields`. Raise ServiceError if it contradicts another identification."""
    _lock_for_change(case, fields.get("subject"), by)
    if get_outcome(case):
        raise ServiceError("Someone else has just recorded an outcome for this case. Open the case to see it.")
    outcome = CaseOutcome(case=case, **fields)
    record_validation.require_valid(outcome, fields)
    outcome.save()
    custody_log.record_event(by, EventAction.ADDED, outcome)
    identification_rules.require_consistent_outcome(outcome)
    identification_rules.refresh_status(case)


@transaction.atomic
def edit_outcome(outcome: CaseOutcome, *, by: User, version: int, **changes: Any) -> None:
    """Apply `changes` to `outcome`, under the rules of `record_outcome`."""
    _lock_for_change(outcome.case, changes.get("subject"), by)
    record_validation.require_valid(outcome, changes)
    optimistic_locking.save_changes(outcome, by=by, version=version, **changes)
    identification_rules.require_consistent_outcome(outcome)
    identification_rules.refresh_status(outcome.case)


@transaction.atomic
def undo_outcome(case: Case, *, by: User, version: int, reason: str) -> None:
    """Delete the outcome of `case`, and store `reason` as a comment. A signed identification remains valid."""
    _lock_for_change(case, None, by)
    outcome = get_outcome(case)
    if outcome is None or outcome.version != version:
        raise ConflictError("Someone else has changed this outcome meanwhile. Reload to see it.")
    if not reason.strip():
        raise ServiceError("Give the reason for undoing this outcome.")
    custody_log.record_event(by, EventAction.REMOVED, outcome)
    cases.add_comment(case, f"Undid the outcome ({outcome.get_method_display()}): {reason.strip()}", by=by)
    outcome.delete()
    identification_rules.refresh_status(case)
    arrivals.record_evidence_change(case)  # an identified case was not searched against newer AM records


def _lock_for_change(case: Case, new_subject: Subject | None, user: User) -> None:
    """Authorize `user`, lock the body of `case` and `new_subject`, and require that subject to be in scope."""
    require_outcome_access(user, case)
    subject_ids = [new_subject.pk] if new_subject else []
    identification_rules.lock_records(case_ids=identification_rules.get_linked_case_ids(case), subject_ids=subject_ids)
    if case.retired_at:
        raise ServiceError(f"{case} has been withdrawn.")
    if new_subject and not access.get_subjects_in_scope(case.incident).filter(pk=new_subject.pk).exists():
        raise ServiceError(f"{new_subject} has been withdrawn or merged, or is not searched by this incident.")
