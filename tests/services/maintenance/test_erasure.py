"""Erasure of a subject: completeness, authorization, concurrency and verification."""

import subprocess

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.http import Http404
from django.urls import reverse

from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method
from matching.models import Analysis, Case, Erasure, Event, Exhibit, Role, Snapshot, StoredLbpModel, Subject
from matching.services.analysis import analyzer
from matching.services.core import custody_log, jobs
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.intake import uploads
from matching.services.maintenance import database_dump, erasure, integrity
from matching.services.maintenance.periodic_tasks import PeriodicMaintenance
from matching.services.merge import subject_merge
from matching.services.records import subjects
from matching.services.search import index_cache, search_requests
from matching.services.storage import blob_references, blob_store
from tests import casework, factories, synthetic_films


def erase_and_purge(subject, by, **text_fields):
    erasure_record = erasure.erase_subject(
        subject, by=by, version=subject.version, **{"authority": "Order 7 of 2026", **text_fields}
    )
    jobs.drain_queues()
    return erasure_record


def dump_database_text():
    return " ".join(
        str(list(model._base_manager.values_list())) for model in database_dump.get_persistent_models(apps).values()
    )


def is_in_sqlite_files(text):
    """Search in a subprocess, because closing the file in this process would release its POSIX locks."""
    database = connection.settings_dict["NAME"]
    return subprocess.run(["grep", "-q", text, database, f"{database}-wal"]).returncode == 0


def list_stored_paths(store):
    return {str(path.relative_to(store / "files")) for path in (store / "files").rglob("*") if path.is_file()}


@pytest.mark.django_db(transaction=True)
@pytest.mark.slow
def test_erasure_removes_all_rows_files_and_index_entries(
    store, case, subject, examiner, teammate, administrator, client_for
):
    other = factories.create_subject(case.incident, reference="AM-other")
    synthetic_films.upload_film(other, synthetic_films.render_film(0))
    synthetic_films.upload_film(case, synthetic_films.render_film(1, 1))
    jobs.drain_queues()
    unrelated_paths = list_stored_paths(store)
    duplicate = factories.create_subject(case.incident, reference="AM-twice", family_name="Lindquist")
    radiograph = synthetic_films.upload_film(duplicate, synthetic_films.render_film(1), "Lindqvist left.png")
    jobs.drain_queues()
    subject_merge.merge_subjects(primary=subject, duplicate=duplicate, by=administrator, versions=(1, 1))
    subjects.edit_record(subject, by=administrator, version=subject.version, family_name="Lindqvist-Berg")
    search = search_requests.request_search(case, by=examiner, method=Method.FUSED, named_subjects=[subject])
    jobs.drain_queues()
    casework.sign_comparison(case, subject, examiner, teammate)
    index_cache.prune_indexes()
    StoredLbpModel.objects.create(incident=case.incident, enrolment_sha256="", model=b"Lindqvist's prints")
    key = radiograph.analyses.get().pk
    subject_paths = list_stored_paths(store) - unrelated_paths
    assert search.candidates.first().subject == subject
    assert len(subject_paths) == 4
    assert key in index_cache.LocalIndex(store / "index", Modality.DENTAL).index.keys
    assert connection.vendor != "sqlite" or is_in_sqlite_files("Lindqvist-Berg")

    with pytest.raises(ServiceError, match="signed comparison"):
        erase_and_purge(subject, administrator)
    erasure_record = erase_and_purge(subject, administrator, override="The court ordered the report destroyed.")

    assert list_stored_paths(store) == unrelated_paths
    assert "Lindq" not in dump_database_text()
    assert "Maja" not in dump_database_text()
    if connection.vendor == "sqlite":
        assert not is_in_sqlite_files("Lindqvist-Berg")
    for index in (
        index_cache.get_local_index(Modality.DENTAL),
        index_cache.LocalIndex(store / "index", Modality.DENTAL),
    ):
        assert key not in index.index.keys
        assert index.index.keys
    assert list(Subject.objects.all()) == [other]
    assert Case.objects.get().status == Case.Status.OPEN
    assert (erasure_record.exhibits, erasure_record.signed_reports, erasure_record.by) == (1, 1, administrator)
    assert Event.objects.filter(
        target=erasure_record.uuid, action="overrode signatures in an", actor=administrator
    ).exists()
    assert list(integrity.find_integrity_errors()) == []
    for name, record in [("case", case), ("case-log", case), ("incident-log", case.incident), ("search", search)]:
        assert client_for(examiner).get(reverse(name, args=[record.uuid])).status_code == 200


def test_worker_startup_prunes_erased_subject_from_saved_index(store, subject, administrator):
    synthetic_films.upload_film(subject, synthetic_films.render_film(0))
    other = synthetic_films.upload_film(factories.create_subject(subject.incident), synthetic_films.render_film(1))
    jobs.drain_queues()
    saved_index = index_cache.LocalIndex(store / "index", Modality.DENTAL)
    saved_index.add_missing(dict(Analysis.objects.values_list("pk", "features")))
    saved_index.prune()
    erasure.erase_subject(subject, by=administrator, version=1, authority="Order 7")
    PeriodicMaintenance(is_search_worker=False).run_once()
    remaining_keys = index_cache.LocalIndex(store / "index", Modality.DENTAL).index.keys
    assert set(remaining_keys) == {other.analyses.get().pk}


