"""PostgreSQL, RQ on Redis and S3, selected by environment variables. No two processes share a data directory."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.urls import reverse
from redis import Redis

from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.types.enums import Modality
from matching.models import Case, Event, Radiograph, Search, Subject
from matching.services.core import jobs
from matching.services.maintenance import erasure
from matching.services.search import search_requests
from matching.services.storage import blob_references
from tests import factories, synthetic_films
from tests.faults.installation import (
    ALL_QUEUE_OPTIONS,
    Installation,
    assert_store_intact,
    count_analyses,
    get_ranking,
    upload_files,
    wait_for_jobs,
    wait_for_ranking,
)
from tests.servers import wait_until

pytestmark = [pytest.mark.faults, pytest.mark.slow]


def search_over_http(client, case):
    """Start a search of `case` through the server, and return its ranking."""
    response = client.post(reverse("search-start", args=[case.uuid]), {"method": "fused"})
    return wait_for_ranking(Search.objects.get(uuid=response.headers["HX-Redirect"].split("/")[-2]))


def load_index_keys(worker):
    """Return the analysis ids in the saved dental index of `worker`; empty if it has saved none."""
    index_path = next((worker.data_directory / "index").glob("dental-*"), None)
    return set(DescriptorIndex.load(Modality.DENTAL, index_path).keys) if index_path else set()


def test_upload_is_analysed_searched_and_erased_across_machines(distributed_installation, sample_data, redis):
    server = distributed_installation.start_server("--no-workers")
    client = distributed_installation.create_client(sample_data.user)
    subject = factories.create_subject(sample_data.incident, reference="NEW")
    case = factories.create_case(sample_data.incident)
    am_image = synthetic_films.render_film(4)
    assert upload_files(client, subject, am_image).status == 200
    assert upload_files(client, case, synthetic_films.render_film(4, 1)).status == 200
    with Redis.from_url(redis.url) as broker:
        assert broker.llen("rq:queue:default") == 2
    analysis_worker = distributed_installation.start_command("worker", "--queue=default", "--queue=bulk")
    search_workers = [distributed_installation.start_command("worker", "--queue=search") for _ in range(2)]
    wait_for_jobs()
    assert search_over_http(client, case)[0][0] == "NEW"
    radiograph = Radiograph.objects.filter_by_owner(subject).get()
    assert client.get(reverse("exhibit-original", args=[radiograph.exhibit.uuid])).content == am_image
    assert client.get(reverse("radiograph-display", args=[radiograph.uuid])).status == 200
    wait_until(
        lambda: all(radiograph.analysis_id in load_index_keys(worker) for worker in search_workers),
        "both indexes to contain the analysis",
    )

    def is_index_pruned(worker):
        keys = load_index_keys(worker)
        return radiograph.analysis_id not in keys and len(keys) >= len(sample_data.subjects)

    initial_paths = set(blob_references.iter_referenced_paths())
    erasure.erase_subject(subject, by=sample_data.user, version=subject.version, authority="Order 7")
    wait_for_jobs()
    erased_paths = initial_paths - set(blob_references.iter_referenced_paths())
    assert len(erased_paths) == 3
    assert not any(map(default_storage.exists, erased_paths))
    wait_until(lambda: all(map(is_index_pruned, search_workers)), "both indexes to be pruned")
    assert search_over_http(client, sample_data.case) == sample_data.expected_ranking
    assert "The store verifies" in distributed_installation.run_command("verify")
    for process in (server, analysis_worker, *search_workers):
        assert {path.name for path in process.data_directory.iterdir()} <= {"index"}
        assert "Traceback" not in process.output.text


@pytest.mark.parametrize("broker", ["redis", "database"])
def test_database_and_redis_crashes_lose_no_data_and_stop_no_process(
    distributed_installation, sample_data, postgres, redis, broker
):
    if broker == "database":
        del distributed_installation.service_environment["REDIS_URL"]
    server = distributed_installation.start_server("--no-workers")
    client = distributed_installation.create_client(sample_data.user)
    worker = distributed_installation.start_command("worker", *ALL_QUEUE_OPTIONS)
    subject = sample_data.subjects[0]
    assert search_over_http(client, sample_data.case) == sample_data.expected_ranking

    assert upload_files(client, subject, synthetic_films.render_film(0, 2)).status == 200
    anonymous_client = distributed_installation.create_client(None)
    postgres.crash()
    try:
        health = anonymous_client.get(reverse("health"))
        assert (health.status, json.loads(health.text)) == (503, {"database": "unreachable"})
        response = upload_files(client, subject, synthetic_films.render_film(0, 3))
        assert response.status == 503
        assert "Lindqvist" not in response.text
        wait_until(lambda: "OperationalError" in worker.output.text, "the worker to log the error")
    finally:
        postgres.start()
        connection.close()
    redis.crash()
    assert upload_files(client, subject, synthetic_films.render_film(0, 3)).status == 200
    redis.start()

    wait_for_jobs()
    assert count_analyses(subject) == [1, 1, 1]
    assert search_over_http(client, sample_data.case)[0][0] == "AM-1"
    assert (server.poll(), worker.poll()) == (None, None)
    assert_store_intact()
    assert "Lindqvist" not in server.output.text + worker.output.text


def test_concurrent_writers_keep_custody_chain_valid_without_deadlock(distributed_installation, sample_data):
    distributed_installation.start_server("--no-workers", "--threads=8")
    clients = [distributed_installation.create_client(sample_data.user) for _ in range(8)]
    initial_event_count = Event.objects.count()

    def send_requests(client):
        urls = [reverse(name, args=[sample_data.case.uuid]) for name in ("case-comment", "search-start")]
        fields = {"text": "Seen.", "method": "fused"}
        responses = [client.post(url, fields) for _ in range(3) for url in urls]
        return [*responses, upload_files(client, sample_data.case, b"notes", f"notes {id(client)}".encode())]

    with ThreadPoolExecutor(len(clients)) as pool:
        assert {response.status for responses in pool.map(send_requests, clients) for response in responses} == {200}
    assert Event.objects.count() - initial_event_count == 8 * 7 + 1
    assert_store_intact()


def test_online_backup_round_trips_between_sqlite_and_postgresql(
    installation, sample_data, empty_distributed_installation, tmp_path
):
    installation.start_server("--no-workers")
    client = installation.create_client(sample_data.user)
    subject = sample_data.subjects[0]
    assert upload_files(client, subject, b"sent before the backup").status == 200
    backup_process = installation.start_command("backup", tmp_path / "live.zip")
    upload_count = 0
    while backup_process.poll() is None and upload_count < 1000:
        upload_count += 1
        assert upload_files(client, subject, f"note {upload_count}".encode()).status == 200
        time.sleep(0.02)
    assert backup_process.wait() == 0
    assert upload_count > 0

    def assert_restored(target):
        with target.connect():
            assert Subject.objects.get(pk=subject.pk).exhibits.filter(size=len(b"sent before the backup")).exists()
            search = search_requests.request_search(Case.objects.get(), by=sample_data.user)
            jobs.drain_queues()
            assert get_ranking(search) == sample_data.expected_ranking

    assert "The store verifies" in empty_distributed_installation.run_command("restore", tmp_path / "live.zip")
    assert_restored(empty_distributed_installation)
    empty_distributed_installation.run_command("backup", tmp_path / "back.zip")
    with closing(Installation(tmp_path / "local_installation")) as local_installation:
        assert "The store verifies" in local_installation.run_command("restore", tmp_path / "back.zip")
        assert_restored(local_installation)
