"""SIGKILL to a worker or the server loses no acknowledged write and duplicates no result."""

import hashlib
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import transaction
from django.urls import reverse

from matching.models import Radiograph
from matching.services.core import jobs
from matching.services.search import search_requests
from matching.services.storage import blob_store
from tests import factories, synthetic_films
from tests.faults.installation import (
    BlockingFile,
    assert_store_intact,
    count_analyses,
    get_radiograph_state,
    kill_process,
    upload_files,
    wait_for_jobs,
    wait_for_ranking,
)
from tests.servers import LOOPBACK, wait_until

pytestmark = [pytest.mark.faults, pytest.mark.slow]


def test_killed_and_suspended_workers_produce_exactly_one_analysis(installation, sample_data):
    radiograph = synthetic_films.upload_film(sample_data.subjects[0], synthetic_films.render_film(0, 2))
    blocking_file = BlockingFile(blob_store.PIXELS.get_path(radiograph.pixels))
    killed_worker = installation.start_command("worker", "--queue=default")
    blocking_file.wait_for_reader()
    kill_process(killed_worker)

    suspended_worker = installation.start_command("worker", "--queue=default")
    blocking_file.wait_for_reader()
    with transaction.atomic():  # ensures that the worker is not suspended while it has the write lock
        suspended_worker.send_signal(signal.SIGSTOP)
        os.waitpid(suspended_worker.pid, os.WUNTRACED)
    blocking_file.restore_file()
    installation.start_command("worker", "--queue=default")
    wait_until(lambda: radiograph.analyses.exists(), "the analysis")

    suspended_worker.send_signal(signal.SIGCONT)
    blocking_file.unblock_reader()
    wait_until(
        lambda: "taken over by another worker" in suspended_worker.output.text, "the suspended worker to lose its lease"
    )
    radiograph = Radiograph.objects.get(pk=radiograph.pk)
    assert (radiograph.state, radiograph.analyses.count(), radiograph.job.attempt) == ("ready", 1, 3)
    assert_store_intact()


def test_search_result_is_unchanged_by_kills_during_indexing_and_matching(installation, sample_data):
    feature_digests = [
        Radiograph.objects.filter_by_owner(subject).get().analysis.features for subject in sample_data.subjects
    ]
    index_directory = installation.data_directory / "index"
    blocking_file = BlockingFile(blob_store.FEATURES.get_path(feature_digests[2]))
    indexing_worker = installation.start_command("worker", "--queue=search")
    blocking_file.wait_for_reader()
    kill_process(indexing_worker)
    blocking_file.restore_file()

    searching_worker = installation.start_command("worker", "--queue=search")
    wait_until(lambda: any(index_directory.glob("dental-*")), "the index")
    # The file is indexed, so its next read is for fine matching.
    blocking_file = BlockingFile(blob_store.FEATURES.get_path(feature_digests[2]))
    search = search_requests.request_search(sample_data.case, by=sample_data.user)
    blocking_file.wait_for_reader()
    search.job.refresh_from_db()
    assert search.job.stage == "Comparing with the AM records"
    kill_process(searching_worker)
    blocking_file.restore_file()

    installation.start_command("worker", "--queue=search")
    assert wait_for_ranking(search) == sample_data.expected_ranking
    assert search.job.attempt == 2


def test_server_kill_preserves_acknowledged_uploads_and_retry_adds_no_duplicate(installation, sample_data):
    server = installation.start_server("--no-workers")
    client = installation.create_client(sample_data.user)
    subject = factories.create_subject(sample_data.incident)
    acknowledged, stored, unstored = (synthetic_films.render_film(4, visit) for visit in range(3))
    assert upload_files(client, subject, acknowledged).status == 200

    blocking_file = BlockingFile(blob_store.ORIGINALS.get_path(hashlib.sha256(unstored).hexdigest()))
    with (
        socket.create_connection((LOOPBACK, installation.port)) as partial_request_socket,
        ThreadPoolExecutor() as pool,
    ):
        path = reverse("am-upload", args=[subject.uuid])
        partial_request_socket.sendall(
            f"POST {path} HTTP/1.1\r\nContent-Length: {len(stored)}\r\n\r\n".encode() + stored[:9999]
        )
        interrupted_upload = pool.submit(upload_files, client, subject, stored, unstored)
        blocking_file.wait_for_reader()
        kill_process(server)
        assert isinstance(interrupted_upload.exception(), ConnectionError)
    blocking_file.restore_file()
    assert blob_store.ORIGINALS.read(subject.exhibits.order_by("pk")[0].sha256) == acknowledged
    assert_store_intact()

    installation.start_server("--no-workers")
    assert upload_files(client, subject, stored, unstored).status == 200
    jobs.drain_queues()
    assert count_analyses(subject) == [1, 1, 1]
    assert_store_intact()


