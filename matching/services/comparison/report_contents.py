"""Builds the snapshot of a comparison from its records and the opinions that sign it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from matching.common.user_names import format_user_name
from matching.models import Comparison, Conclusion, Opinion, Radiograph, Snapshot
from matching.models.conclusions import CONCLUSION_DEFINITIONS, IDENTIFYING_CONCLUSIONS
from matching.reports import contents, layout, limitations
from matching.services.comparison import (
    figure_selection,
    image_annotations,
    independence,
    opened_images,
    report_common,
    report_figures,
    search_facts,
    tooth_table,
)
from matching.services.comparison.evidence_set import EvidenceSet, format_date, format_timestamp
from matching.services.core import preferences

UNREVIEWED_STATUS = "This report has one signature. It was not independently reviewed."
_OPINION_TEMPLATES: dict[str, str] = {
    **dict.fromkeys(IDENTIFYING_CONCLUSIONS, "{remains} are those of {person}"),
    Conclusion.PROBABLE: "{remains} are probably those of {person}",
    Conclusion.POSSIBLE: "{remains} may be those of {person}, but the records do not establish it",
    Conclusion.INSUFFICIENT: "the records are insufficient to say whether {remains} are those of {person}",
    Conclusion.EXCLUDED: "{remains} are not those of {person}",
}


@dataclass(frozen=True)
class ReportDraft:
    """The contents of a report, and the sources of the images that they describe."""

    contents: contents.ReportContents
    figures: list[report_figures.Figure]
    single_images: list[Radiograph]

    def render_pdf(self, snapshot_sha256: str | None) -> bytes:
        """Return the PDF, which is a watermarked preview if `snapshot_sha256` is None."""
        pair_images = (figure.render_images() for figure in self.figures)
        single_images = map(report_figures.render_single_image, self.single_images)
        return layout.render_report_pdf(self.contents, pair_images, single_images, snapshot_sha256=snapshot_sha256)


def build_draft(comparison: Comparison, evidence: EvidenceSet, opinions: Sequence[Opinion]) -> ReportDraft:
    """Return a report that holds `opinions`, and nothing that is withheld from a blinded reviewer."""
    signers = [opinion.examiner for opinion in opinions]
    conclusion = Conclusion(opinions[0].conclusion)
    markings = image_annotations.list_markings_by_authors(comparison, signers)
    selection = figure_selection.select_figures(evidence, opinions, markings)
    figures = report_figures.build_figures(evidence, selection.pairs, markings, signers[0])
    searches = search_facts.list_search_facts(comparison) if opinions[0].relies_on_search else []
    report_contents: contents.ReportContents = {
        **evidence.records,
        **report_common.build_issue_details(evidence, signers[0]),
        "title": f"Case {evidence.case.reference} against {evidence.subject.reference}",
        "version": 1,
        "amends": "",
        "synthetic": evidence.case.synthetic or evidence.subject.synthetic,
        "opinion": _state_opinion(evidence, conclusion, signer_count=len(signers)),
        "conclusion": conclusion.label,
        "meaning": CONCLUSION_DEFINITIONS[conclusion],
        "signers": list(map(_build_opinion_entry, opinions)),
        "review_status": UNREVIEWED_STATUS,
        "review": "",
        "earlier_opinions": [],
        "dropped_amendments": [],
        "rows": tooth_table.build_table(comparison, evidence, [signer.pk for signer in signers]),
        "pairs": [figure.report_entry for figure in figures],
        "images": list(map(report_figures.build_image_entry, selection.single_images)),
        "opened_images": opened_images.list_report_entries(evidence, opinions),
        "omitted_points": "",
        "searches": searches,
        "limits": _list_limitations(evidence, has_figures=bool(figures), relies_on_search=bool(searches)),
    }
    return ReportDraft(report_contents, figures, selection.single_images)


def add_history(
    draft: ReportDraft, comparison: Comparison, opinions: Sequence[Opinion], earlier_opinions: Iterable[Opinion]
) -> None:
    """Add to `draft` what preceded `opinions`: earlier versions and opinions, and the work of other examiners."""
    report_contents = draft.contents
    if previous_snapshot := comparison.snapshots.last():
        report_contents["version"] = previous_snapshot.number + 1
        report_contents["amends"] = _describe_amendment(previous_snapshot, comparison.amendment)
    report_contents["earlier_opinions"] = list(map(_build_opinion_entry, earlier_opinions))
    report_contents["dropped_amendments"] = _list_dropped_amendments(comparison)
    signers = [opinion.examiner for opinion in opinions]
    report_contents["omitted_points"] = report_figures.describe_omitted_points(comparison, signers)
    if not report_contents["searches"]:
        report_contents["limits"].append(search_facts.describe_unused_searches(comparison))
    if opinions[-1].is_review:
        reviewer = signers[-1]
        report_contents["review"] = independence.build_statement(comparison, opinions[0], reviewer)
        report_contents["review_status"] = (
            f"Reviewed by {format_user_name(reviewer)}, who reached the same conclusion. "
            "The appendix says how independent that review was."
        )


def _state_opinion(evidence: EvidenceSet, conclusion: Conclusion, *, signer_count: int) -> str:
    subject = evidence.subject
    person = f"{subject.given_names} {subject.family_name}".strip() or f"the person recorded as {subject.reference}"
    if subject.birth_date:
        person += f", born {format_date(subject.birth_date)}"
    remains = f"the remains in case {evidence.case.reference}"
    statement = _OPINION_TEMPLATES[conclusion].format(remains=remains, person=person)
    return f"In {'my' if signer_count == 1 else 'our'} opinion, {statement}."


def _describe_amendment(previous: Snapshot, reason: str) -> str:
    cause = f"The reason given: {reason}" if reason else "It follows a second examiner's review of that version."
    return (
        f"This replaces version {previous.number} ({previous.get_conclusion_display().lower()}), signed "
        f"{format_timestamp(previous.created_at)}. {cause}"
    )


def _build_opinion_entry(opinion: Opinion) -> contents.OpinionEntry:
    return {
        "role": "Reviewer" if opinion.is_review else "Examiner",
        "name": format_user_name(opinion.examiner),
        "qualifications": preferences.get_qualifications(opinion.examiner),
        "at": format_timestamp(opinion.created_at),
        "conclusion": opinion.get_conclusion_display(),
        "reasoning": opinion.reasoning,
    }


def _list_dropped_amendments(comparison: Comparison) -> list[contents.DroppedAmendment]:
    return [
        {
            "author": format_user_name(amendment.author),
            "reason": amendment.reason,
            "dropped_by": format_user_name(amendment.dropped_by),
            "dropped_at": format_timestamp(amendment.created_at),
        }
        for amendment in comparison.droppedamendments.select_related("author", "dropped_by")
    ]


def _list_limitations(evidence: EvidenceSet, *, has_figures: bool, relies_on_search: bool) -> list[str]:
    """Return the limitations of each method that the report uses."""
    texts = [limitations.ALIGNMENT_LIMITATION] if has_figures else []
    if any(image.projection for image in evidence.images):
        texts.append(limitations.CT_LIMITATION)
    if evidence.charts:
        texts.append(limitations.CHART_LIMITATION)
    texts.append(limitations.SCALE_LIMITATION)
    if relies_on_search:
        modalities = {image.analysis.modality for image in evidence.pm_radiographs if image.analysis}
        texts.append(limitations.SEARCH_LIMITATION)
        texts += [text for modality, text in limitations.LIMITATION_BY_MODALITY.items() if modality in modalities]
    return texts
