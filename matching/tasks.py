"""The django-tasks entry point, which notifies a worker that a job queue is not empty."""

import time

from django.db import close_old_connections
from django_tasks import task

from matching.services.core import jobs

TIME_SLICE_SECONDS = 3


# Queued tasks store this function's dotted path, so renaming it would fail those that are pending at an upgrade.
@task()
def work(queue: str) -> None:
    """Run jobs from `queue` for one time slice, so that the worker can then poll higher-priority queues or exit."""
    close_old_connections()  # RQ does not, and would reuse a connection that a database restart has closed
    deadline = time.monotonic() + TIME_SLICE_SECONDS
    while jobs.run_next_job(queue):
        if time.monotonic() > deadline:
            jobs.notify_worker(queue)
            return
