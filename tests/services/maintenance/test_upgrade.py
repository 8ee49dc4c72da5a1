"""A store of format 1 with pending work is upgraded in place and from a backup.

The fixtures are a backup and the SQLite database of one synthetic store, written by the first release. It holds a
queued and a failed job of every kind, a pending review (PM-1) and a signed report (PM-2). Never regenerate them.
"""

import gzip
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from matching.models import Comparison, Job, Radiograph, Search, Snapshot, Subject
from matching.services.core import jobs
from matching.services.maintenance import backup, backup_restore, integrity
from matching.services.storage import blob_store
from tests import casework
from tests.faults.installation import Installation

FIXTURES = Path(__file__).parents[2] / "fixtures"
BACKUP_PATH = FIXTURES / "store-1-jobs.zip"
DATABASE_PATH = FIXTURES / "store-1-jobs.sqlite3.gz"
FORMAT_1_JOB_KIND_COUNT = 10


@pytest.fixture
def installation(tmp_path, django_db_blocker):
    with (
        django_db_blocker.unblock(),
        closing(Installation(tmp_path)) as empty_installation,
        empty_installation.connect(),
    ):
        yield empty_installation


def extract_store(installation):
    (installation.data_directory / "dentweb.sqlite3").write_bytes(gzip.decompress(DATABASE_PATH.read_bytes()))
    with zipfile.ZipFile(BACKUP_PATH) as archive:
        file_members = [name for name in archive.namelist() if name.startswith(backup.FILES_PREFIX)]
        archive.extractall(installation.data_directory, file_members)


def upgrade_in_place(installation):
    extract_store(installation)
    call_command("migrate", verbosity=0)


def upgrade_from_backup(installation):
    backup_restore.restore_backup(BACKUP_PATH)


@pytest.mark.parametrize("upgrade", [upgrade_in_place, upgrade_from_backup])
@pytest.mark.slow
def test_upgraded_store_verifies_and_completes_pending_jobs_and_review(installation, upgrade):
    upgrade(installation)

    assert list(integrity.find_integrity_errors()) == []
    assert "Tanaka" in casework.extract_pdf_text(blob_store.REPORTS.read(Snapshot.objects.get().report))
    assert Job.objects.filter(kind="repair_planar_tiffs", state=Job.State.QUEUED).exists()
    stored_jobs = Job.objects.exclude(kind="repair_planar_tiffs")
    for state in (Job.State.QUEUED, Job.State.FAILED):
        assert stored_jobs.filter(state=state).values("kind").distinct().count() == FORMAT_1_JOB_KIND_COUNT

    pending_comparison = Comparison.objects.get(case__reference="PM-1")
    casework.submit_second_opinion(
        pending_comparison.case, pending_comparison.subject, User.objects.get(username="reviewer")
    )
    assert Snapshot.objects.count() == 2

    for job in Job.objects.filter(state=Job.State.FAILED):
        jobs.retry_job(job, by=User.objects.get(username="examiner"))
    for _ in range(3):  # a deferred job is due only after a delay
        Job.objects.filter(state=Job.State.QUEUED).update(due_at=timezone.now())
        jobs.drain_queues()

    assert list(Job.objects.exclude(state=Job.State.DONE).values_list("kind", "error")) == []
    assert {radiograph.state for radiograph in Radiograph.objects.all()} == {"ready"}
    assert Subject.objects.filter(reference__startswith="AM-imported").count() == 2
    assert Search.objects.first().candidates.first().subject == pending_comparison.subject
    assert list(integrity.find_integrity_errors()) == []


def test_job_kind_migration_is_reversible(installation):
    def read_jobs():
        with connection.cursor() as cursor:
            cursor.execute("SELECT id, handler, label, arguments FROM matching_job ORDER BY id")
            return cursor.fetchall()

    extract_store(installation)
    original_jobs = read_jobs()
    for target in ("0003_job_kinds", "0001_initial"):
        MigrationExecutor(connection).migrate([("matching", target)])
    assert read_jobs() == original_jobs
