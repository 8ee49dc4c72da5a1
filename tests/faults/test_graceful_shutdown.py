"""SIGINT or SIGTERM to a process group, as from a terminal or service manager, fails no job and loses no file."""

import os
import signal
import subprocess
import sys

import pytest
from django.core.files.base import ContentFile

from matching.models import Exhibit, Job, Radiograph
from matching.services.core import jobs
from matching.services.intake.bulk import import_batches
from matching.services.storage import blob_store
from tests import sample_files, synthetic_films
from tests.faults.installation import (
    BlockingFile,
    assert_store_intact,
    get_radiograph_state,
    wait_for_jobs,
)
from tests.servers import wait_until

pytestmark = [pytest.mark.faults, pytest.mark.slow]

DECODE_SCRIPT = """
import os, signal, sys, threading, time
from matching.readers.images import isolation

def signal_process_group():
    while True:
        os.killpg(0, int(sys.argv[1]))
        time.sleep(0.02)

data = sys.stdin.buffer.read()
signal.signal(int(sys.argv[1]), lambda *arguments: None)
threading.Thread(target=signal_process_group, daemon=True).start()
print(sum(len(isolation.decode_in_subprocess(data).pages) for _ in range(5)), flush=True)
os._exit(0)
"""


def get_job_state(job):
    return Job.objects.values_list("state", "failures").get(pk=job.pk)


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_decoding_survives_stop_signal_to_process_group(stop_signal):
    command = [sys.executable, "-c", DECODE_SCRIPT, str(stop_signal.value)]
    result = subprocess.run(command, input=synthetic_films.render_film(0), capture_output=True, start_new_session=True)
    assert result.stdout.strip() == b"5", result.stderr.decode()


def test_graceful_shutdowns_do_not_count_as_job_failures(installation, sample_data):
    radiograph = synthetic_films.upload_film(sample_data.subjects[0], synthetic_films.render_film(0, 2))
    blocking_file = BlockingFile(blob_store.PIXELS.get_path(radiograph.pixels))
    shutdown_cases = [
        (["worker", "--queue=default"], os.killpg, signal.SIGINT),
        (["worker", "--queue=default"], os.killpg, signal.SIGTERM),
        (["worker"], os.kill, signal.SIGTERM),
        (["serve", f"--port={installation.port}"], os.killpg, signal.SIGINT),
    ]
    assert len(shutdown_cases) > jobs.MAX_FAILURE_COUNT
    for command, send_signal, stop_signal in shutdown_cases:
        process = installation.start_command(*command)
        wait_until(lambda: get_job_state(radiograph.job)[0] == "running", "a worker to claim the job")
        blocking_file.wait_for_reader()
        send_signal(process.pid, stop_signal)
        assert process.wait(60) == 0
        assert get_job_state(radiograph.job) == ("queued", 0)
    blocking_file.restore_file()

    jobs.drain_queues()
    assert get_radiograph_state(radiograph) == "ready"


def test_import_interrupted_twice_creates_every_radiograph(installation, sample_data):
    film_count = 24
    films = {
        f"NEW-{number}/film.png": sample_files.encode_image(sample_files.create_film(number))
        for number in range(film_count)
    }
    archive = ContentFile(sample_files.encode_zip(films), "all.zip")
    batch = import_batches.create_batch(
        sample_data.incident, by=sample_data.user, archive=archive, loose_files=[], manifest=None, side="am"
    )
    import_batches.start_batch(batch, by=sample_data.user)
    batch.refresh_from_db()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        worker = installation.start_command("worker", "--queue=bulk")
        wait_until(lambda: get_job_state(batch.job)[0] == "running", "the import to start")
        os.killpg(worker.pid, stop_signal)
        assert worker.wait(60) == 0
        assert get_job_state(batch.job) == ("queued", 0)

    jobs.run_next_job()
    assert get_job_state(batch.job) == ("done", 0)
    exhibits = Exhibit.objects.filter(subject__reference__startswith="NEW")
    assert exhibits.count() == Radiograph.objects.filter(exhibit__in=exhibits).count() == film_count
    assert_store_intact()


def test_redis_worker_requeues_job_on_sigterm(distributed_installation, sample_data):
    distributed_installation.run_command("migrate")  # adds the tables of django_rq
    radiograph = synthetic_films.upload_film(sample_data.subjects[0], synthetic_films.render_film(0, 2))
    worker = distributed_installation.start_command("worker", "--queue=default")
    wait_until(lambda: get_job_state(radiograph.job)[0] == "running", "the worker to claim the job")
    os.killpg(worker.pid, signal.SIGTERM)
    assert worker.wait(60) == 0
    assert get_job_state(radiograph.job) == ("queued", 0)

    distributed_installation.start_command("worker", "--queue=default", "--queue=bulk")
    wait_for_jobs()
    assert get_radiograph_state(radiograph) == "ready"
