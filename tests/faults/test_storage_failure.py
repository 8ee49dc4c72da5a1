"""Corrupt or missing derived data is rebuilt, and a full disk loses no data."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from matching.models import Radiograph
from matching.services.maintenance import integrity
from matching.services.search import search_requests
from matching.services.storage import blob_store
from tests.faults.installation import (
    kill_process,
    wait_for_ranking,
)
from tests.servers import find_executable, skip_or_fail, wait_until

pytestmark = [pytest.mark.faults, pytest.mark.slow]


def test_corrupt_index_features_and_pixels_are_rebuilt(installation, sample_data):
    index_directory = installation.data_directory / "index"
    files_directory = installation.data_directory / "files"
    worker = installation.start_command("worker", "--queue=search")
    index_path = wait_until(lambda: next(index_directory.glob("dental-*"), None), "the index")
    kill_process(worker)
    content = index_path.read_bytes()
    midpoint = len(content) // 2
    index_path.write_bytes(content[:midpoint] + bytes(1000) + content[midpoint + 1000 :])
    partial_save_directory = index_directory / "tmpleft"  # as left by a worker that is killed while saving
    partial_save_directory.mkdir()
    (partial_save_directory / index_path.name).write_bytes(content[:1000])
    matching_radiograph = Radiograph.objects.filter_by_owner(sample_data.subjects[1]).get()
    (files_directory / blob_store.FEATURES.get_path(matching_radiograph.analysis.features)).write_bytes(b"corrupt")
    shutil.rmtree(files_directory / blob_store.PIXELS.name)
    assert len(list(integrity.find_integrity_errors())) == 1 + Radiograph.objects.count()

    worker = installation.start_command("worker", "--queue=search")
    search = search_requests.request_search(sample_data.case, by=sample_data.user)
    assert wait_for_ranking(search) == sample_data.expected_ranking
    assert "index is corrupt and will be rebuilt" in worker.output.text
    wait_until(lambda: [path.name[:7] for path in index_directory.iterdir()] == ["dental-"], "exactly one index file")
    assert "The store verifies" in installation.run_command("verify", "--mend")


def test_full_disk_in_mount_namespace(template_installation):
    """An unprivileged tmpfs mount needs a private namespace, so full_disk.py runs in a subprocess."""
    unshare_command = [find_executable("unshare", "Linux's util-linux"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare_command, "true"], capture_output=True).returncode:
        skip_or_fail("This system does not allow unprivileged mount namespaces.")
    pytest_command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        Path(__file__).with_name("full_disk.py"),
    ]
    environment = {**os.environ, "TEMPLATE_DIRECTORY": str(template_installation.directory)}
    result = subprocess.run([*unshare_command, *pytest_command], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 passed" in result.stdout
