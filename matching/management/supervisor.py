"""Supervision of the worker processes on one machine."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import dentweb
from matching.common.parallel import CPU_COUNT
from matching.models import Queue

logger = logging.getLogger(__name__)

# The queues of each worker. Searches and uploads have a dedicated worker each, so neither waits behind a bulk import.
WORKER_QUEUES = [[Queue.SEARCH], [Queue.DEFAULT], *[[Queue.DEFAULT, Queue.BULK]] * CPU_COUNT]
POLL_INTERVAL_SECONDS = 1
SHUTDOWN_TIMEOUT_SECONDS = 5


@contextmanager
def run_workers(worker_queues: Sequence[Sequence[str]]) -> Iterator[None]:
    """Run one worker process for each list in `worker_queues` until the context exits, restarting any that exits."""
    processes = [_start_worker(queues) for queues in worker_queues]
    stop_event = threading.Event()

    def restart_exited_workers() -> None:
        while not stop_event.wait(POLL_INTERVAL_SECONDS):
            for index, process in enumerate(processes):
                if process.poll() is not None:
                    logger.warning("A worker stopped with status %s, and is being replaced", process.returncode)
                    process.communicate()
                    processes[index] = _start_worker(worker_queues[index])

    monitor_thread = threading.Thread(target=restart_exited_workers, daemon=True)
    monitor_thread.start()
    try:
        yield
    finally:
        stop_event.set()
        monitor_thread.join()
        _stop_workers(processes)


def _start_worker(queues: Sequence[str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "dentweb", "worker", "--supervised", *(f"--queue={name}" for name in queues)]
    source_root = str(Path(dentweb.__file__).parents[1])  # workers must run this code, even if it is not installed
    python_path = os.pathsep.join(filter(None, [source_root, os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(command, stdin=subprocess.PIPE, env={**os.environ, "PYTHONPATH": python_path})


def _stop_workers(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    """Close each worker's stdin, which `shutdown` handles, and kill any that outlasts SHUTDOWN_TIMEOUT_SECONDS."""
    for process in processes:
        assert process.stdin
        process.stdin.close()  # on Windows, terminate() would leave the worker no time to requeue its job
    deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
    for process in processes:
        try:
            process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            process.kill()  # its job is requeued when the lease expires
