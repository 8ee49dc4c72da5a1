"""Worker loops for the database and Redis task backends, which reconnect when the backend restarts."""

import logging
import time
from collections.abc import Sequence
from types import FrameType
from typing import Any
from uuid import uuid4

from django.db import Error as DatabaseError
from django.db import connection
from django_tasks_db.management.commands.db_worker import Worker as DatabaseWorker

from matching.management import shutdown

logger = logging.getLogger(__name__)

RETRY_DELAY_SECONDS = 2


def run_database_worker(queues: Sequence[str], poll_interval_seconds: float) -> None:
    """Run tasks until the process exits. The `db_worker` command would replace the signal handlers of `shutdown`."""
    worker = DatabaseWorker(
        queue_names=list(queues),
        excluded_queue_names=[],
        interval=poll_interval_seconds,
        batch=False,
        backend_name="default",
        startup_delay=False,
        max_tasks=None,
        worker_id=uuid4().hex,
    )
    while True:
        try:
            worker.run()
        except DatabaseError as error:
            logger.warning("Database error (%s); retrying in %s s", type(error).__name__, RETRY_DELAY_SECONDS)
            connection.close()
            time.sleep(RETRY_DELAY_SECONDS)


def run_redis_worker(queues: Sequence[str]) -> None:
    """Run tasks until the process exits. RQ's worker returns on many errors, so it is started again."""
    # The Redis packages are optional dependencies.
    from django_rq.workers import get_worker
    from redis import RedisError
    from rq import SimpleWorker
    from rq.serializers import JSONSerializer

    # RQ's usual worker forks for each task, which would load the networks and the index each time.
    class Worker(SimpleWorker):
        def request_stop(self, signal_number: int, frame: FrameType | None) -> None:
            shutdown.request_stop()

    worker_options: dict[str, Any] = {
        "worker_class": Worker,
        "job_class": "django_tasks_rq.Job",
        "serializer": JSONSerializer,
    }
    while True:
        try:
            get_worker(*queues, **worker_options).work(logging_level="WARNING")
        except RedisError as error:
            logger.warning("Redis error (%s); retrying in %s s", type(error).__name__, RETRY_DELAY_SECONDS)
        time.sleep(RETRY_DELAY_SECONDS)
