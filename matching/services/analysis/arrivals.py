"""Records evidence changes as Arrival rows, from which a background job updates the match list."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from matching.models import Arrival, Case, Chart, Incident, Job, JobKind, Queue, Subject
from matching.models.people import PersonQuerySet
from matching.services.core import jobs

UNIDENTIFIED_STATUSES = (Case.Status.OPEN, Case.Status.IN_REVIEW)


def get_searchable_cases(incident: Incident) -> QuerySet[Case]:
    """Return the unidentified cases of `incident` that have a searchable radiograph."""
    return _get_unidentified_cases(incident).filter_searchable()


def get_charted_cases(incident: Incident) -> QuerySet[Case]:
    """Return the unidentified cases of `incident` that have a chart to search with."""
    return _get_unidentified_cases(incident).filter(pk__in=Chart.objects.active().values("case"))


def record_radiograph_change(owner: Subject | Case) -> None:
    """Record that the searchable radiographs of `owner` have changed. Call it in the transaction that changes them."""
    for incident in _get_searching_incidents(owner):
        if get_searchable_cases(incident).exists():
            _record_arrival(incident, owner, Arrival.Evidence.RADIOGRAPH)


def record_chart_change(owner: Subject | Case) -> None:
    """Record that the charts of `owner` have changed. Call it in the transaction that changes them."""
    for incident in _get_searching_incidents(owner):
        if get_charted_cases(incident).exists():
            _record_arrival(incident, owner, Arrival.Evidence.CHART)


def record_evidence_change(owner: Subject | Case) -> None:
    """Record a change that affects both kinds of evidence, such as a merge or a retirement."""
    record_radiograph_change(owner)
    record_chart_change(owner)


def schedule_processing(incident: Incident) -> None:
    """Ensure that `incident` has one PROCESS_ARRIVALS job, at the back of the bulk queue, for all of its arrivals."""
    kind = JobKind.PROCESS_ARRIVALS
    # The UPDATE also locks the row, so no worker can claim the job before the caller's Arrival is committed.
    if not incident.jobs.filter(kind=kind, state=Job.State.QUEUED).update(due_at=timezone.now()):
        jobs.enqueue_job(kind, incident=incident, queue=Queue.BULK)


def _get_unidentified_cases(incident: Incident) -> PersonQuerySet[Case]:
    return Case.objects.active().filter(incident=incident, status__in=UNIDENTIFIED_STATUSES)


def _get_searching_incidents(owner: Subject | Case) -> QuerySet[Incident]:
    """Return the incidents whose searches include `owner`."""
    condition = Q(pk=owner.incident_id)
    if isinstance(owner, Subject) and owner.incident.standing:
        condition |= Q(searches_standing=True)
    return Incident.objects.filter(condition)


def _record_arrival(incident: Incident, owner: Subject | Case, evidence: Arrival.Evidence) -> None:
    if isinstance(owner, Case):
        incident.arrivals.create(case=owner, evidence=evidence)
    else:
        incident.arrivals.create(subject=owner, evidence=evidence)
    schedule_processing(incident)
