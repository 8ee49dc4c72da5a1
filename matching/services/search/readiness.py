"""Deferring a job until the radiographs that it searches have been analysed."""

from datetime import timedelta

from django.db.models import Q, QuerySet

from matching.models import Case, Incident, Job, JobKind, Queue, Radiograph, Subject
from matching.services.analysis import analyzer, scan_processing
from matching.services.core import access, jobs

POLL_INTERVAL = timedelta(seconds=5)
SCAN_POLL_INTERVAL = timedelta(seconds=1)  # an examiner may be waiting


def wait_for_analyses(subjects: QuerySet[Subject], cases: QuerySet[Case]) -> None:
    """Raise JobDeferred while a radiograph of `subjects` or `cases` awaits analysis. A failed analysis has ended.

    An analysis that is missing and has no job, as after a change of the feature version, is queued here.
    """
    wait_for_scans(subjects)
    wait_for_scans(cases)
    radiographs = Radiograph.objects.filter(Q(exhibit__subject__in=subjects) | Q(exhibit__case__in=cases))
    pending = analyzer.filter_unanalysed(radiographs).exclude(job__state=Job.State.FAILED)
    if not pending.exists():
        return
    analyzer.request_missing_analyses(radiographs)
    # Callers run in the bulk queue, so with no delay they go directly behind the analyses that are due there.
    is_in_bulk_queue = pending.filter(job__in=jobs.get_due_jobs(Queue.BULK)).exists()
    delay = timedelta() if is_in_bulk_queue else POLL_INTERVAL
    raise jobs.JobDeferred("Waiting for radiographs to be analysed", delay)


def wait_for_scans(owners: QuerySet[Subject] | QuerySet[Case]) -> None:
    """Raise JobDeferred while a CT scan of `owners` is being read or projected."""
    if scan_processing.filter_unprocessed(owners).exclude(job__state=Job.State.FAILED).exists():
        raise jobs.JobDeferred("Waiting for a CT to be read", SCAN_POLL_INTERVAL)


def wait_for_incident(incident: Incident) -> None:
    """Raise JobDeferred while a radiograph of a case of `incident`, or of a subject in its scope, awaits analysis."""
    wait_for_analyses(access.get_subjects_in_scope(incident), Case.objects.active().filter(incident=incident))


def wait_for_imports(incident: Incident) -> None:
    """Raise JobDeferred while a bulk import is adding records that `incident` searches."""
    in_scope = Q(incident=incident)
    if incident.searches_standing:
        in_scope |= Q(incident__standing=True)
    if Job.objects.filter(in_scope, kind=JobKind.IMPORT_BATCH, state__in=Job.PENDING_STATES).exists():
        raise jobs.JobDeferred("Waiting for an import to end", POLL_INTERVAL)
