"""The `worker` command: run background jobs."""

import os
import signal
import threading
from argparse import SUPPRESS, ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings

from matching.management import listening, shutdown, supervisor
from matching.management.base import StoreCommand
from matching.models import Queue
from matching.services.maintenance.periodic_tasks import PeriodicMaintenance

POLL_INTERVAL_SECONDS = 0.2
BULK_POLL_INTERVAL_SECONDS = 1
BULK_NICENESS = 10  # gives the web server and searches CPU priority over bulk jobs


class Command(StoreCommand):
    help = "Run background jobs. `serve` starts its own workers; this is for further machines."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queue",
            action="append",
            choices=Queue.values,
            help="run one worker for these queues; by default, run all the workers that serve starts",
        )
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *, queue: list[str] | None, supervised: bool, **options: Any) -> None:
        if not queue:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt), supervisor.run_workers(supervisor.WORKER_QUEUES):
                threading.Event().wait()
            return
        queues = [name for name in Queue.values if name in queue]  # in descending priority
        is_search_worker = Queue.SEARCH in queues
        is_bulk_worker = Queue.BULK in queues and not is_search_worker
        shutdown.install_handlers(supervised=supervised)
        if is_bulk_worker and hasattr(os, "nice"):
            os.nice(BULK_NICENESS)
        maintenance = PeriodicMaintenance(is_search_worker=is_search_worker)
        threading.Thread(target=maintenance.run_forever, daemon=True).start()
        if settings.REDIS_URL:
            listening.run_redis_worker(queues)
        else:
            listening.run_database_worker(
                queues, BULK_POLL_INTERVAL_SECONDS if is_bulk_worker else POLL_INTERVAL_SECONDS
            )
