"""Tests of the custody log's hash chain and of blob integrity checks."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from matching.models import Event, Exhibit
from matching.services.core import custody_log
from matching.services.maintenance import integrity
from matching.services.storage import blob_store
from tests import factories


@pytest.fixture
def events(case, examiner):
    return [custody_log.record_event(examiner, action, case) for action in ("opened", "edited", "assigned")]


def execute_sql(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


def test_event_stores_uuids_and_no_personal_data(case, subject, examiner):
    event = custody_log.record_event(examiner, "viewed", factories.create_radiograph(subject), case=case)
    assert (event.case, event.subject, event.incident) == (case.uuid, subject.uuid, case.incident.uuid)
    assert "Lindqvist" not in str(Event.objects.values())


def test_event_update_and_delete_raise_type_error(events):
    for operation in (events[0].delete, Event.objects.all().delete, lambda: Event.objects.update(action="x")):
        with pytest.raises(TypeError):
            operation()


@pytest.mark.parametrize(
    ("sql", "expected_error"),
    [
        ("UPDATE matching_event SET action = 'signed' WHERE number = 2", "event 2 has been altered"),
        ("UPDATE matching_event SET actor_id = NULL WHERE number = 3", "event 3 has been altered"),
        ("DELETE FROM matching_event WHERE number = 2", "events 2 to 2 are missing"),
    ],
)
def test_verify_chain_reports_modified_and_deleted_events(events, sql, expected_error):
    assert list(custody_log.verify_chain()) == []
    execute_sql(sql)
    assert expected_error in " ".join(custody_log.verify_chain())


def test_recomputed_hash_invalidates_next_event(events):
    events[1].action = "signed"
    execute_sql(f"UPDATE matching_event SET action = 'signed', hash = '{events[1].compute_hash()}' WHERE number = 2")
    assert list(custody_log.verify_chain()) == ["Custody event 3 does not follow from the one before."]


def test_verify_detects_truncation_with_external_hash(events):
    call_command("verify", includes=events[-1].hash, stdout=StringIO())
    execute_sql("DELETE FROM matching_event WHERE number = 3")
    with pytest.raises(CommandError):
        call_command("verify", includes=events[-1].hash, stderr=StringIO())


def test_repeated_views_are_deduplicated_per_user(case, examiner, viewer):
    for user in (examiner, examiner, viewer):
        custody_log.record_view(user, case)
    assert Event.objects.count() == 2


def test_corrupt_blob_is_detected_and_repaired_by_put(case, store):
    exhibit = factories.create_radiograph(case).exhibit
    original = blob_store.ORIGINALS.read(exhibit.sha256)
    assert list(integrity.find_integrity_errors()) == []
    (store / "files" / blob_store.ORIGINALS.get_path(exhibit.sha256)).write_bytes(b"something else")
    assert str(exhibit.uuid) in "".join(integrity.find_integrity_errors())
    with pytest.raises(blob_store.CorruptBlobError):
        blob_store.ORIGINALS.read(exhibit.sha256)
    blob_store.ORIGINALS.put(original)
    assert list(integrity.find_integrity_errors()) == []


def test_changed_exhibit_digest_is_detected(case):
    factories.create_radiograph(case)
    Exhibit.objects.update(sha256=blob_store.ORIGINALS.put(b"another film"))
    assert "no record of exhibit" in "".join(integrity.find_integrity_errors())
