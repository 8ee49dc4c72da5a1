"""The watermarked preview of a comparison's report, which an examiner reads before signing."""

from django.contrib.auth.models import User
from django.db import transaction

from matching.common.user_names import format_user_name
from matching.models import Case, Comparison, Conclusion, EventAction, Subject
from matching.services.comparison import opinions, review, single_signature, tooth_table
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.comparison.opinions import Submission
from matching.services.core import custody_log
from matching.services.records import identification_rules

REVIEWER_STATUS = "The first examiner's opinion, figures and searches are withheld here. The signed report has them."


def render_preview(case: Case, subject: Subject, submission: Submission, *, by: User, reviewer: User | None) -> bytes:
    """Return the PDF that `submission` would give, without anything that `by` may not see yet.

    `reviewer` is whom a first opinion names, or None for a review or a single signature. Whatever would refuse the
    opinion refuses its preview.
    """
    # The drawing and PDF libraries take about a second to import, and only reports need them.
    from matching.services.comparison import report_contents

    with transaction.atomic():
        comparison = tooth_table.open_comparison(case, subject, by=by)
        tooth_table.require_editable(comparison, by)
        is_review = comparison.state == Comparison.State.IN_REVIEW
        if not is_review and reviewer is None:
            single_signature.require_single_signature(comparison)
        evidence = EvidenceSet.load(case, subject)
        opinions.validate_submission(comparison, evidence, submission, by)
        if not is_review and submission.conclusion == Conclusion.EXCLUDED:
            identification_rules.require_excludable(case, subject)
        custody_log.record_event(by, EventAction.REPORT_PREVIEWED, comparison)

    opinion = opinions.build_opinion(comparison, evidence, submission, by, is_review=is_review)
    draft = report_contents.build_draft(comparison, evidence, [opinion])
    draft.contents["signers"][0]["at"] = ""
    if is_review:
        draft.contents["review_status"] = REVIEWER_STATUS
    else:
        report_contents.add_history(draft, comparison, [opinion], review.list_visible_opinions(comparison, by))
        if reviewer:
            draft.contents["review_status"] = f"To be reviewed by {format_user_name(reviewer)} before it is issued."
    return draft.render_pdf(None)
