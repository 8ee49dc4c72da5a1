"""State transitions of a comparison: first opinion, blinded review, signature or disagreement, and amendment."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet

from matching.common.user_names import format_user_name
from matching.models import Case, Comparison, Conclusion, EventAction, Opinion, Role, Subject
from matching.services.comparison import opinions, review_log, snapshots, tooth_table, transitions
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.comparison.opinions import Submission as Submission
from matching.services.core import access, blinding
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import identification_rules
from matching.services.storage import staging

State = Comparison.State


@transaction.atomic
def submit_first_opinion(
    case: Case, subject: Subject, submission: Submission, *, by: User, reviewer: User
) -> Comparison:
    """Record the first opinion of a new round, and assign `reviewer` to give the second."""
    comparison = tooth_table.lock_for_editing(case, subject, by=by)
    if comparison.state == State.IN_REVIEW:
        raise ConflictError("A colleague has concluded meanwhile, and has asked you to review.")
    require_eligible_reviewer(case, by, reviewer)
    evidence = EvidenceSet.load(case, subject)
    opinions.validate_submission(comparison, evidence, submission, by)
    if submission.conclusion == Conclusion.EXCLUDED:
        identification_rules.require_excludable(case, subject)
    # Built before the transition is logged: `independence` relies on the order of their timestamps.
    opinion = opinions.build_opinion(comparison, evidence, submission, by, is_review=False)
    transitions.apply_transition(
        comparison,
        by,
        EventAction.CONCLUDED,
        State.IN_REVIEW,
        round=opinion.round,
        examiner=by,
        reviewer=reviewer,
    )
    opinion.save()
    return comparison


def submit_review(comparison: Comparison, submission: Submission, *, by: User) -> None:
    """Record the second opinion. The comparison becomes SIGNED if the conclusions are equal, otherwise DISAGREED."""
    with staging.stage_writes(comparison.subject.uuid):  # deletes the PDF of a signature that does not commit
        _record_review(comparison, submission, by)


def _record_review(comparison: Comparison, submission: Submission, by: User) -> None:
    _require_assigned_reviewer(comparison, by)
    evidence = EvidenceSet.load(comparison.case, comparison.subject)
    # The review is validated before the opinions are compared, so that no error can reveal the first opinion.
    with transaction.atomic():
        opinions.validate_submission(comparison, evidence, submission, by)
    second_opinion = opinions.build_opinion(comparison, evidence, submission, by, is_review=True)
    first_opinion = comparison.opinions.get(round=comparison.round, is_review=False)
    if first_opinion.evidence_sha256 != second_opinion.evidence_sha256:
        raise ConflictError("The records have changed since the first examiner concluded. Send the comparison back.")
    snapshot = None
    if first_opinion.conclusion == second_opinion.conclusion:
        # Rendering the PDF takes 1 to 2 seconds, so it runs outside the transaction.
        snapshot = snapshots.prepare_snapshot(comparison, evidence, [first_opinion, second_opinion])

    with transaction.atomic():
        # Validate again under the lock, because the records may have changed meanwhile.
        opinions.validate_submission(comparison, EvidenceSet.load(comparison.case, comparison.subject), submission, by)
        if snapshot is None:
            transitions.apply_transition(comparison, by, EventAction.REVIEWED, State.DISAGREED)
            second_opinion.save()
        else:
            transitions.sign_comparison(comparison, evidence, second_opinion, snapshot)


@transaction.atomic
def return_to_examiner(comparison: Comparison, *, by: User) -> None:
    """Request a new first opinion after the records have changed. The reviewer stays blinded."""
    _require_assigned_reviewer(comparison, by)
    transitions.apply_transition(comparison, by, EventAction.SENT_BACK, State.RETURNED)


@transaction.atomic
def end_review(comparison: Comparison, *, by: User) -> None:
    """End a review without a second opinion. A later review of a signed report returns to that report."""
    if not can_end_review(comparison, by):
        raise PermissionDenied("Only its two examiners or an administrator can end a review that is under way.")
    state = State.SIGNED if comparison.snapshots.filter(round=comparison.round).exists() else State.DRAFT
    transitions.apply_transition(comparison, by, EventAction.REVIEW_ENDED, state, reviewer=None)


def can_end_review(comparison: Comparison, user: User) -> bool:
    role = Role.EXAMINER if user.pk in {comparison.examiner_id, comparison.reviewer_id} else Role.ADMINISTRATOR
    return comparison.is_under_review and access.has_role(user, comparison, role)


@transaction.atomic
def begin_amendment(comparison: Comparison, *, by: User, reason: str) -> None:
    """Open a draft of the next version. The signed version stays in force until the draft is signed."""
    tooth_table.open_comparison(comparison.case, comparison.subject, by=by)
    if comparison.state != State.SIGNED:
        raise ConflictError("Only a signed comparison can be amended.")
    if not reason.strip():
        raise ServiceError("Give the reason for the amendment.")
    transitions.apply_transition(comparison, by, EventAction.AMENDMENT_BEGUN, State.DRAFT, amendment=reason.strip())


@transaction.atomic
def drop_amendment(comparison: Comparison, *, by: User) -> None:
    """Return to the signed version, keeping the amendment's reason on record."""
    tooth_table.open_comparison(comparison.case, comparison.subject, by=by)
    author = get_amendment_author(comparison)
    if author is None or comparison.is_under_review:
        raise ConflictError("There is no draft of an amendment to drop.")
    if not can_drop_amendment(comparison, by):
        author_name = format_user_name(author)
        raise PermissionDenied(f"Only {author_name}, who began this amendment, or an administrator can drop it.")
    comparison.droppedamendments.create(reason=comparison.amendment, author=author, dropped_by=by)
    transitions.apply_transition(comparison, by, EventAction.AMENDMENT_DROPPED, State.SIGNED, amendment="")


