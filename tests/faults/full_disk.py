"""The full-disk test, which test_storage_failure.py runs in a private mount namespace."""

import errno
import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection
from django.urls import reverse

from matching.models import Job, Radiograph
from matching.services.search import search_requests
from tests import synthetic_films
from tests.faults.conftest import copy_installation
from tests.faults.installation import (
    ALL_QUEUE_OPTIONS,
    Installation,
    assert_store_intact,
    count_analyses,
    upload_files,
    wait_for_jobs,
    wait_for_ranking,
)
from tests.servers import wait_until


@pytest.fixture
def installation(tmp_path, django_db_blocker):
    """A copy of the template installation on a 32 MiB tmpfs."""
    mount_point = tmp_path / "disk"
    mount_point.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", mount_point], check=True)
    tmpfs_installation = copy_installation(Installation(Path(os.environ["TEMPLATE_DIRECTORY"])), mount_point)
    with django_db_blocker.unblock(), closing(tmpfs_installation), tmpfs_installation.connect():
        yield tmpfs_installation


def fill_disk(filler_path):
    with filler_path.open("ab", buffering=0) as filler, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        while True:
            filler.write(bytes(1 << 16))


def test_full_disk_is_reported_and_loses_no_data(installation, sample_data):
    server = installation.start_server("--no-workers")
    client = installation.create_client(sample_data.user)
    subject = sample_data.subjects[0]
    filler_path = installation.directory / "filler"
    assert upload_files(client, subject, synthetic_films.render_film(0, 2)).status == 200
    pending_job = Radiograph.objects.latest("pk").job
    # Preallocate the write-ahead log, so that database writes succeed while file writes fail.
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE padding AS SELECT zeroblob(3000000)")
        cursor.execute("DROP TABLE padding")
        cursor.execute("PRAGMA wal_checkpoint(RESTART)")
    fill_disk(filler_path)

    response = upload_files(client, subject, synthetic_films.render_film(0, 3))
    assert response.status == 507
    assert "disk is full" in response.text
    worker = installation.start_command("worker", *ALL_QUEUE_OPTIONS)
    wait_until(lambda: "disk is full" in Job.objects.get(pk=pending_job.pk).error, "the job's error message")
    # The search succeeds although its index cannot be saved.
    search = search_requests.request_search(sample_data.case, by=sample_data.user)
    assert wait_for_ranking(search) == sample_data.expected_ranking

    with connection.cursor() as cursor:  # free the preallocated log, so that database writes fail too
        wait_until(lambda: not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0], "a checkpoint")
    fill_disk(filler_path)
    comment_url = reverse("case-comment", args=[sample_data.case.uuid])
    statuses = [client.post(comment_url, {"text": f"{number} " * 1500}).status for number in range(20)]
    assert set(statuses) - {200} == {507}
    assert client.get(reverse("health")).status == 200

    filler_path.unlink()
    assert sample_data.case.comments.count() == statuses.count(200)
    assert upload_files(client, subject, synthetic_films.render_film(0, 3)).status == 200
    assert client.post(reverse("job-retry", args=[pending_job.uuid]), {}).status == 200
    wait_for_jobs()
    assert count_analyses(subject) == [1, 1, 1]
    assert (server.poll(), worker.poll()) == (None, None)
    assert list(installation.data_directory.rglob(".partial-*")) == []
    assert_store_intact()
