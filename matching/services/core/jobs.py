"""Durable background jobs, whose results are committed exactly once even if a worker is killed.

The Job row holds all state, and the task queue only notifies workers. A worker claims a job with a conditional
UPDATE, renews the lease while it runs, and can commit only while `Job.attempt` equals the attempt that it claimed.
"""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from matching.engine.types.paths import WeightsMismatchError
from matching.models import EventAction, Incident, Job, JobKind, Queue
from matching.services.core import custody_log
from matching.services.core.errors import ServiceError, is_disk_full

logger = logging.getLogger(__name__)

# Both modules import the services, so they are resolved at call time, as Django resolves ROOT_URLCONF.
HANDLER_REGISTRY_PATH = "matching.job_handlers.HANDLERS"
WORKER_TASK_PATH = "matching.tasks.work"

MAX_FAILURE_COUNT = 3
RETRY_DELAY = timedelta(seconds=5)
MAX_WORKER_NOTIFICATIONS = 8  # per enqueue_jobs call; recover_jobs notifies further workers
PROGRESS_INTERVAL_SECONDS = 0.25
HEARTBEATS_PER_LEASE = 4
INTERACTIVE_TASK_PRIORITY = 10

_claim_lock = threading.Lock()
_active_runs: dict[tuple[int, int], "JobRun"] = {}  # this process's runs, keyed by (job id, attempt)


class LeaseLostError(Exception):
    """The lease expired, and the job was requeued or claimed by another worker."""


class JobDeferred(Exception):
    """Raised by a handler that cannot start yet. Its job is requeued after `delay` and shows `stage` meanwhile."""

    def __init__(self, stage: str, delay: timedelta) -> None:
        super().__init__(stage)
        self.stage = stage
        self.delay = delay


@dataclass
class JobRun:
    """One attempt at `job`. It is the first argument of every handler."""

    job: Job
    _last_report_time: float = 0.0  # from time.monotonic

    def select_leased_job(self) -> QuerySet[Job]:
        """Return a queryset that contains the job while this attempt holds the lease, and is empty otherwise."""
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=Job.State.RUNNING)

    def report_progress(self, fraction: float, stage: str | None = None) -> None:
        """Store `fraction`, from 0 to 1. Within a stage, writes are throttled to one per PROGRESS_INTERVAL_SECONDS."""
        stage = self.job.stage if stage is None else stage
        now = time.monotonic()
        if stage != self.job.stage or now - self._last_report_time > PROGRESS_INTERVAL_SECONDS:
            self._last_report_time = now
            self.job.stage = stage
            if not self.select_leased_job().update(progress=fraction, stage=stage):
                raise LeaseLostError

    @contextmanager
    def commit_step(self) -> Iterator[None]:
        """Renew the lease and run the block in the same transaction. Raise LeaseLostError if the lease is lost."""
        with transaction.atomic():
            if not self.renew_lease():
                raise LeaseLostError
            yield

    @contextmanager
    def commit_result(self) -> Iterator[None]:
        """Run the block as in `commit_step`, and mark the job as done in the same transaction."""
        with self.commit_step():
            yield
            self.mark_done()

    def renew_lease(self) -> bool:
        """Extend the lease to JOB_LEASE from now. Return False if this attempt no longer holds it."""
        return bool(self.select_leased_job().update(due_at=timezone.now() + settings.JOB_LEASE))

    def mark_done(self) -> None:
        self.select_leased_job().update(state=Job.State.DONE, progress=1, error="")

    def requeue(self, delay: timedelta = timedelta(), stage: str = "") -> None:
        """Return the job to its queue, due after `delay`, without counting a failure."""
        self.select_leased_job().update(state=Job.State.QUEUED, due_at=timezone.now() + delay, progress=0, stage=stage)


def enqueue_job(
    kind: JobKind, *, incident: Incident, by: User | None = None, queue: Queue = Queue.DEFAULT, **arguments: Any
) -> Job:
    """Create a job. After the current transaction commits, a worker calls `handler(run, **arguments)` for `kind`.

    A ServiceError from the handler fails the job immediately with its message. Other exceptions are retried until
    there have been MAX_FAILURE_COUNT failures.
    """
    return enqueue_jobs(kind, [arguments], incident=incident, by=by, queue=queue)[0]


def enqueue_jobs(
    kind: JobKind,
    argument_sets: Iterable[dict[str, Any]],
    *,
    incident: Incident,
    by: User | None = None,
    queue: Queue = Queue.DEFAULT,
) -> list[Job]:
    """Create one job for each of `argument_sets`. Notifications are capped, since each worker drains the queue."""
    created_jobs = Job.objects.bulk_create(
        Job(kind=kind, arguments=arguments, incident=incident, requested_by=by, queue=queue)
        for arguments in argument_sets
    )
    for _ in created_jobs[:MAX_WORKER_NOTIFICATIONS]:
        notify_worker(queue)
    return created_jobs


def notify_worker(queue: str) -> None:
    """Enqueue the worker task for `queue` when the current transaction commits."""
    worker_task = import_string(WORKER_TASK_PATH)
    # RQ has no priorities, and polls its queues in order instead.
    has_priority = queue != Queue.BULK and worker_task.get_backend().supports_priority
    priority = INTERACTIVE_TASK_PRIORITY if has_priority else 0

    def enqueue_task() -> None:
        worker_task.using(queue_name=str(queue), priority=priority).enqueue(str(queue))

    # A broker failure is only logged: the Job row persists, and the next recover_jobs call notifies a worker.
    transaction.on_commit(enqueue_task, robust=True)