def get_amendment_author(comparison: Comparison) -> User | None:
    """Return the user who began the current amendment, or None if `comparison` is not being amended."""
    if not comparison.amendment:
        return None
    events = review_log.get_transitions().filter(target=comparison.uuid, action=EventAction.AMENDMENT_BEGUN)
    return events.latest("number").actor


def can_drop_amendment(comparison: Comparison, user: User) -> bool:
    if not comparison.amendment or comparison.is_under_review:
        return False
    role = Role.EXAMINER if user == get_amendment_author(comparison) else Role.ADMINISTRATOR
    return access.has_role(user, comparison, role)


def list_eligible_reviewers(case: Case, examiner: User) -> QuerySet[User]:
    return access.get_members(case.incident, Role.EXAMINER).exclude(pk=examiner.pk)


def require_eligible_reviewer(case: Case, examiner: User, reviewer: User) -> None:
    if not list_eligible_reviewers(case, examiner).filter(pk=reviewer.pk).exists():
        raise ServiceError("The reviewer must be another examiner in this incident.")


def list_pending_comparisons(user: User) -> QuerySet[Comparison]:
    """Return the comparisons that await `user`: requested reviews, returned comparisons and disagreements."""
    awaits_review = Q(state=State.IN_REVIEW, reviewer=user)
    is_participant = Q(examiner=user) | Q(reviewer=user)
    awaits_new_opinion = Q(state=State.RETURNED, examiner=user) | Q(is_participant, state=State.DISAGREED)
    is_unblinded = ~Q(case__in=blinding.get_blinded_case_ids(user))
    comparisons = Comparison.objects.filter(
        awaits_review | Q(awaits_new_opinion, is_unblinded), case__in=access.get_cases(user, Role.EXAMINER)
    )
    return comparisons.select_related("case", "subject").order_by("pk")


def has_changed_records(comparison: Comparison, evidence: EvidenceSet) -> bool:
    """Return whether `evidence` differs from the records of the signature or of the pending first opinion."""
    if comparison.state == State.SIGNED:
        round_number = comparison.snapshots.latest("number").round
    elif comparison.state == State.IN_REVIEW:
        round_number = comparison.round
    else:
        return False
    return comparison.opinions.filter(round=round_number).exclude(evidence_sha256=evidence.sha256).exists()


def list_visible_opinions(comparison: Comparison, user: User) -> list[Opinion]:
    """Return the opinions of the rounds in which `user` gave one, so that any other colleague can review blind."""
    if comparison.pk is None or blinding.is_blinded(user, comparison.case):
        return []
    rounds = comparison.opinions.filter(examiner=user).values("round")
    return list(comparison.opinions.filter(round__in=rounds).select_related("examiner"))


def _require_assigned_reviewer(comparison: Comparison, user: User) -> None:
    access.require_role(user, comparison, Role.EXAMINER)
    if comparison.reviewer_id != user.pk:
        raise PermissionDenied("You have not been asked to review this comparison.")
    if comparison.state != State.IN_REVIEW:
        raise ConflictError("This comparison is no longer waiting for your review.")
