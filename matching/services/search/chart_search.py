"""Search by dental chart alone. Scores are not calibrated, so no candidate is ever reported as credible."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

from matching.engine.charts.comparison import Outcome, compare_charts, filter_concordant_teeth
from matching.engine.charts.findings import Findings
from matching.engine.charts.search import rank_charts
from matching.engine.types.enums import Modality
from matching.models import Case, Chart, Subject
from matching.services.core import access
from matching.services.records import charts, identification_rules, identified_subjects
from matching.services.search.demographic_filter import filter_by_demographics


@dataclass(frozen=True)
class ChartMatch:
    """One subject in a chart ranking."""

    subject: Subject
    score: float
    top_contributing_teeth: tuple[int, ...]  # FDI numbers
    outcomes: Counter[str]  # tooth count by Outcome value
    excluded: bool  # by a signed comparison


@dataclass(frozen=True)
class ChartResult:
    """A chart ranking, in descending order of score."""

    matches: list[ChartMatch]
    subjects_searched: int
    has_findings: bool = True  # whether the case has a confirmed finding to search with
    identified_count: int = 0  # subjects that were left out, because another body is identified as them


def search_by_chart(
    case: Case, *, narrowed: bool = False, without_radiographs: bool = False, limit: int = 20
) -> ChartResult:
    """Return at most `limit` subjects whose charts best match that of `case`.

    `narrowed` filters the subjects by sex and age. `without_radiographs` lists only subjects with no searchable dental
    radiograph; the frequencies of findings are still estimated from every chart in scope.
    """
    pm_findings = charts.get_latest_findings(case)
    subjects = access.get_subjects_in_scope(case.incident)
    if narrowed:
        subjects = filter_by_demographics(subjects, case)
    summaries = charts.list_summaries(subjects)
    eligible_ids = {subject_id for subject_id, _ in summaries}
    if without_radiographs:
        eligible_ids -= set(subjects.filter_searchable(Modality.DENTAL).values_list("pk", flat=True))
    linked_case_ids = identification_rules.get_linked_case_ids(case)
    identified_ids = eligible_ids & identified_subjects.get_subject_ids_identified_elsewhere(linked_case_ids)
    eligible_ids -= identified_ids
    if not any(finding.confirmed for finding in pm_findings.values()):
        return ChartResult([], len(eligible_ids), has_findings=False)

    eligible = (candidate for candidate in rank_charts(pm_findings, summaries) if candidate.subject in eligible_ids)
    candidates = list(islice(eligible, limit))
    am_charts = Chart.objects.active().filter(subject__in=[candidate.subject for candidate in candidates])
    subjects_by_id = {}
    charts_by_subject = defaultdict[int | None, list[Chart]](list)
    for chart in am_charts.select_related("subject"):
        subjects_by_id[chart.subject_id] = chart.subject
        charts_by_subject[chart.subject_id].append(chart)

    excluded_ids = identification_rules.get_excluded_subject_ids([case.pk])[case.pk]
    matches = []
    for candidate in candidates:
        if subject := subjects_by_id.get(candidate.subject):
            am_findings = charts.merge_charts(charts_by_subject[subject.pk])
            concordant_teeth = filter_concordant_teeth(candidate.top_contributing_teeth, am_findings, pm_findings)
            outcomes = _count_outcomes(am_findings, pm_findings)
            matches.append(ChartMatch(subject, candidate.score, concordant_teeth, outcomes, subject.pk in excluded_ids))
    return ChartResult(matches, len(eligible_ids), identified_count=len(identified_ids))


def _count_outcomes(am_findings: Findings, pm_findings: Findings) -> Counter[str]:
    rows = compare_charts(am_findings, pm_findings)
    return Counter(row.outcome.value for row in rows if row.outcome is not Outcome.NOT_COMPARABLE)
