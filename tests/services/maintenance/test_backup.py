"""Backup and restore. tests/faults covers a running server, and transfer between SQLite and PostgreSQL."""

import json
import shutil
import stat
import zipfile
from pathlib import Path
from random import Random

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django_otp.plugins.otp_totp.models import TOTPDevice

from matching.models import Case, Exhibit, Import, Radiograph, Search, Snapshot, StoredLbpModel, Subject
from matching.services.analysis import analyzer
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import jobs
from matching.services.core.errors import ServiceError
from matching.services.maintenance import backup, database_dump, erasure, integrity
from matching.services.maintenance.backup_restore import restore_backup
from matching.services.records import cases
from matching.services.search import search_requests
from matching.services.storage import blob_references, blob_store
from tests import casework, factories

pytestmark = pytest.mark.django_db(transaction=True)

FORMAT_1_BACKUP_PATH = Path(__file__).parents[2] / "fixtures" / "store-1.zip"


def read_all_rows():
    return {
        table: list(model._base_manager.order_by("pk").values())
        for table, model in database_dump.get_persistent_models(apps).items()
    }


def read_stored_files():
    return {path: default_storage.open(path).read() for path in blob_references.iter_referenced_paths()}


@pytest.fixture
def clear_store(store):
    def delete_all_data():
        call_command("flush", interactive=False, verbosity=0)
        shutil.rmtree(store / "files", ignore_errors=True)

    return delete_all_data


