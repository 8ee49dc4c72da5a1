"""Orderly shutdown of a worker process: its job returns to the queue with no failure counted, then it exits.

A job takes effect once however often it starts, so the worker does not wait for it to end.
"""

import logging
import os
import signal
import sys
import threading
from queue import SimpleQueue
from types import FrameType

from django.db import Error as DatabaseError

from matching.services.core import jobs

logger = logging.getLogger(__name__)

_stop_requests = SimpleQueue[None]()  # SimpleQueue.put is reentrant, so a signal handler may call it


def install_handlers(*, supervised: bool) -> None:
    """Stop on SIGINT or SIGTERM and, if `supervised`, when standard input reaches end of file."""
    threading.Thread(target=_exit_on_request, daemon=True).start()
    if supervised:
        threading.Thread(target=_wait_for_end_of_input, daemon=True).start()
    signal.signal(signal.SIGINT, request_stop)
    signal.signal(signal.SIGTERM, request_stop)


def request_stop(signal_number: int | None = None, frame: FrameType | None = None) -> None:
    _stop_requests.put(None)


def _wait_for_end_of_input() -> None:
    """The supervisor holds the other end of this pipe, so even a killed supervisor leaves no worker running."""
    os.read(sys.stdin.fileno(), 1)
    request_stop()


def _exit_on_request() -> None:
    """Runs in a thread with its own database connection, because the job's thread may be inside a transaction."""
    _stop_requests.get()
    try:
        jobs.release_jobs_for_exit()
    except DatabaseError as error:
        logger.warning("The job could not be requeued (%s), and will be when its lease ends", type(error).__name__)
    finally:
        os._exit(0)
