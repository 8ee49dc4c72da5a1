"""Tests of job leases, retries and queues."""

import errno
import time
from datetime import timedelta

import pytest
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from matching.job_handlers import HANDLERS
from matching.models import Job, JobKind, Queue
from matching.services.core import jobs
from matching.services.core.errors import ServiceError
from tests import factories


def create_case(run, *, reference="once"):
    with run.commit_result():
        factories.create_case(run.job.incident, reference=f"{reference} {run.job.attempt}")


def commit_after_lease_expiry(run):
    """Let the first attempt's lease expire, and run a second attempt before the first one commits."""
    if run.job.attempt == 1:
        backdate_jobs()
        jobs.recover_jobs()
        jobs.drain_queues()
    create_case(run)


def raise_system_exit(run):
    raise SystemExit


def raise_interrupt(run):
    raise KeyboardInterrupt


def raise_disk_full(run):
    with run.commit_result():
        factories.create_case(run.job.incident)
        raise OSError(errno.ENOSPC, "No space left on device")


def raise_service_error(run):
    raise ServiceError("There is no such film.")


def sleep_past_lease(run):
    time.sleep(0.9)
    jobs.recover_jobs()
    create_case(run)


def backdate_jobs():
    Job.objects.update(due_at=timezone.now() - timedelta(hours=1))


@pytest.fixture
def enqueue(incident, monkeypatch):
    def enqueue_with_handler(handler, **options):
        monkeypatch.setitem(HANDLERS, JobKind.IMPORT_BATCH, handler)
        return jobs.enqueue_job(JobKind.IMPORT_BATCH, incident=incident, **options)

    return enqueue_with_handler


def test_attempt_with_expired_lease_commits_nothing(enqueue, incident):
    enqueue(commit_after_lease_expiry)
    jobs.drain_queues()
    assert [case.reference for case in incident.cases.all()] == ["once 2"]
    assert Job.objects.get().state == Job.State.DONE


def test_job_fails_with_error_after_repeated_worker_exits(enqueue):
    enqueue(raise_system_exit)
    for _ in range(jobs.MAX_FAILURE_COUNT):
        with pytest.raises(SystemExit):
            jobs.drain_queues()
        jobs.recover_jobs()
        assert Job.objects.get().state == Job.State.RUNNING  # the lease has not expired
        backdate_jobs()
        jobs.recover_jobs()
    assert Job.objects.get().has_failed
    assert "worker stopped" in Job.objects.get().error


def test_keyboard_interrupt_requeues_job_without_failure(enqueue):
    enqueue(raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        jobs.drain_queues()
    assert Job.objects.values_list("state", "failures").get() == (Job.State.QUEUED, 0)


def test_job_can_be_retried_manually_after_max_failures(enqueue, incident, examiner, client_for):
    job = enqueue(raise_disk_full, by=examiner)
    for _ in range(jobs.MAX_FAILURE_COUNT):
        assert Job.objects.get().is_pending
        jobs.drain_queues()
        backdate_jobs()
    assert not incident.cases.exists()
    client = client_for(examiner)
    assert "The disk is full" in client.get("/").text
    client.post(f"/jobs/{job.uuid}/retry/")
    assert Job.objects.get().state == Job.State.QUEUED


def test_service_error_fails_job_without_retry(enqueue):
    enqueue(raise_service_error)
    jobs.drain_queues()
    job = Job.objects.get()
    assert job.has_failed
    assert job.error == "There is no such film."


def test_draining_search_queue_skips_bulk_jobs(enqueue, incident):
    enqueue(create_case, queue=Queue.BULK, reference="bulk")
    enqueue(create_case, queue=Queue.SEARCH, reference="search")
    jobs.drain_queues(Queue.SEARCH)
    assert [case.reference for case in incident.cases.all()] == ["search 1"]


def test_recover_jobs_resends_lost_worker_notification(enqueue, django_capture_on_commit_callbacks):
    enqueue(create_case, queue=Queue.BULK)
    assert not DBTaskResult.objects.exists()
    with django_capture_on_commit_callbacks(execute=True):
        jobs.recover_jobs()
    assert DBTaskResult.objects.get().queue_name == Queue.BULK


@pytest.mark.django_db(transaction=True)
def test_heartbeat_renews_lease_of_long_job(enqueue, incident, settings):
    settings.JOB_LEASE = timedelta(seconds=0.6)
    enqueue(sleep_past_lease)
    jobs.drain_queues()
    assert incident.cases.get().reference == "once 1"


def test_health_endpoint_reports_stalled_queue(enqueue, client):
    enqueue(create_case)
    assert client.get("/health/").json() == {"database": "ok", "workers": "ok"}
    backdate_jobs()
    assert client.get("/health/").json()["workers"] == "stalled"
