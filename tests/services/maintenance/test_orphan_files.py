"""The `prune` command and the cleanup of uncommitted writes."""

import io
import os

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import transaction

from matching.models import Exhibit
from matching.services.intake import uploads
from matching.services.maintenance import integrity
from matching.services.storage import blob_references, blob_store, staging
from tests import factories


def backdate_files(store):
    for path in (store / "files").rglob("*"):
        os.utime(path, (0, 0))


def put_without_commit(owner, content):
    """Store `content` as an upload does whose process is then killed, and return its path."""
    with staging.StagedWrites(owner.uuid).record_writes():
        return blob_store.ORIGINALS.get_path(blob_store.ORIGINALS.put(content))


def test_prune_deletes_only_old_unreferenced_files_after_confirmation(subject, store):
    factories.create_radiograph(subject)
    interrupted_path = put_without_commit(subject, b"interrupted last week")
    features_path = blob_store.FEATURES.get_path(blob_store.FEATURES.put(b"superseded"))
    partial_file = (store / "files" / interrupted_path).with_name(".partial-x")
    partial_file.write_bytes(b"cut")
    backdate_files(store)
    uncommitted_path = put_without_commit(subject, b"about to get its row")

    call_command("prune")
    assert default_storage.exists(interrupted_path)
    call_command("prune", yes=True)
    assert not any(map(default_storage.exists, [interrupted_path, features_path]))
    assert not partial_file.exists()
    assert all(map(default_storage.exists, [uncommitted_path, *blob_references.iter_referenced_paths()]))
    assert list(integrity.find_integrity_errors()) == []
    assert [marker.file_path for marker in staging.list_markers()] == [uncommitted_path]


def test_prune_preserves_originals_unknown_to_older_database(transactional_db, subject, store):
    put_without_commit(subject, b"sent twice")
    (result,) = uploads.add_file(subject, "notes.txt", b"sent twice", by=None)
    paths = [
        blob_store.ORIGINALS.get_path(result.exhibit.sha256),
        blob_store.REPORTS.get_path(blob_store.REPORTS.put(b"signed later")),
    ]
    Exhibit.objects.all().delete()
    uploads.add_file(subject, "other.txt", b"the older database has been used since", by=None)
    backdate_files(store)

    output = io.StringIO()
    call_command("prune", yes=True, stdout=output)
    assert all(map(default_storage.exists, paths))
    assert "may be older than they are: 2" in output.getvalue()
    call_command("prune", yes=True, include_unknown=True)
    assert not any(map(default_storage.exists, paths))


def test_rolled_back_upload_is_pruned(transactional_db, subject, store):
    factories.create_radiograph(subject)
    with transaction.atomic():
        (result,) = uploads.add_file(subject, "notes.txt", b"rolled back", by=None)
        transaction.set_rollback(True)
    backdate_files(store)
    call_command("prune", yes=True)
    assert not default_storage.exists(blob_store.ORIGINALS.get_path(result.exhibit.sha256))


def test_failed_write_preserves_same_bytes_of_concurrent_write(transactional_db, subject, case):
    with staging.stage_writes(subject.uuid):
        digest = blob_store.ORIGINALS.put(b"shared")
        with staging.stage_writes(case.uuid):
            blob_store.ORIGINALS.put(b"shared")
        assert blob_store.ORIGINALS.is_intact(digest)
    assert not blob_store.ORIGINALS.is_intact(digest)


def test_prune_rejects_empty_database(db):
    with pytest.raises(CommandError, match="right one"):
        call_command("prune", yes=True)
