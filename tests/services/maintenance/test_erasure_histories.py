"""Erasure during or after other operations leaves no byte in the store that identifies the person."""

import io
import os
import signal
from datetime import date

import pytest
from django.core.files.base import ContentFile
from django.core.management import call_command

from matching.models import Erasure, Job, Subject
from matching.readers.images.sheets import create_rectangle
from matching.services.comparison import review, snapshots, tooth_table
from matching.services.core import jobs
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.intake import sheet_splitting, uploads
from matching.services.intake.bulk import import_batches
from matching.services.maintenance import backup, erasure, integrity
from matching.services.maintenance.periodic_tasks import PeriodicMaintenance
from matching.services.records import retirement, subjects
from matching.services.storage import backup_drafts, blob_store, staging
from matching.services.storage.tombstones import TombstoneIndex
from tests import casework, factories, sample_files, synthetic_films
from tests.store_scan import find_occurrences, iter_decoded

pytestmark = pytest.mark.django_db(transaction=True)

SURNAME = "Zabrowski"  # used by no other test, whose rows may remain in the database file
HEADINGS = ["Reference", "Family name", "Given names", "Birth date"]
OTHER_ROW = ["AM-002", "Ødegård", "Ola", "1970-01-02"]
OTHER_FILES = {"AM-002/2019/notes.txt": b"first visit", "AM-002/2020/notes.txt": b"second visit"}


@pytest.fixture
def subject(incident):
    names = {"family_name": SURNAME, "given_names": "Zoë Irena"}
    return factories.create_subject(incident, reference="AM-001", birth_date=date(1985, 3, 14), **names)


@pytest.fixture
def erase_subject(subject, administrator):
    def erase_and_purge(**text):
        subject.refresh_from_db()
        text = {"authority": "Order 7", "override": "By order.", **text}
        record = erasure.erase_subject(subject, by=administrator, version=subject.version, **text)
        erasure.run_purge_job(claim_job(record.job), erasure_id=record.pk)

    return erase_and_purge


@pytest.fixture
def create_import(incident, administrator):
    def create_batch(members, rows=None, *, write_manifest=sample_files.encode_csv, **fields):
        archive = ContentFile(sample_files.encode_zip(members), "all.zip")
        manifest = ContentFile(write_manifest([HEADINGS, *rows]), "people") if rows else None
        return import_batches.create_batch(
            incident, by=administrator, archive=archive, loose_files=[], manifest=manifest, **fields
        )

    return create_batch


def claim_job(job):
    """Return a JobRun of `job` alone, so that other queued jobs stay queued."""
    Job.objects.filter(pk=job.pk).update(state=Job.State.RUNNING)
    return jobs.JobRun(job)


def run_import(batch):
    import_batches.start_batch(batch, by=batch.requested_by)
    jobs.drain_queues()


def list_stored_files(store):
    return [path for path in (store / "files").rglob("*") if path.is_file()]


def assert_erased(store):
    assert find_occurrences(store, SURNAME) == []
    assert list(integrity.find_integrity_errors()) == []


def test_report_of_conflicting_signature_is_erased(
    store, case, subject, examiner, teammate, erase_subject, monkeypatch
):
    casework.submit_first_opinion(case, subject, examiner, teammate)
    prepare_snapshot = snapshots.prepare_snapshot

    def prepare_then_sign_concurrently(*arguments):
        snapshot = prepare_snapshot(*arguments)
        monkeypatch.undo()
        casework.submit_second_opinion(case, subject, teammate)
        return snapshot

    monkeypatch.setattr(snapshots, "prepare_snapshot", prepare_then_sign_concurrently)
    submission = casework.build_submission(case, subject, "positive", "The first of two clicks.")
    with pytest.raises(ConflictError):
        review.submit_review(tooth_table.get_comparison(case, subject), submission, by=teammate)
    assert any(location.startswith("files/reports") for location in find_occurrences(store, SURNAME))
    erase_subject()
    assert_erased(store)


def test_upload_in_progress_is_erased(store, subject, erase_subject, monkeypatch):
    record_file = uploads.record_file

    def erase_then_record(*arguments):
        erase_subject()
        return record_file(*arguments)

    monkeypatch.setattr(uploads, "record_file", erase_then_record)
    with pytest.raises(ServiceError):
        uploads.add_file(
            subject, "film.dcm", sample_files.encode_dicom(sample_files.create_film(), PatientName=SURNAME), by=None
        )
    assert list_stored_files(store) == []
    assert_erased(store)