def test_job_fails_with_message_and_retry_button_after_max_worker_kills(installation, sample_data):
    installation.start_server("--no-workers")
    client = installation.create_client(sample_data.user)
    radiograph = synthetic_films.upload_film(sample_data.subjects[0], synthetic_films.render_film(0, 2))
    blocking_file = BlockingFile(blob_store.PIXELS.get_path(radiograph.pixels))
    for _ in range(jobs.MAX_FAILURE_COUNT):
        worker = installation.start_command("worker", "--queue=default")
        blocking_file.wait_for_reader()
        kill_process(worker)
    blocking_file.restore_file()

    installation.start_command("worker", "--queue=default")
    wait_until(lambda: get_radiograph_state(radiograph) == "failed", "the job to fail")
    page = client.get(sample_data.subjects[0].get_absolute_url())
    retry_url = reverse("job-retry", args=[radiograph.job.uuid])
    assert "The worker stopped while running it" in page.text
    assert f'hx-post="{retry_url}">Retry' in page.text
    assert client.post(retry_url, {}).status == 200
    wait_until(lambda: get_radiograph_state(radiograph) == "ready", "the retried job")


def list_worker_pids(server):
    """Return the ids of the running worker processes in the process group of `server`."""
    pids = []
    for process_directory in Path("/proc").glob("[0-9]*"):
        try:
            if (
                os.getpgid(int(process_directory.name)) == server.pid
                and b"\0worker\0" in (process_directory / "cmdline").read_bytes()
            ):
                pids.append(int(process_directory.name))
        except OSError:  # the process has exited
            continue
    return pids


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="There is no /proc in which to find the workers.")
def test_search_runs_during_blocked_import_and_jobs_survive_server_kill(installation, sample_data, tmp_path):
    for number in range(2 * os.cpu_count() + 2):
        person_directory = tmp_path / "source" / f"NEW-{number}"
        person_directory.mkdir(parents=True)
        (person_directory / "film.png").write_bytes(synthetic_films.render_film(4))
    installation.run_command("import", "am", tmp_path / "source", "--yes", "--no-analysis")
    imported = Radiograph.objects.filter(exhibit__subject__reference__startswith="NEW")
    # All imported radiographs share this pixel file, so it blocks every analysis worker.
    blocking_file = BlockingFile(blob_store.PIXELS.get_path(imported[0].pixels))
    server = installation.start_server()
    blocking_file.wait_for_reader()

    search = search_requests.request_search(sample_data.case, by=sample_data.user)
    assert wait_for_ranking(search) == sample_data.expected_ranking
    assert search.am_unanalysed == imported.count() > imported.filter(job__state="running").count() > 0

    initial_pids = list_worker_pids(server)
    os.kill(initial_pids[0], signal.SIGKILL)
    wait_until(lambda: set(list_worker_pids(server)) - set(initial_pids), "the killed worker to be replaced")
    kill_process(server)
    wait_until(lambda: not list_worker_pids(server), "the workers to exit after the server")
    blocking_file.restore_file()
    supervisor = installation.start_command("worker")
    wait_for_jobs()
    supervisor.terminate()
    assert (supervisor.wait(), list_worker_pids(supervisor)) == (0, [])
    assert [radiograph.analyses.count() for radiograph in imported] == [1] * imported.count()
    assert_store_intact()
