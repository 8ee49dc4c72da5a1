"""Opening and locking a comparison, its tooth-by-tooth table, and examiners' overrides of the table's outcomes."""

from collections.abc import Collection

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q, QuerySet

from matching.common.user_names import format_user_name
from matching.engine.charts.comparison import Outcome
from matching.engine.charts.findings import Finding, serialize_finding
from matching.models import Case, Comparison, EventAction, Overruling, Role, Subject
from matching.reports.chart_entries import describe_tooth
from matching.reports.contents import ToothRow
from matching.reports.odontogram import has_uncoded_detail
from matching.services.comparison.evidence_set import EvidenceSet, serialize_and_hash
from matching.services.core import access, blinding, custody_log
from matching.services.core.errors import ConflictError, ServiceError


def get_comparison(case: Case, subject: Subject) -> Comparison:
    """Return the stored comparison of `case` and `subject`, or an unsaved draft if there is none."""
    comparison = case.comparisons.filter(subject=subject).select_related("examiner", "reviewer").first()
    if comparison is None:
        if not access.get_subjects_in_scope(case.incident).filter(pk=subject.pk).exists():
            raise ServiceError("That subject is withdrawn, or is not among the records that this incident searches.")
        comparison = Comparison(case=case)
    comparison.subject = subject
    return comparison


def require_visible(comparison: Comparison, user: User) -> None:
    """Deny a blinded `user` all but the comparison that they review, because the case's others would bias them."""
    if comparison.reviewer_id != user.pk or not comparison.is_under_review:
        blinding.require_unblinded(user, comparison.case)


@transaction.atomic
def open_comparison(case: Case, subject: Subject, *, by: User) -> Comparison:
    """Return the comparison of `case` and `subject`, creating it if necessary. Requires the examiner role."""
    access.require_role(by, case, Role.EXAMINER)
    comparison = get_comparison(case, subject)
    require_visible(comparison, by)
    if comparison.pk is None:
        comparison, created = Comparison.objects.get_or_create(case=case, subject=subject)
        if created:
            custody_log.record_event(by, EventAction.OPENED, comparison)
    return comparison


def lock_for_editing(case: Case, subject: Subject, *, by: User) -> Comparison:
    """Return the comparison with its version incremented, or raise ConflictError if `by` may not edit it.

    Call this in the transaction that changes the evidence, so that a concurrent signature cannot miss the change.
    """
    comparison = open_comparison(case, subject, by=by)
    Comparison.objects.filter(pk=comparison.pk).update(version=F("version") + 1)
    comparison.refresh_from_db()
    require_editable(comparison, by)
    return comparison


def require_editable(comparison: Comparison, user: User) -> None:
    if not comparison.is_editable_by(user):
        raise ConflictError(f"This comparison cannot be changed now: it is {comparison.get_state_display().lower()}.")


def build_table(comparison: Comparison, evidence: EvidenceSet, examiner_ids: Collection[int | None]) -> list[ToothRow]:
    """Return one row per tooth, with those overrides by `examiner_ids` whose AM and PM findings are unchanged."""
    overrides = Overruling.objects.filter(comparison=comparison.pk, examiner__in=examiner_ids).select_related(
        "examiner"
    )
    return [
        {
            "tooth": row.tooth,
            "am": describe_tooth(row.tooth, evidence.am_findings, evidence.am_mouth, antemortem=True),
            "pm": describe_tooth(row.tooth, evidence.pm_findings, evidence.pm_mouth, antemortem=False),
            "outcome": row.outcome.value,
            "reason": row.reason,
            "overrulings": [
                {"by": format_user_name(override.examiner), "outcome": override.outcome, "reason": override.reason}
                for override in overrides
                if (override.tooth, override.am, override.pm)
                == (row.tooth, _encode_finding(row.am), _encode_finding(row.pm))
            ],
        }
        for row in evidence.tooth_comparisons
    ]


def get_effective_outcome(row: ToothRow) -> str:
    """Return the outcome of the last override in `row`, or the computed outcome if there is none."""
    return row["overrulings"][-1]["outcome"] if row["overrulings"] else row["outcome"]


def list_visible_comparisons(user: User, owner: Case | Subject) -> QuerySet[Comparison]:
    """Return the comparisons of `owner`. For a case to which `user` is blinded, include only the one they review."""
    is_reviewer = Q(reviewer=user, state__in=Comparison.UNDER_REVIEW)
    is_unblinded = ~Q(case__in=blinding.get_blinded_case_ids(user))
    comparisons = owner.comparisons.filter(is_reviewer | is_unblinded, case__in=access.get_cases(user))
    return comparisons.select_related("case", "subject", "reviewer").order_by("-identifies", "excludes", "pk")


@transaction.atomic
def override_outcome(
    case: Case, subject: Subject, tooth: int, outcome: Outcome | None, *, by: User, reason: str, evidence_sha256: str
) -> None:
    """Set the override by `by` for `tooth` (an FDI number) to `outcome`, or delete it if `outcome` is None."""
    comparison = lock_for_editing(case, subject, by=by)
    evidence = EvidenceSet.load(case, subject)
    evidence.require_unchanged(evidence_sha256)
    row = next((row for row in evidence.tooth_comparisons if row.tooth == tooth), None)
    if row is None:
        raise ServiceError(f"Tooth {tooth} is not in the table.")
    if outcome and not reason.strip():
        raise ServiceError("Give the reason for changing the finding.")
    comparison.overrulings.filter(examiner=by, tooth=tooth).delete()
    if outcome:
        comparison.overrulings.create(
            examiner=by,
            tooth=tooth,
            am=_encode_finding(row.am),
            pm=_encode_finding(row.pm),
            outcome=outcome,
            reason=reason.strip(),
        )
    custody_log.record_event(by, EventAction.EDITED, comparison)


def _encode_finding(finding: Finding) -> str:
    """Return the stored form of `finding` in `Overruling.am` and `Overruling.pm`.

    It is built from enum values and not from display text, because a change to it would expire every stored override.
    """
    if has_uncoded_detail(finding):  # its text could exceed the column's length
        _, digest = serialize_and_hash(serialize_finding(finding))
        return digest
    status_text = f"{finding.status.value} {finding.surface_letters}".strip()
    text = ", ".join([status_text, *(mark.value for mark in finding.listed_marks)])
    return text if finding.confirmed else f"{text} (proposed)"
