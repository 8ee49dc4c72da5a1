"""Incremental update of an incident's match list from the arrivals recorded since the last update."""

from collections.abc import Collection, Iterable

from django.db.models import Q

from matching.engine.matchers.verdict import MAX_SHARED_THRESHOLD
from matching.models import Arrival, Candidate, ChartLead, Incident, Job, JobKind
from matching.services.analysis import arrivals
from matching.services.core import jobs
from matching.services.reconciliation import reconciliation_requests, reconciliation_runner
from matching.services.search import readiness

DELETE_BATCH_SIZE = 500


def process_arrivals(run: jobs.JobRun) -> None:
    """Wait for imports and analyses to end, so that a bulk import costs one search for each case."""
    incident = run.job.incident
    if incident.jobs.filter(kind=JobKind.PROCESS_ARRIVALS, state=Job.State.RUNNING, pk__lt=run.job.pk).exists():
        raise jobs.JobDeferred("Waiting for an earlier update", readiness.POLL_INTERVAL)
    readiness.wait_for_imports(incident)
    with run.commit_step():
        _process_chart_arrivals(incident)
    if incident.arrivals.filter(evidence=Arrival.Evidence.RADIOGRAPH).exists():
        readiness.wait_for_incident(incident)
        _process_radiograph_arrivals(run)


def _process_chart_arrivals(incident: Incident) -> None:
    """A PM chart affects only its own case, and an AM chart can enter the list of any case."""
    pending = list(incident.arrivals.filter(evidence=Arrival.Evidence.CHART))
    if any(arrival.subject_id for arrival in pending):
        _enqueue_chart_searches(incident, reconciliation_requests.list_ids(arrivals.get_charted_cases(incident)))
    else:
        _enqueue_chart_searches(incident, {arrival.case_id for arrival in pending if arrival.case_id})
    _delete_arrivals(pending)


def _process_radiograph_arrivals(run: jobs.JobRun) -> None:
    """Search each changed case and each changed subject, or every open case if that takes no more searches."""
    incident = run.job.incident
    pending = list(incident.arrivals.filter(evidence=Arrival.Evidence.RADIOGRAPH).order_by("pk"))
    subject_ids = list(dict.fromkeys(arrival.subject_id for arrival in pending if arrival.subject_id))
    open_case_ids = set(reconciliation_requests.list_ids(arrivals.get_searchable_cases(incident)))
    changed_case_ids = {arrival.case_id for arrival in pending if arrival.case_id} & open_case_ids
    if len(subject_ids) > len(open_case_ids - changed_case_ids):
        with run.commit_result():
            _enqueue_once(JobKind.RECONCILE_CASES, incident, open_case_ids)
            _enqueue_chart_searches(incident, open_case_ids)
            _delete_arrivals(pending)
        return

    subject_batch = subject_ids[: reconciliation_requests.BATCH_SIZE]
    named_by_case = _find_affected_cases(incident, subject_batch)
    search_batch = reconciliation_runner.search_cases(incident, named_by_case, run.report_progress)
    with run.commit_result():
        search_batch.save(by=None)
        _enqueue_once(JobKind.RECONCILE_CASES, incident, changed_case_ids - named_by_case.keys())
        # A chart lead is listed only while one side of the pair has no dental radiograph.
        lead_case_ids = ChartLead.objects.filter(subject__in=subject_batch).values_list("case", flat=True)
        _enqueue_chart_searches(incident, changed_case_ids.union(lead_case_ids))
        _delete_arrivals(arrival for arrival in pending if arrival.case_id or arrival.subject_id in subject_batch)
        if len(subject_ids) > len(subject_batch):
            arrivals.schedule_processing(incident)


def _find_affected_cases(incident: Incident, subject_ids: Collection[int]) -> dict[int, list[int]]:
    """Map the id of each case that resembles or already lists one of `subject_ids` to those that it resembles."""
    if not subject_ids:
        return {}
    candidates = Candidate.objects.filter(subject__in=subject_ids, search__match_list_entry__case__incident=incident)
    notable_candidates = candidates.filter(Q(in_verdict=True) | Q(false_positive_probability__lte=MAX_SHARED_THRESHOLD))
    case_ids = notable_candidates.values_list("search__case", flat=True)
    named_by_case: dict[int, list[int]] = {case_id: [] for case_id in case_ids}
    return named_by_case | reconciliation_runner.find_similar_cases(incident, subject_ids)


def _enqueue_chart_searches(incident: Incident, case_ids: Iterable[int]) -> None:
    charted_case_ids = set(reconciliation_requests.list_ids(arrivals.get_charted_cases(incident)))
    _enqueue_once(JobKind.RECONCILE_CHARTS, incident, charted_case_ids.intersection(case_ids))


def _enqueue_once(kind: JobKind, incident: Incident, case_ids: set[int]) -> None:
    """Enqueue jobs of `kind` for those of `case_ids` that no queued job covers; a job reads its data when it runs."""
    queued_batches = incident.jobs.filter(kind=kind, state=Job.State.QUEUED).values_list("arguments__ids", flat=True)
    reconciliation_requests.enqueue_batches(kind, incident, sorted(case_ids.difference(*queued_batches)))


def _delete_arrivals(processed: Iterable[Arrival]) -> None:
    arrival_ids = [arrival.pk for arrival in processed]
    for batch in reconciliation_requests.split_batches(arrival_ids, DELETE_BATCH_SIZE):
        Arrival.objects.filter(pk__in=batch).delete()
