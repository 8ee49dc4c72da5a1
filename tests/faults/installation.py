"""A Dentweb installation run as subprocesses, whose database and storage the test process can also access."""

import errno
import io
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from threading import Thread

import environ
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connections
from django.test import override_settings
from django.urls import reverse

from matching.lab.benchmarks.http_client import HttpClient, find_free_port
from matching.models import Job, Queue, Radiograph, Search
from matching.services.maintenance import integrity
from tests.servers import wait_until

LEASE_SECONDS = 3
OUTPUT_TIMEOUT_SECONDS = 10
ALL_QUEUE_OPTIONS = [f"--queue={name}" for name in Queue.values]  # one worker process for all queues


class Installation:
    """The data directory and subprocesses of one installation.

    `service_environment` holds the variables that select PostgreSQL, Redis and an S3 bucket. If it is set, each
    process has a separate data directory, as on separate machines. Otherwise they share SQLite and local files.
    """

    def __init__(self, directory, service_environment=None):
        self.directory = directory
        self.service_environment = service_environment or {}
        self.port = find_free_port()
        self.processes = []
        self.data_directory = directory / "data"
        self.data_directory.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def connect(self):
        """Switch the test process's default database and storage to those of this installation."""
        if self.service_environment:
            database = environ.Env.db_url_config(self.service_environment["DATABASE_URL"])
            options = {"bucket_name": self.service_environment["DENTWEB_S3_BUCKET"]}
            storage = {"BACKEND": "dentweb.s3_storage.SpoolingS3Storage", "OPTIONS": options}
        else:
            database = {
                "ENGINE": "django.db.backends.sqlite3",
                "NAME": self.data_directory / "dentweb.sqlite3",
                "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"},
            }
            options = {"location": self.data_directory / "files"}
            storage = {"BACKEND": "dentweb.storage.DurableStorage", "OPTIONS": options}
        previous_settings = connections.settings["default"]
        previous_connection = connections["default"]
        connections.settings["default"] = connections.configure_settings({"default": database})["default"]
        del connections["default"]
        storages = {**settings.STORAGES, "default": storage}
        try:
            with override_settings(STORAGES=storages, INDEX_DIR=self.directory / "index"):
                yield self
        finally:
            connections["default"].close()
            connections.settings["default"] = previous_settings
            connections["default"] = previous_connection

    def start_command(self, *arguments):
        """Start `dentweb *arguments` in a new process group. Return its Popen, with `output` and `data_directory`."""
        data_directory = Path(mkdtemp(dir=self.directory)) if self.service_environment else self.data_directory
        environment = {
            **{name: value for name, value in os.environ.items() if name != "DATABASE_URL"},
            "DJANGO_SETTINGS_MODULE": "dentweb.settings",
            "DENTWEB_DATA": str(data_directory),
            "DENTWEB_SECRET_KEY": settings.SECRET_KEY,
            "DENTWEB_JOB_LEASE_SECONDS": str(LEASE_SECONDS),
            **self.service_environment,
        }
        process = subprocess.Popen(
            [sys.executable, "-m", "dentweb", *map(str, arguments)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,  # writes to a file would fail on a full disk
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        process.output = OutputReader(process.stdout)
        process.data_directory = data_directory
        self.processes.append(process)
        return process

    def run_command(self, *arguments):
        """Run `dentweb *arguments`, assert exit status 0, and return its output."""
        process = self.start_command(*arguments)
        assert process.wait() == 0, process.output.read_all()
        return process.output.read_all()

    def start_server(self, *arguments):
        server = self.start_command("serve", f"--port={self.port}", *arguments)
        wait_until(lambda: server.poll() is not None or "Dentweb is at" in server.output.text, "the server")
        assert server.poll() is None, server.output.read_all()
        return server

    def create_client(self, user):
        return HttpClient(self.port, user)

    def close(self):
        """Kill each process group, including workers and decoders, and print its output for pytest's report."""
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(f"--- {' '.join(process.args[3:])}\n{process.output.read_all()}")


class OutputReader:
    """Accumulates the lines of `stream` in `text`, in a background thread."""

    def __init__(self, stream):
        self.text = ""
        self._thread = Thread(target=self._read_lines, args=[stream], daemon=True)
        self._thread.start()

    def _read_lines(self, stream):
        with stream:
            for line in stream:
                self.text += line

    def read_all(self):
        """Wait for end of file, and return `text`."""
        self._thread.join(OUTPUT_TIMEOUT_SECONDS)
        return self.text


class BlockingFile:
    """Replaces a stored file with a FIFO, which blocks a process at that read without a test hook in the product."""

    def __init__(self, storage_path):
        self.path = Path(default_storage.path(storage_path))
        self.content = self.path.read_bytes() if self.path.exists() else None
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.unlink(missing_ok=True)
        os.mkfifo(self.path)
        self._writer = None

    def wait_for_reader(self):
        if self._writer:
            self._writer.close()
        self._writer = wait_until(self._open_writer, f"a reader of {self.path}")

    def _open_writer(self):
        """Return the write end of the FIFO, or None if no process has opened the read end."""
        try:
            descriptor = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            return None
        os.set_blocking(descriptor, True)
        return os.fdopen(descriptor, "wb")

    def restore_file(self):
        """Replace the FIFO with the original file. A reader that is already blocked stays blocked."""
        self.path.unlink()
        if self.content is not None:
            self.path.write_bytes(self.content)

    def unblock_reader(self):
        with suppress(BrokenPipeError), self._writer:
            self._writer.write(self.content or b"")


def kill_process(process):
    process.kill()
    process.wait()


def wait_for_jobs():
    """Wait until no job is queued or running, and assert that none failed."""
    wait_until(lambda: not Job.objects.filter(state__in=Job.PENDING_STATES).exists(), "every job to end")
    assert list(Job.objects.filter(state="failed").values_list("kind", "error")) == []


def upload_files(client, owner, *contents):
    files = [io.BytesIO(content) for content in contents]
    for index, file in enumerate(files):
        file.name = f"{owner.pk}-{index}.png"
    return client.post(reverse(f"{owner.side}-upload", args=[owner.uuid]), {"uploads": files})


def wait_for_ranking(search):
    """Wait until a worker has finished `search`, and return its ranking."""
    wait_until(lambda: Search.objects.filter(pk=search.pk, job__state__in=["done", "failed"]).exists(), "the search")
    search.refresh_from_db()
    assert search.finished_at, search.job.error
    return get_ranking(search)


def get_ranking(search):
    """Return (subject reference, score) for each candidate of `search`, in rank order."""
    return [(candidate.subject.reference, round(candidate.score, 4)) for candidate in search.candidates.all()]


def count_analyses(owner):
    """Return the number of analyses of each radiograph of `owner`."""
    return [radiograph.analyses.count() for radiograph in Radiograph.objects.filter_by_owner(owner)]


def get_radiograph_state(radiograph):
    return Radiograph.objects.get(pk=radiograph.pk).state


def assert_store_intact():
    errors = list(integrity.find_integrity_errors())
    assert errors == [], errors
