"""Advances the first demonstration cases through charting, comparison and review, one case per workflow state."""

from typing import TYPE_CHECKING

from matching.engine.charts.comparison import Outcome
from matching.engine.charts.findings import Finding, Status
from matching.engine.charts.notation import LOWER
from matching.engine.types.geometry import transform_points
from matching.lab.demo.people import EXAMINATION_DATE, LAST_SEEN_DATE, DemoPerson
from matching.lab.synthetic.charts import build_chart
from matching.models import Case, Comparison, Conclusion, EventAction, Match, Subject
from matching.services.comparison import image_annotations, review, tooth_table
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import custody_log
from matching.services.records import cases, charts, fragment_links

if TYPE_CHECKING:
    from matching.lab.demo.loading import DemoData

IDENTIFIED, IN_REVIEW, DISPUTED, EXCLUDED, DRAFT = range(5)
WRONG_PERSON = 5
CHART_ONLY = 50
POSITIVE_REASONING = (
    "The restorations, root forms and bone agree wherever both records show them. Later treatment explains the rest."
)


def advance_cases(demo: "DemoData") -> None:
    """Chart all subjects and the first five cases, then create their conclusions and reviews."""
    for number, subject in demo.subjects.items():
        _save_chart(demo, subject, demo.people[number])
    for number in (IDENTIFIED, IN_REVIEW, DISPUTED, EXCLUDED, DRAFT):
        _save_chart(demo, demo.cases[number], demo.people[number])

    def get_pair(number: int) -> tuple[Case, Subject]:
        return demo.cases[number], demo.subjects[number]

    _mark_points(demo, *get_pair(IDENTIFIED))
    identified = _submit_conclusion(demo, *get_pair(IDENTIFIED), Conclusion.POSITIVE, POSITIVE_REASONING)
    _submit_review(demo, identified, Conclusion.POSITIVE, "The films superimpose, and nothing in the charts conflicts.")
    _submit_conclusion(demo, *get_pair(IN_REVIEW), Conclusion.POSITIVE, POSITIVE_REASONING)
    disputed = _submit_conclusion(demo, *get_pair(DISPUTED), Conclusion.POSITIVE, POSITIVE_REASONING)
    _submit_review(
        demo, disputed, Conclusion.POSSIBLE, "Nothing conflicts, but I would like the upper jaw radiographed."
    )
    exclusion_reasoning = "The root forms differ, and the charts cannot be reconciled by later treatment."
    excluded = _submit_conclusion(
        demo, demo.cases[EXCLUDED], demo.subjects[WRONG_PERSON], Conclusion.EXCLUDED, exclusion_reasoning
    )
    _submit_review(demo, excluded, Conclusion.EXCLUDED, "The roots and the restorations are not alike.")
    _override_charting_error(demo, *get_pair(DRAFT))
    _add_fragment(demo, demo.cases[IDENTIFIED], demo.people[IDENTIFIED])
    _add_chart_only_pair(demo)


def _save_chart(demo: "DemoData", owner: Case | Subject, person: DemoPerson) -> None:
    by = demo.users["examiner"]
    if isinstance(owner, Case):
        charts.save_chart(
            charts.build_blank_chart(owner),
            build_chart(person.postmortem_state),
            by=by,
            charted_on=EXAMINATION_DATE,
            source="Mortuary",
        )
    else:
        charts.save_chart(
            charts.build_blank_chart(owner),
            build_chart(person.antemortem_state),
            by=by,
            charted_on=person.last_visit_date,
            source=owner.source,
        )


def _submit_conclusion(
    demo: "DemoData", case: Case, subject: Subject, conclusion: Conclusion, reasoning: str
) -> Comparison:
    submission = review.Submission(conclusion, reasoning, EvidenceSet.load(case, subject).sha256)
    return review.submit_first_opinion(
        case, subject, submission, by=demo.users["examiner"], reviewer=demo.users["reviewer"]
    )


def _submit_review(demo: "DemoData", comparison: Comparison, conclusion: Conclusion, reasoning: str) -> None:
    submission = review.Submission(conclusion, reasoning, EvidenceSet.load(comparison.case, comparison.subject).sha256)
    review.submit_review(comparison, submission, by=demo.users["reviewer"])


def _mark_points(demo: "DemoData", case: Case, subject: Subject) -> None:
    """Add concordance points on up to three teeth of the best match, positioned by its transform."""
    by = demo.users["examiner"]
    for match in Match.objects.filter(candidate__search__case=case, candidate__subject=subject).order_by("-score")[:1]:
        pair = image_annotations.RadiographPair(case, subject, match.pm.radiograph, match.am.radiograph)
        for index, _ in match.teeth[:3]:
            pm_point = match.pm.dentition.teeth[index].outline.mean(axis=0)
            am_point = transform_points(pm_point, match.to_engine_match().transform).clip(
                0, [side - 1 for side in match.am.size]
            )
            point = image_annotations.add_point(pair, pm_point, am_point, (0, 0), by=by)
            image_annotations.set_point_note(
                point, "The form of this tooth and its pulp.", by=by, version=point.version
            )


def _override_charting_error(demo: "DemoData", case: Case, subject: Subject) -> None:
    """Add a later AM chart that wrongly records a present tooth as extracted, and override the discrepancy."""
    by = demo.users["examiner"]
    pm_findings = charts.get_latest_findings(case)
    tooth = next(tooth for tooth in LOWER if pm_findings[tooth].status in {Status.SOUND, Status.RESTORED})
    erroneous_findings = {tooth: Finding(Status.EXTRACTED)}
    charts.save_chart(
        charts.build_blank_chart(subject),
        erroneous_findings,
        by=by,
        charted_on=LAST_SEEN_DATE.replace(month=2),
        source="Emergency clinic",
    )
    reason = "The clinic's note records no extraction, only that one was advised."
    evidence_sha256 = EvidenceSet.load(case, subject).sha256
    tooth_table.override_outcome(
        case, subject, tooth, Outcome.EXPLAINABLE, by=by, reason=reason, evidence_sha256=evidence_sha256
    )


def _add_fragment(demo: "DemoData", case: Case, person: DemoPerson) -> None:
    """Create a case for a fragment of the right maxilla and link it to `case`."""
    by = demo.users["examiner"]
    fragment = cases.create_case(
        demo.incident, by=by, reference=f"{case.reference}b", found_on=case.found_on, synthetic=True
    )
    upper_right = {tooth: finding for tooth, finding in build_chart(person.postmortem_state).items() if tooth < 20}
    charts.save_chart(
        charts.build_blank_chart(fragment), upper_right, by=by, charted_on=EXAMINATION_DATE, source="Mortuary"
    )
    fragment_links.link_cases(case, fragment, by=by, reason="This part of the right maxilla fits the fracture.")


def _add_chart_only_pair(demo: "DemoData") -> None:
    """Create a subject and a case that have charts and no radiographs."""
    by = demo.users["examiner"]
    person = DemoPerson(CHART_ONLY)
    subject = demo.incident.subjects.create(
        reference="AM-150", family_name="Papadakis", given_names="Eleni", source="Island Clinic", synthetic=True
    )
    custody_log.record_event(by, EventAction.ADDED, subject)
    case = cases.create_case(
        demo.incident, by=by, reference="PM-050", assignee=by, found_on=EXAMINATION_DATE, synthetic=True
    )
    for owner in (subject, case):
        _save_chart(demo, owner, person)
    cases.add_comment(case, "No radiographs could be taken. Try searching by chart.", by=by)
