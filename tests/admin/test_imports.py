"""Bulk imports through the admin."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from matching.models import Import, Job, Subject
from matching.services.core import jobs
from matching.services.intake import uploads
from tests.sample_files import create_film, encode_image, encode_workbook, encode_zip


@pytest.fixture
def client(client_for, administrator):
    return client_for(administrator)


@pytest.fixture
def batch_url(client, incident):
    """The URL of an import of two subjects, whose manifest has an ambiguous date."""
    zips = [SimpleUploadedFile(f"{reference}.zip", encode_zip({"notes.txt": reference})) for reference in ("A1", "A2")]
    manifest = SimpleUploadedFile("people.xlsx", encode_workbook([["Ref", "Born"], ["A1", "03/04/1985"]]))
    return upload_batch(client, incident, zips=zips, manifest=manifest).url


def upload_batch(client, incident, **files):
    return client.post(reverse("admin:matching_import_add"), {"incident": incident.uuid, "side": "am", **files})


def start_import(client, batch_url):
    client.post(batch_url, {"date_order": "day-first", "encoding": "utf-8-sig"})
    client.post(batch_url, {"do": "start"})


def test_ambiguous_dates_block_import_until_order_is_chosen(client, batch_url, store):
    assert "day-first or month-first" in client.get(batch_url).text
    assert client.post(batch_url, {"do": "start"}).status_code == 400
    start_import(client, batch_url)
    assert client.post(batch_url, {"do": "start"}).status_code == 409
    jobs.drain_queues()
    assert str(Subject.objects.get(reference="A1").birth_date) == "1985-04-03"
    assert "Not searched: 2" in client.get(batch_url).text
    assert list((store / "files/imports").iterdir()) == []


def test_flat_zip_imports_one_subject_per_file_and_shows_analysis_progress(client, incident):
    files = {f"A{person_index}.png": encode_image(create_film(person_index)) for person_index in (1, 2)}
    batch_url = upload_batch(client, incident, archive=SimpleUploadedFile("all.zip", encode_zip(files))).url
    assert "Is each file a different person?" in client.get(batch_url).text
    client.post(batch_url, {"file_each": "on", "encoding": "utf-8-sig"})
    client.post(batch_url, {"do": "start"})
    jobs.run_next_job()
    assert sorted(Subject.objects.values_list("reference", flat=True)) == ["A1", "A2"]
    assert "2 radiographs are still being analysed" in client.get(batch_url).text
    jobs.drain_queues()
    assert "still being analysed" not in client.get(batch_url).text


def test_failed_job_resumes_and_reports_each_file_once(client, batch_url, monkeypatch):
    record_file = uploads.record_file

    def fail_after_first_subject(owner, *args, **kwargs):
        if owner.reference != "A1":
            raise RuntimeError(f"Injected failure for {owner.reference}")
        return record_file(owner, *args, **kwargs)

    start_import(client, batch_url)
    with monkeypatch.context() as patch:
        patch.setattr(uploads, "record_file", fail_after_first_subject)
        jobs.drain_queues()
    assert Subject.objects.count() == 1
    Job.objects.update(due_at=Import.objects.get().created_at)
    jobs.drain_queues()
    report = client.get(f"{batch_url}report.csv").text
    assert Subject.objects.count() == 2
    assert report.count('not searched"') == 2
    assert "already held" not in report


def test_import_is_hidden_from_non_members(client_for, outsider, batch_url):
    outsider_client = client_for(outsider)
    assert outsider_client.get(batch_url).status_code == 404
    assert outsider_client.get(f"{batch_url}report.csv").status_code == 404


def test_discarding_import_deletes_uploads(client, batch_url, store):
    client.post(batch_url, {"do": "discard"})
    assert not Import.objects.exists()
    assert list((store / "files/imports").iterdir()) == []


def test_non_zip_archive_is_form_error(client, incident):
    response = upload_batch(client, incident, archive=SimpleUploadedFile("all.zip", b"Rar!"))
    assert "must be a folder or a zip" in response.text