def test_shared_file_is_deleted_with_last_reference(transactional_db, store, incident, administrator):
    first_subject = factories.create_subject(incident)
    other = factories.create_subject(incident)
    for owner in (first_subject, other):
        synthetic_films.upload_film(owner, synthetic_films.render_film(0))
    jobs.drain_queues()
    initial_paths = list_stored_paths(store)
    erase_and_purge(first_subject, administrator)
    assert list_stored_paths(store) == initial_paths
    assert list(integrity.find_integrity_errors()) == []
    erase_and_purge(other, administrator)
    assert list_stored_paths(store) == set()


def test_upload_fails_if_concurrent_erasure_deletes_same_bytes(transactional_db, subject, administrator, monkeypatch):
    uploads.add_file(subject, "notes.txt", b"misfiled notes", by=None)
    other = factories.create_subject(subject.incident)
    record_file = uploads.record_file

    def erase_then_record(*arguments):
        erase_and_purge(subject, administrator)
        return record_file(*arguments)

    monkeypatch.setattr(uploads, "record_file", erase_then_record)
    with pytest.raises(ConflictError, match="Send it again"):
        uploads.add_file(other, "notes.txt", b"misfiled notes", by=None)
    assert list(integrity.find_integrity_errors()) == []


def test_analysis_concurrent_with_erasure_stores_no_features(
    transactional_db, store, subject, administrator, monkeypatch
):
    synthetic_films.upload_film(subject, synthetic_films.render_film(0))
    load_frames = analyzer.pixel_data.load_frames

    def load_then_erase(radiograph):
        frames = load_frames(radiograph)
        erase_and_purge(subject, administrator)
        return frames

    monkeypatch.setattr(analyzer.pixel_data, "load_frames", load_then_erase)
    jobs.drain_queues()
    assert list_stored_paths(store) == set()


def test_credible_verdict_is_not_transferred_to_runner_up(case, subject, administrator, client_for):
    runner_up = factories.create_subject(case.incident, family_name="Runner")
    withdrawn_search = factories.create_search(case, [subject, runner_up])
    unaffected_search = factories.create_search(case, [runner_up, subject])
    erasure.erase_subject(subject, by=administrator, version=subject.version, authority="Order 7")
    page = client_for(administrator).get(withdrawn_search.get_absolute_url()).text
    assert "Runner" in page
    assert "has since been erased" in page
    assert "Credible" not in page
    unaffected_search.refresh_from_db()
    assert unaffected_search.is_credible
    assert unaffected_search.modalities["dental"]["verdict"] == "credible"


def test_erasure_requires_administrator_current_version_and_anonymous_text(subject, examiner, outsider, administrator):
    for user, expected_error in [(examiner, PermissionDenied), (outsider, Http404)]:
        with pytest.raises(expected_error):
            erase_and_purge(subject, user)
    with pytest.raises(ConflictError):
        erasure.erase_subject(subject, by=administrator, version=subject.version + 1, authority="Order 7")
    with pytest.raises(ServiceError, match="name out"):
        erase_and_purge(subject, administrator, authority="Asked by the family of MAJA Lindqvist")
    assert Subject.objects.exists()
    assert not Erasure.objects.exists()


def test_incident_administrator_cannot_erase_casework_of_other_incident(subject, administrator):
    subject.incident.standing = True
    subject.incident.save()
    other_incident = factories.create_incident(searches_standing=True)
    signers = [factories.create_member(other_incident, name, Role.EXAMINER) for name in ("first", "second")]
    casework.create_chart(subject, "36 MO-S", administrator)
    casework.sign_comparison(factories.create_case(other_incident), subject, *signers, "possible")
    with pytest.raises(ServiceError, match="office administrator"):
        erase_and_purge(subject, administrator, override="No reason is enough.")
    assert Snapshot.objects.exists()


def test_verification_distinguishes_deletion_from_erasure(case, subject, examiner, teammate, administrator):
    casework.sign_comparison(case, subject, examiner, teammate)
    factories.create_radiograph(case)
    erasure_record = erasure.erase_subject(
        factories.create_subject(case.incident), by=administrator, version=1, authority="Order 7"
    )
    assert list(integrity.find_integrity_errors()) == []
    Snapshot.objects.all().delete()
    Exhibit.objects.all().delete()
    Erasure.objects.filter(pk=erasure_record.pk).update(authority="Order 8")
    exhibit_error, report_error, erasure_error = integrity.find_integrity_errors()
    assert "no record of its erasure" in exhibit_error
    assert "report" in report_error
    assert str(erasure_record.uuid) in erasure_error
    assert list(custody_log.verify_chain()) == []


def test_every_blob_store_has_blob_reference():
    stores = {value for value in vars(blob_store).values() if isinstance(value, blob_store.BlobStore)}
    assert stores == {reference.store for reference in blob_references.REFERENCES_BY_STORE.values()}


def test_admin_form_requires_reference_and_override_then_shows_record(
    case, subject, examiner, teammate, administrator, client_for
):
    casework.sign_comparison(case, subject, examiner, teammate)
    client = client_for(administrator)
    url = reverse("admin:matching_subject_erase", args=[subject.uuid])
    assert url in client.get(reverse("admin:matching_subject_change", args=[subject.pk])).text
    assert "PM-001, version 1" in client.get(url).text
    form_data = {"version": 1, "authority": "Order 7", "override": "The court ordered it.", "reference": "am-001"}
    for invalid_values in ({"reference": "AM-002"}, {"override": " "}):
        assert client.post(url, form_data | invalid_values).context["form"].errors
    page = client.post(url, form_data, follow=True).text
    assert "The court ordered it." in page
    assert "Lindqvist" not in page
    assert not Subject.objects.exists()
