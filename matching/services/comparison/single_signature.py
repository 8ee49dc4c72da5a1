"""Signing by one examiner, where the office's policy allows it, and the request for a later review."""

from django.contrib.auth.models import User
from django.db import transaction

from matching.models import Case, Comparison, EventAction, Subject
from matching.services.comparison import opinions, review, snapshots, tooth_table, transitions
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.comparison.opinions import Submission
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import office
from matching.services.storage import staging


def get_refusal(comparison: Comparison) -> str:
    """Return why one examiner may not sign `comparison` alone, or "" if they may."""
    if not office.get_office().allows_single_signature:
        return "This office requires two signatures, so name a reviewer."
    if comparison.is_under_review:
        return "A review is under way, so this cannot be signed alone."
    if _has_unresolved_dissent(comparison):
        return "A reviewer has disagreed, so this needs two signatures."
    return ""


def require_single_signature(comparison: Comparison) -> None:
    if refusal := get_refusal(comparison):
        raise ServiceError(refusal)


def sign_alone(case: Case, subject: Subject, submission: Submission, *, by: User) -> Comparison:
    """Record the only opinion of a new round, and sign the next version of the report."""
    with staging.stage_writes(subject.uuid):  # deletes the PDF of a signature that does not commit
        with transaction.atomic():
            comparison = tooth_table.lock_for_editing(case, subject, by=by)
            evidence = _load_validated_evidence(comparison, submission, by)
        opinion = opinions.build_opinion(comparison, evidence, submission, by, is_review=False)
        # Rendering the PDF takes seconds, so it runs outside a transaction, and the records are validated again.
        snapshot = snapshots.prepare_snapshot(comparison, evidence, [opinion])
        with transaction.atomic():
            _load_validated_evidence(comparison, submission, by)
            transitions.sign_comparison(
                comparison, evidence, opinion, snapshot, round=opinion.round, examiner=by, reviewer=None
            )
    return comparison


def is_reviewable(comparison: Comparison) -> bool:
    """Return whether `comparison` is signed, and its latest opinion is the only one that its report has."""
    if comparison.state != Comparison.State.SIGNED:
        return False
    is_reviewed = comparison.opinions.filter(round=comparison.round, is_review=True).exists()
    return not is_reviewed and comparison.snapshots.filter(round=comparison.round).exists()


@transaction.atomic
def request_review(comparison: Comparison, *, by: User, reviewer: User) -> None:
    """Assign `reviewer` to a report with one signature. That version stays in force until the next is signed."""
    tooth_table.open_comparison(comparison.case, comparison.subject, by=by)
    if comparison.examiner is None or not is_reviewable(comparison):
        raise ConflictError("Only a report with one signature can be sent for a later review.")
    review.require_eligible_reviewer(comparison.case, comparison.examiner, reviewer)
    if review.has_changed_records(comparison, EvidenceSet.load(comparison.case, comparison.subject)):
        raise ServiceError("The records have changed since this was signed. Amend it, and name the reviewer there.")
    transitions.apply_transition(
        comparison, by, EventAction.REVIEW_REQUESTED, Comparison.State.IN_REVIEW, reviewer=reviewer
    )


def _load_validated_evidence(comparison: Comparison, submission: Submission, by: User) -> EvidenceSet:
    require_single_signature(comparison)
    evidence = EvidenceSet.load(comparison.case, comparison.subject)
    opinions.validate_submission(comparison, evidence, submission, by)
    return evidence


def _has_unresolved_dissent(comparison: Comparison) -> bool:
    """Return whether the latest review reached another conclusion than the first opinion of its round."""
    latest_review = comparison.opinions.filter(is_review=True).last() if comparison.pk else None
    if latest_review is None:
        return False
    return comparison.opinions.filter(round=latest_review.round).exclude(conclusion=latest_review.conclusion).exists()
