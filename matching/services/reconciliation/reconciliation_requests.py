"""Creation of a reconciliation: an all-against-all search of one incident.

Its jobs go to the bulk queue in small batches, so that workers share the load and a killed worker loses little work.
"""

from collections.abc import Iterator

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from matching.models import Case, EventAction, Incident, Job, JobKind, Queue, Reconciliation, Role, Subject
from matching.services.analysis.arrivals import get_charted_cases, get_searchable_cases
from matching.services.core import access, custody_log, jobs
from matching.services.core.errors import ConflictError, ServiceError

BATCH_SIZE = 25  # cases or subjects per job


@transaction.atomic
def request_reconciliation(incident: Incident, *, by: User) -> Reconciliation:
    """Enqueue the case, overlap, duplicate and chart searches of `incident`. Raise ConflictError if any is pending."""
    access.require_role(by, incident, Role.EXAMINER)
    Incident.objects.select_for_update().get(pk=incident.pk)
    if Job.objects.filter(reconciliations__incident=incident, state__in=Job.PENDING_STATES).exists():
        raise ConflictError("This incident is already being searched, all against all.")
    cases = Case.objects.active().filter(incident=incident)
    subjects = Subject.objects.active().filter(incident=incident)
    batch_jobs = [
        *enqueue_batches(JobKind.RECONCILE_CASES, incident, list_ids(get_searchable_cases(incident)), by),
        *enqueue_batches(JobKind.FIND_OVERLAPS, incident, list_ids(cases.filter_searchable()), by),
        *enqueue_batches(JobKind.FIND_DUPLICATES, incident, list_ids(subjects.filter_searchable()), by),
        *enqueue_batches(JobKind.RECONCILE_CHARTS, incident, list_ids(get_charted_cases(incident)), by),
    ]
    if not batch_jobs:
        raise ServiceError("This incident has no radiographs or charts to search yet.")
    reconciliation = incident.reconciliations.create(requested_by=by)
    reconciliation.jobs.set(batch_jobs)
    custody_log.record_event(by, EventAction.REQUESTED, reconciliation)
    return reconciliation


def enqueue_batches(kind: JobKind, incident: Incident, ids: list[int], by: User | None = None) -> list[Job]:
    """Enqueue one bulk job of `kind` for every BATCH_SIZE of `ids`."""
    arguments = ({"ids": batch} for batch in split_batches(ids, BATCH_SIZE))
    return jobs.enqueue_jobs(kind, arguments, incident=incident, by=by, queue=Queue.BULK)


def split_batches(ids: list[int], size: int) -> Iterator[list[int]]:
    return (ids[start : start + size] for start in range(0, len(ids), size))


def list_ids(owners: QuerySet[Case] | QuerySet[Subject]) -> list[int]:
    return list(owners.order_by("pk").values_list("pk", flat=True))