def get_due_jobs(*queues: str) -> QuerySet[Job]:
    """Return the queued jobs whose `due_at` has passed, in `queues` or by default in all queues."""
    return Job.objects.filter(state=Job.State.QUEUED, queue__in=queues or Queue.values, due_at__lte=timezone.now())


def run_next_job(*queues: str) -> bool:
    """Claim and run the due job with the earliest `due_at`. Return False if no job is due."""
    while job := get_due_jobs(*queues).order_by("due_at", "pk").first():
        if _claim_job(job):
            try:
                _execute_job(_active_runs[job.pk, job.attempt])
            finally:
                del _active_runs[job.pk, job.attempt]
            return True
    return False


def _claim_job(job: Job) -> bool:
    """Take the lease on `job` and add its run to `_active_runs`. Return False if another worker took it first."""
    unclaimed_row = Job.objects.filter(pk=job.pk, attempt=job.attempt, state=Job.State.QUEUED)
    job.attempt += 1
    with _claim_lock:
        lease_expiry = timezone.now() + settings.JOB_LEASE
        if not unclaimed_row.update(state=Job.State.RUNNING, attempt=job.attempt, due_at=lease_expiry):
            return False
        _active_runs[job.pk, job.attempt] = JobRun(job)
    return True


def release_jobs_for_exit() -> None:
    """Requeue every job that this process is running, and block any further claim. Call it from its own thread."""
    _claim_lock.acquire()
    for run in list(_active_runs.values()):
        run.requeue()


def drain_queues(*queues: str) -> None:
    """Run jobs synchronously until none is due, including the jobs that they enqueue."""
    while run_next_job(*queues):
        pass


def _execute_job(run: JobRun) -> None:
    """Call the handler of `run.job`, and store the resulting job state."""
    try:
        with _run_heartbeat(run):
            handler = import_string(HANDLER_REGISTRY_PATH)[run.job.kind]
            handler(run, **run.job.arguments)
        run.mark_done()
    except LeaseLostError:
        logger.warning("Job %s was taken over by another worker in attempt %s", run.job.uuid, run.job.attempt)
    except JobDeferred as deferral:
        run.requeue(deferral.delay, deferral.stage)
    except KeyboardInterrupt:
        run.requeue()
        raise
    except (ServiceError, WeightsMismatchError) as error:
        run.select_leased_job().update(state=Job.State.FAILED, error=str(error))
    except Exception as error:
        logger.exception("Job %s failed", run.job.uuid)
        _record_failure(run.select_leased_job(), _format_failure_message(error, run.job), RETRY_DELAY)


@contextmanager
def _run_heartbeat(run: JobRun) -> Iterator[None]:
    """Renew the lease of `run` from a background thread while the block runs."""
    stop_event = threading.Event()

    def renew_periodically() -> None:
        while not stop_event.wait(settings.JOB_LEASE.total_seconds() / HEARTBEATS_PER_LEASE):
            try:
                run.renew_lease()
            except DatabaseError:
                logger.warning("Job %s missed a heartbeat", run.job.uuid)
            finally:
                connection.close()

    threading.Thread(target=renew_periodically, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()


def _format_failure_message(error: Exception, job: Job) -> str:
    if is_disk_full(error):
        return "The disk is full. Free some space, then retry."
    if isinstance(error, MemoryError):
        return "The worker ran out of memory."
    if isinstance(error, DatabaseError):
        return "The database could not be reached or written to."
    return f"The job failed with an unexpected {type(error).__name__}. See the server log for job {job.uuid}."


def _record_failure(jobs: QuerySet[Job], reason: str, retry_delay: timedelta) -> None:
    """Increment the failure count of `jobs`. Fail those that reach MAX_FAILURE_COUNT, and requeue the others."""
    changes = {"failures": F("failures") + 1, "error": reason, "progress": 0, "stage": ""}
    jobs.filter(failures__gte=MAX_FAILURE_COUNT - 1).update(state=Job.State.FAILED, **changes)
    jobs.update(state=Job.State.QUEUED, due_at=timezone.now() + retry_delay, **changes)


def recover_jobs() -> None:
    """Record a failure for each job whose lease has expired, and notify a worker for each queue with due jobs."""
    expired_jobs = Job.objects.filter(state=Job.State.RUNNING, due_at__lt=timezone.now())
    if expired_jobs.exists():
        _record_failure(expired_jobs, "The worker stopped while running it, perhaps for lack of memory.", timedelta())
    for queue in Queue:
        if get_due_jobs(queue).exists():
            notify_worker(queue)


@transaction.atomic
def retry_job(job: Job, *, by: User) -> None:
    """Requeue `job` and reset its failure count. Do nothing unless its state is FAILED."""
    failed_row = Job.objects.filter(pk=job.pk, state=Job.State.FAILED)
    if failed_row.update(state=Job.State.QUEUED, failures=0, error="", progress=0, due_at=timezone.now()):
        custody_log.record_event(by, EventAction.RETRIED, job)
        notify_worker(job.queue)


def is_any_queue_stalled() -> bool:
    """Return whether a queue with no unexpired lease has a job that is overdue by more than 2 * JOB_LEASE."""
    now = timezone.now()
    active_queues = Job.objects.filter(state=Job.State.RUNNING, due_at__gt=now).values("queue")
    overdue_jobs = Job.objects.filter(state__in=Job.PENDING_STATES, due_at__lt=now - 2 * settings.JOB_LEASE)
    return overdue_jobs.exclude(queue__in=active_queues).exists()
