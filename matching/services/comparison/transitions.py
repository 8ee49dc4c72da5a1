"""The writes that change the state of a comparison. Each requires a transaction."""

from django.contrib.auth.models import User

from matching.models import Comparison, Conclusion, EventAction, Opinion, Snapshot
from matching.models.conclusions import IDENTIFYING_CONCLUSIONS
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import custody_log, optimistic_locking
from matching.services.records import identification_rules


def apply_transition(comparison: Comparison, by: User, action: EventAction, state: str, **changes: object) -> None:
    """Save `state` and `changes`, and log `action`. Reviewers can read the log, so it must hide the conclusion."""
    optimistic_locking.save_changes(
        comparison, by=by, version=comparison.version, action=action, state=state, **changes
    )
    identification_rules.refresh_status(comparison.case)


def sign_comparison(
    comparison: Comparison, evidence: EvidenceSet, last_opinion: Opinion, snapshot: Snapshot, **changes: object
) -> None:
    """Save `last_opinion`, which completes the signatures, with `snapshot` and `changes`, and move to SIGNED."""
    signer = last_opinion.examiner
    conclusion = snapshot.conclusion
    is_exclusion = conclusion == Conclusion.EXCLUDED
    if is_exclusion:
        # Checked only for a signature, so that a reviewer's dissenting exclusion is always recorded.
        identification_rules.require_excludable(evidence.case, evidence.subject)
    apply_transition(
        comparison,
        signer,
        EventAction.REVIEWED if last_opinion.is_review else EventAction.CONCLUDED,
        Comparison.State.SIGNED,
        conclusion=conclusion,
        amendment="",
        identifies=conclusion in IDENTIFYING_CONCLUSIONS,
        excludes=is_exclusion,
        **changes,
    )
    last_opinion.save()
    snapshot.save()
    snapshot.exhibits.set(evidence.exhibits)
    custody_log.record_event(signer, EventAction.SIGNED, snapshot, digest=snapshot.sha256)
    custody_log.record_event(signer, EventAction.FILED, snapshot, digest=snapshot.report)
