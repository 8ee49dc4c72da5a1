"""Validation of an examiner's submission, and its conversion to an Opinion."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from matching.engine.charts.comparison import Outcome
from matching.engine.charts.mouth_comparison import compare_mouths
from matching.engine.charts.notation import describe_teeth
from matching.models import Comparison, Opinion
from matching.models.conclusions import CONCLUSIONS_BY_SCALE, IDENTIFYING_CONCLUSIONS
from matching.services.comparison import figure_selection, opened_images, tooth_table
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.comparison.figure_selection import FigureKey
from matching.services.core import preferences
from matching.services.core.errors import ServiceError
from matching.services.records import identification_rules


@dataclass(frozen=True)
class Submission:
    """The unvalidated form values of an opinion."""

    conclusion: str
    reasoning: str
    evidence_sha256: str  # EvidenceSet.sha256 of the records that the page displayed
    figures: list[FigureKey] | None = None  # None takes the proposed pairs and every photograph
    relies_on_search: bool = True


def validate_submission(comparison: Comparison, evidence: EvidenceSet, submission: Submission, by: User) -> None:
    """Raise ServiceError unless `by` may give the conclusion of `submission` on `evidence`. Requires a transaction."""
    evidence.require_unchanged(submission.evidence_sha256)
    incident = evidence.case.incident
    if submission.conclusion not in CONCLUSIONS_BY_SCALE[incident.scale]:
        raise ServiceError(f"Choose a conclusion on the {incident.get_scale_display()} scale.")
    if not submission.reasoning.strip():
        raise ServiceError("Give the reasoning for your conclusion.")
    figure_selection.validate_keys(evidence, submission.figures or [])
    if submission.conclusion in IDENTIFYING_CONCLUSIONS:
        _validate_identification(comparison, evidence, by)


def build_opinion(
    comparison: Comparison, evidence: EvidenceSet, submission: Submission, by: User, *, is_review: bool
) -> Opinion:
    """Return an unsaved opinion: a review in the current round of `comparison`, or the first of the next round."""
    return Opinion(
        comparison=comparison,
        round=comparison.round if is_review else comparison.round + 1,
        is_review=is_review,
        examiner=by,
        conclusion=submission.conclusion,
        reasoning=submission.reasoning.strip(),
        evidence_sha256=submission.evidence_sha256,
        records=evidence.records,
        figures=submission.figures,
        opened_images=opened_images.list_opened_uuids(by, evidence),
        relies_on_search=submission.relies_on_search and not is_review,  # a reviewer sees no search
    )


def _validate_identification(comparison: Comparison, evidence: EvidenceSet, by: User) -> None:
    if evidence.case.retired_at or evidence.subject.retired_at:
        raise ServiceError("A withdrawn record cannot be identified.")
    if not evidence.has_both_sides:
        raise ServiceError("An identification needs a file or a chart on each side.")
    rows = tooth_table.build_table(comparison, evidence, [by.pk])
    discrepant_teeth = [row["tooth"] for row in rows if tooth_table.get_effective_outcome(row) == Outcome.UNEXPLAINABLE]
    if discrepant_teeth:
        tooth_list = describe_teeth(discrepant_teeth, preferences.get_notation(by))
        raise ServiceError(
            f"{tooth_list}: an identification cannot stand with an unexplainable discrepancy. "
            "Correct the chart, or change the finding and say why."
        )
    for mouth_row in compare_mouths(evidence.am_mouth, evidence.pm_mouth):
        if mouth_row.outcome is Outcome.UNEXPLAINABLE:
            raise ServiceError(f"{mouth_row.name}: {mouth_row.reason} An identification needs the charts corrected.")
    identification_rules.require_identifiable(evidence.case, evidence.subject)