def test_file_stored_after_erasure_is_deleted(store, subject, erase_subject, monkeypatch):
    monkeypatch.setattr(uploads, "get_known_digests", lambda owner: erase_subject() or set())
    with pytest.raises(ServiceError):
        uploads.add_file(subject, "notes.txt", SURNAME.encode(), by=None)
    assert_erased(store)


def test_files_of_killed_upload_are_erased(store, subject, erase_subject):
    with staging.StagedWrites(subject.uuid).record_writes():
        original = store / "files" / blob_store.ORIGINALS.get_path(blob_store.ORIGINALS.put(SURNAME.encode()))
    original.with_name(f".partial-{original.name}-x").write_text(SURNAME)
    erase_subject()
    assert list_stored_files(store) == []


def test_pixels_of_conflicting_crop_are_erased(store, subject, administrator, erase_subject):
    exhibit = synthetic_films.upload_film(subject, sample_files.encode_image(sample_files.create_film())).exhibit
    sheet = sheet_splitting.open_sheet(exhibit, 0)
    with pytest.raises(ConflictError):
        sheet_splitting.split_sheet(
            sheet, [create_rectangle(0, 0, 200, 200)], by=administrator, version=exhibit.version + 1
        )
    erase_subject()
    assert list_stored_files(store) == []


def test_maintenance_deletes_upload_killed_after_erasure(store, subject, erase_subject):
    erase_subject()
    with staging.StagedWrites(subject.uuid).record_writes():
        blob_store.ORIGINALS.put(SURNAME.encode())
    PeriodicMaintenance(is_search_worker=False).run_once()
    assert list_stored_files(store) == []


def test_import_job_error_contains_no_name(store, subject, administrator, create_import, client_for):
    batch = create_import({"AM-001/notes.txt": b"notes"})
    import_batches.start_batch(batch, by=administrator)
    retirement.retire_record(subject, by=administrator, version=subject.version)
    jobs.drain_queues()
    assert Job.objects.get(state=Job.State.FAILED).error == import_batches.IMPORT_CONFLICT_MESSAGE
    assert "has been withdrawn" in client_for(administrator).get(batch.get_absolute_url()).text


def test_job_error_from_earlier_version_is_redacted(store, subject, create_import, erase_subject):
    run_import(create_import(OTHER_FILES))
    Job.objects.update(state=Job.State.FAILED, error=f"{subject} has been retired.")
    erase_subject()
    assert_erased(store)


def test_backup_deletes_draft_on_sigterm(store, subject, monkeypatch):
    monkeypatch.setattr(backup, "_copy_file", lambda *arguments: os.kill(os.getpid(), signal.SIGTERM))
    uploads.add_file(subject, "notes.txt", SURNAME.encode(), by=None)
    previous_handler = signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a regression must not kill the test run
    try:
        with pytest.raises(SystemExit):
            call_command("backup", store / "backup.zip")
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    assert list(store.glob("*backup*")) == []


def test_draft_of_killed_backup_is_erased(store, subject, erase_subject):
    abandoned_context = backup_drafts.create_draft(store / "backup.zip")
    abandoned_context.__enter__().write_text(SURNAME)
    erase_subject()
    assert_erased(store)


def test_backup_restarts_after_concurrent_erasure(store, subject, erase_subject, monkeypatch):
    write_archive = backup._write_archive

    def write_then_erase(*arguments):
        result = write_archive(*arguments)
        monkeypatch.undo()
        erase_subject()
        return result

    monkeypatch.setattr(backup, "_write_archive", write_then_erase)
    backup.create_backup(store / "backup.zip")
    assert (store / "backup.zip").exists()
    assert_erased(store)


@pytest.mark.parametrize(
    ("reference", "write_manifest", "encoding"),
    [
        ("am-001", sample_files.encode_csv, "utf-8-sig"),
        ("X-9", sample_files.encode_workbook, "utf-8-sig"),
        ("X-9", lambda rows: sample_files.encode_csv(rows, ";", "cp1252"), "cp1252"),
    ],
)
def test_pending_import_is_redacted(
    store, subject, administrator, create_import, erase_subject, client_for, reference, write_manifest, encoding
):
    members = {f"{reference}/{SURNAME}.txt": SURNAME.encode(), **OTHER_FILES}
    rows = [[reference, SURNAME, "Zoe", "14/03/1985"], OTHER_ROW]
    batch = create_import(
        {f"all/{name}": content for name, content in members.items()}, rows, write_manifest=write_manifest
    )
    erase_subject()
    assert_erased(store)
    assert "were removed from this delivery" in client_for(administrator).get(batch.get_absolute_url()).text

    import_batches.update_batch(batch, manifest=None, encoding=encoding)
    batch.refresh_from_db()
    run_import(batch)
    other = Subject.objects.get()
    assert (other.reference, other.name, other.exhibits.count()) == ("AM-002", "Ødegård, Ola", 2)