@pytest.fixture
def backup_path(tmp_path, case, subject, examiner):
    factories.create_search(case, [subject], by=examiner)
    backup.create_backup(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def rewrite_archive(path, mutate_members):
    """Return the path of a copy of the zip `path` whose {name: bytes} members were mutated by `mutate_members`."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    mutate_members(members)
    modified_path = path.with_name("modified.zip")
    with zipfile.ZipFile(modified_path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return modified_path


def test_restore_reproduces_every_row_and_file(tmp_path, case, subject, examiner, teammate, clear_store, capsys):
    factories.create_search(case, [subject], by=examiner)
    casework.sign_comparison(case, subject, examiner, teammate)
    cases.add_comment(case, 'Ünï\u2028côde "quoted"\n\\ 🦷', by=examiner)
    StoredLbpModel.objects.create(incident=case.incident, enrolment_sha256="x", model=bytes(range(256)))
    pending_import = Import.objects.create(incident=case.incident, requested_by=examiner)
    pending_import.archive.save(f"imports/{pending_import.uuid}.zip", ContentFile(b"a delivery"))
    expected_rows = read_all_rows()
    expected_files = read_stored_files()

    call_command("backup", tmp_path / "backup.zip")
    assert stat.S_IMODE((tmp_path / "backup.zip").stat().st_mode) == 0o600
    clear_store()
    call_command("restore", tmp_path / "backup.zip")

    assert "The store verifies" in capsys.readouterr().out
    assert read_all_rows() == expected_rows
    assert read_stored_files() == expected_files
    assert len(expected_files) == 8
    assert factories.create_subject(case.incident).pk > subject.pk


def test_nonempty_store_and_existing_backup_are_not_overwritten(backup_path):
    expected_content = backup_path.read_bytes()
    with pytest.raises(ServiceError, match="only into an empty one"):
        restore_backup(backup_path)
    with pytest.raises(ServiceError, match="never replaces"):
        backup.create_backup(backup_path)
    assert backup_path.read_bytes() == expected_content
    assert Subject.objects.exists()


def add_unknown_migration(members):
    manifest = json.loads(members[backup.MANIFEST_NAME])
    manifest["migrations"].append(["matching", "9999_from_the_future"])
    members[backup.MANIFEST_NAME] = json.dumps(manifest).encode()


def add_path_traversal(members):
    members["files/originals/../../outside"] = members.pop(next(name for name in members if "files/" in name))


def delete_match_rows(members):
    members["rows/matching_match.jsonl"] = members["rows/matching_match.jsonl"].splitlines(keepends=True)[0]


def test_invalid_backup_is_rejected_and_leaves_store_empty(backup_path, clear_store, store):
    clear_store()
    for mutate_members, expected_message in [
        (add_unknown_migration, "later version"),
        (add_path_traversal, "damaged"),
        (delete_match_rows, "damaged"),
    ]:
        with pytest.raises(ServiceError, match=expected_message):
            restore_backup(rewrite_archive(backup_path, mutate_members))
    original_content = backup_path.read_bytes()
    corruption_offset = original_content.index(b"files/pixels") + 2000
    for content in (
        original_content[:-200],
        original_content[:corruption_offset] + bytes(100) + original_content[corruption_offset + 100 :],
        b"not a zip",
    ):
        corrupt_path = backup_path.with_name("corrupt.zip")
        corrupt_path.write_bytes(content)
        with pytest.raises(ServiceError, match="not a Dentweb backup, or is damaged"):
            restore_backup(corrupt_path)
    assert not Subject.objects.exists()
    assert not (store / "outside").exists()
    restore_backup(backup_path)
    assert Search.objects.get().candidates.count() == 1
    assert list(integrity.find_integrity_errors()) == []


def test_fuzzed_backup_is_rejected_or_restores_identical_data(backup_path, clear_store):
    expected_rows = read_all_rows()
    original_content = backup_path.read_bytes()
    rng = Random(0)
    rejected_count = 0
    clear_store()
    for _ in range(40):
        mutated = bytearray(original_content)
        for _ in range(4):  # mostly in the central directory, which no checksum covers
            mutated[-1 - int(rng.random() ** 3 * len(original_content) / 8)] = rng.randrange(256)
        backup_path.write_bytes(mutated)
        try:
            restore_backup(backup_path)
        except ServiceError:
            rejected_count += 1
            assert not Subject.objects.exists()
        else:
            assert read_all_rows() == expected_rows
            assert list(integrity.find_integrity_errors()) == []
            clear_store()
    assert rejected_count > 20


def test_rows_of_older_schema_are_migrated_after_loading(tmp_path, examiner, clear_store):
    TOTPDevice.objects.create(user=examiner, name="Phone")
    backup.create_backup(tmp_path / "backup.zip")

    def downgrade_schema(members):
        """Rewrite the backup to the schema before django-otp added its two timestamp columns."""
        manifest = json.loads(members[backup.MANIFEST_NAME])
        table_member = "rows/otp_totp_totpdevice.jsonl"
        manifest["migrations"] = [*(dict(manifest["migrations"]) | {"otp_totp": "0002_auto_20190420_0723"}).items()]
        row = dict(zip(*map(json.loads, members[table_member].splitlines())))
        del row["created_at"], row["last_used_at"]
        members[backup.MANIFEST_NAME] = json.dumps(manifest)
        members[table_member] = f"{json.dumps([*row])}\n{json.dumps([*row.values()])}\n"

    clear_store()
    restore_backup(rewrite_archive(tmp_path / "backup.zip", downgrade_schema))
    assert TOTPDevice.objects.values_list("name", "last_used_at").get() == ("Phone", None)


def test_missing_file_is_reported_and_other_files_are_backed_up(backup_path, tmp_path, capsys):
    missing_digest = Exhibit.objects.first().sha256
    blob_store.ORIGINALS.delete(missing_digest)
    with pytest.raises(CommandError, match="holds everything else"):
        call_command("backup", tmp_path / "second.zip")
    assert missing_digest in capsys.readouterr().err
    assert len(zipfile.ZipFile(tmp_path / "second.zip").namelist()) == len(zipfile.ZipFile(backup_path).namelist()) - 1


def test_subject_erased_during_backup_is_excluded(tmp_path, subject, administrator):
    factories.create_radiograph(subject)

    def erase_during_file_copy(items, desc):
        if desc == "Copying files" and Subject.objects.exists():
            erasure.erase_subject(subject, by=administrator, version=subject.version, authority="Order 7")
            jobs.drain_queues()
        return items

    assert backup.create_backup(tmp_path / "backup.zip", erase_during_file_copy).damaged_paths == []
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert not any(b"Lindqvist" in archive.read(name) for name in archive.namelist())
    assert [path.name for path in tmp_path.iterdir()] == ["backup.zip"]


def test_format_1_backup_restores_verifies_and_is_searchable(client_for):
    """If this fails, fix the code or add a migration. Regenerating the fixture would hide a failed upgrade."""
    restore_backup(FORMAT_1_BACKUP_PATH)
    assert list(integrity.find_integrity_errors()) == []
    case = Case.objects.get()
    snapshot = Snapshot.objects.get()
    stored_search = Search.objects.filter(requested_by__isnull=False).get()
    client = client_for(stored_search.requested_by)
    for record in (case, stored_search, snapshot.comparison, snapshot.subject):
        assert client.get(record.get_absolute_url()).status_code == 200
    assert "Okafor" in casework.extract_pdf_text(blob_store.REPORTS.read(snapshot.report))
    # A review left pending by that release is signable only if its evidence digest is unchanged.
    assert snapshot.comparison.opinions.first().evidence_sha256 == EvidenceSet.load(case, snapshot.subject).sha256

    analyzer.request_outdated_analyses()
    jobs.drain_queues()
    new_search = search_requests.request_search(case, by=stored_search.requested_by)
    jobs.drain_queues()
    assert {radiograph.state for radiograph in Radiograph.objects.all()} == {"ready"}
    assert new_search.candidates.first().subject == stored_search.candidates.first().subject == snapshot.subject
