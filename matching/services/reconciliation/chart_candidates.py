"""Chart-based ranking of the case-subject pairs in which one side has no searchable dental radiograph."""

from collections.abc import Collection, Iterator
from itertools import islice, takewhile

from matching.engine.charts.comparison import filter_concordant_teeth
from matching.engine.charts.search import rank_charts
from matching.engine.types.enums import Modality
from matching.models import Case, Chart, ChartLead, Incident
from matching.services.core import access, jobs
from matching.services.records import charts, identification_rules

MAX_LEADS_PER_CASE = 5  # more than one, so that another lead remains when a pair is dismissed


def find_chart_leads(run: jobs.JobRun, *, ids: Collection[int]) -> None:
    """Handle a RECONCILE_CHARTS job: replace the chart leads of the cases with `ids`."""
    leads = list(_iter_leads(run.job.incident, ids))
    with run.commit_result():
        ChartLead.objects.filter(case__in=ids).delete()
        ChartLead.objects.bulk_create(leads)


def _iter_leads(incident: Incident, case_ids: Collection[int]) -> Iterator[ChartLead]:
    """Yield the unsaved leads of each case, best first. A score above 0 is better than an impostor's."""
    subjects = access.get_subjects_in_scope(incident)
    cases = Case.objects.filter(incident=incident, pk__in=case_ids)
    summaries = charts.list_summaries(subjects)
    radiographed_subject_ids = set(subjects.filter_searchable(Modality.DENTAL).values_list("pk", flat=True))
    radiographed_case_ids = set(cases.filter_searchable(Modality.DENTAL).values_list("pk", flat=True))
    excluded_ids_by_case = identification_rules.get_excluded_subject_ids(case_ids)
    for case in cases:
        skipped_ids = excluded_ids_by_case[case.pk]
        if case.pk in radiographed_case_ids:
            skipped_ids = skipped_ids | radiographed_subject_ids
        pm_findings = charts.get_latest_findings(case)
        positive = takewhile(lambda candidate: candidate.score > 0, rank_charts(pm_findings, summaries))
        eligible = (candidate for candidate in positive if candidate.subject not in skipped_ids)
        candidates = list(islice(eligible, MAX_LEADS_PER_CASE))
        am_charts = list(Chart.objects.active().filter(subject__in=[candidate.subject for candidate in candidates]))
        for candidate in candidates:
            am_findings = charts.merge_charts(chart for chart in am_charts if chart.subject_id == candidate.subject)
            concordant_teeth = filter_concordant_teeth(candidate.top_contributing_teeth, am_findings, pm_findings)
            yield ChartLead(
                case=case, subject_id=candidate.subject, score=candidate.score, top_contributing_teeth=concordant_teeth
            )