@pytest.mark.parametrize("name", ["AM-001.png", f"{SURNAME}/film.png"])
def test_pending_import_without_manifest_is_redacted(store, subject, create_import, erase_subject, name):
    film = sample_files.encode_image(sample_files.create_film())
    synthetic_films.upload_film(subject, film)
    create_import({name: film, f"{SURNAME}/letter.txt" if "/" in name else "AM-002.txt": b"letter"})
    assert any(film in content for content in read_import_members(store))
    erase_subject()
    assert not any(film in content for content in read_import_members(store))
    assert_erased(store)


def read_import_members(store):
    return [content for path in (store / "files/imports").iterdir() for content in iter_decoded(path.read_bytes())]


def test_unparsable_pending_manifest_is_truncated(store, subject, create_import, erase_subject):
    batch = create_import(OTHER_FILES, [[SURNAME]], write_manifest=lambda rows: f"no headings, {SURNAME}".encode())
    erase_subject()
    assert_erased(store)
    with pytest.raises(ServiceError, match="row of headings"):
        run_import(batch)


def test_running_import_skips_erased_subject(store, subject, create_import, erase_subject, monkeypatch):
    batch = create_import({"AM-000/notes.txt": b"first", "AM-001/notes.txt": SURNAME.encode(), **OTHER_FILES})

    def erase_once(run, fraction):
        if not Erasure.objects.exists():
            erase_subject()

    monkeypatch.setattr(jobs.JobRun, "report_progress", erase_once)
    run_import(batch)
    assert sorted(Subject.objects.values_list("reference", flat=True)) == ["AM-000", "AM-002"]
    assert_erased(store)


@pytest.mark.parametrize(
    ("reference", "row"), [("AM-001", None), ("X-9", ["ZOE", SURNAME, "1985-03-14"]), ("X-9", None)]
)
def test_repeated_import_reports_and_skips_erased_subject(
    store, subject, administrator, create_import, erase_subject, client_for, reference, row
):
    is_known_by_film = reference == "X-9" and not row
    film = sample_files.encode_image(sample_files.create_film())
    if is_known_by_film:
        synthetic_films.upload_film(subject, film)
    erase_subject()
    members = {f"{reference}/{SURNAME}.txt": SURNAME.encode(), f"{reference}/film.png": film, **OTHER_FILES}
    batch = create_import(members, row and [[reference, *row]])
    client = client_for(administrator)
    assert ("Erased on" in client.get(batch.get_absolute_url()).text) != is_known_by_film
    run_import(batch)
    assert "a person erased on" in client.get(batch.get_absolute_url()).text
    assert Subject.objects.get().reference == "AM-002"
    assert_erased(store)


def test_import_command_skips_erased_subject_until_recreated(incident, subject, administrator, erase_subject, tmp_path):
    erase_subject()
    arguments = ["am", sample_files.write_files(tmp_path, {"AM-001/notes.txt": b"notes"}), "--yes", "--no-analysis"]
    output = io.StringIO()
    call_command("import", *arguments, stdout=output)
    assert "Left out because they were erased: 1" in output.getvalue()
    assert not Subject.objects.exists()
    recreated_subject = subjects.create_subject(incident, by=administrator, reference="AM-001")
    call_command("import", *arguments, stdout=output)
    assert recreated_subject.exhibits.count() == 1


def test_twin_does_not_match_tombstone(subject, create_import, erase_subject):
    erase_subject()
    run_import(create_import({"AM-002/notes.txt": b"notes"}, [["AM-002", SURNAME, "Zoë Marta", "1985-03-14"]]))
    assert Subject.objects.get().given_names == "Zoë Marta"


def test_tombstone_lookup_requires_secret_key(incident, subject, erase_subject, settings):
    erase_subject()
    assert TombstoneIndex(incident).find_reference("AM-001")
    settings.SECRET_KEY = "a different secret key"
    assert TombstoneIndex(incident).find_reference("AM-001") is None


@pytest.mark.parametrize("text", [f"Zoe {SURNAME}", f"{SURNAME.upper()}, Z.", "For Irena", "Née Kowalczyk"])
@pytest.mark.parametrize("field", ["authority", "override"])
def test_justification_containing_name_part_is_rejected(subject, administrator, erase_subject, field, text):
    for family_name in ("Kowalczyk", SURNAME):
        subjects.edit_record(subject, by=administrator, version=subject.version, family_name=family_name)
    with pytest.raises(ServiceError, match="name out"):
        erase_subject(**{field: text})
