"""Impossible dates and ages, and names that differ only in case, on every path that stores them."""

from datetime import date

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from matching.models import Case, Radiograph, Subject
from matching.readers.images.containers import create_bytes_entry
from matching.readers.images.parsed_file import FileMetadata
from matching.services.core.errors import ServiceError
from matching.services.intake import uploads
from matching.services.intake.bulk.import_plan import build_plan
from matching.services.intake.extraction import ExtractedFile
from matching.services.records import cases, charts, subjects
from matching.services.storage import blob_store
from tests import factories

BIRTH_DATE = date(1985, 3, 14)


@pytest.fixture
def subject(incident):
    return factories.create_subject(incident, reference="AM-001", birth_date=BIRTH_DATE)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"found_on": "2099-01-01"}, "is in the future"),
        ({"found_on": "0085-01-01"}, "is before 1850"),
        ({"found_on": "2020-02-02", "examined_on": "2020-02-01"}, "is before the date found"),
        ({"age_max": 300}, "An age of 300 is impossible"),
        ({"reference": "pm-001"}, "already has a case with that reference: PM-001"),
    ],
)
def test_case_form_rejects_impossible_values(fields, message, case, examiner, client_for):
    url = reverse("case-new", args=[case.incident.uuid])
    response = client_for(examiner).post(url, {"reference": "PM-002", "seen_version": 1, **fields})
    assert message in response.text
    assert Case.objects.count() == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"birth_date": "0085-03-14"}, "is before 1850"),
        ({"birth_date": "1880-01-01", "last_seen": "2020-01-01"}, "more than 125 years old"),
        ({"birth_date": "1990-01-01", "taken_on": "1989-01-01"}, "is before the date of birth"),
        ({"reference": "am-001"}, "already has a record with that reference"),
    ],
)
def test_admin_rejects_impossible_values(fields, message, subject, admin_client):
    data = {"incident": subject.incident.pk, "reference": "AM-002", "seen_version": 1, **fields}
    assert message in admin_client.post(reverse("admin:matching_subject_add"), data).text
    assert Subject.objects.count() == 1


def test_evidence_cannot_precede_birth(subject, administrator):
    radiograph = factories.create_radiograph(subject, analysed=False, taken_on=date(2000, 1, 1))
    too_early = date(1980, 1, 1)
    with pytest.raises(ServiceError, match="before the date of birth"):
        subjects.edit_record(radiograph, by=administrator, version=1, taken_on=too_early)
    with pytest.raises(ServiceError, match="before the date of birth"):
        uploads.add_file(subject, "letter.txt", b"text", by=administrator, taken_on=too_early)
    with pytest.raises(ServiceError, match="before the date of birth"):
        charts.save_chart(charts.build_blank_chart(subject), {}, by=administrator, charted_on=too_early)
    with pytest.raises(ServiceError, match="an image of 1 Jan 2000"):
        subjects.edit_record(subject, by=administrator, version=1, birth_date=date(2001, 1, 1))


def test_impossible_date_in_a_file_is_reported_and_not_stored(subject, administrator):
    film = factories.create_radiograph(subject, analysed=False)
    fields = {"pixels": film.pixels, "width": film.width, "height": film.height, "crop": None}
    metadata = FileMetadata(taken_on=date(1900, 1, 1))
    file = ExtractedFile("a.dcm", "image", "", blob_store.ORIGINALS.put(b"a"), 1, metadata, (fields,))
    result = uploads.record_file(subject, file, uploads.UploadOptions(administrator))
    assert result.radiographs[0].taken_on is None
    assert "1 Jan 1900, is before the date of birth" in result.note


def test_import_rejects_films_before_birth_and_folders_that_differ_in_case(subject):
    entries = [create_bytes_entry(f"{name}/film.png", b"") for name in ("AM-001", "b1", "B1")]
    plan = build_plan(subject.incident, "am", entries, b"Reference,Taken on\nAM-001,1980-01-01\n")
    assert len(plan.errors) == 2
    assert "differ only in case" in plan.errors[0]
    assert "is before the date of birth" in plan.errors[1]


def test_stored_invalid_values_do_not_block_other_edits(incident, examiner):
    factories.create_case(incident, reference="Ås-1")
    case = factories.create_case(incident, reference="ås-1", found_on=date(2099, 1, 1))
    cases.edit_case(case, by=examiner, version=1, found_at="Shore")
    with pytest.raises(ServiceError, match="already has a case"):
        cases.create_case(incident, by=examiner, reference="åS-1")


def test_usernames_that_differ_only_in_case_are_rejected(examiner, teammate, admin_client):
    passwords = dict.fromkeys(["password1", "password2"], factories.PASSWORD)
    response = admin_client.post(reverse("admin:auth_user_add"), {"username": "Examiner", "role": 1, **passwords})
    assert "already exists" in response.text
    response = admin_client.post(reverse("admin:auth_user_change", args=[teammate.pk]), {"username": "EXAMINER"})
    assert "already exists" in response.text
    stored_twin = User.objects.create_user("Teammate")
    data = {"username": "Teammate", "first_name": "Liv"}
    assert admin_client.post(reverse("admin:auth_user_change", args=[stored_twin.pk]), data).status_code == 302


def test_examiner_edits_the_date_of_a_pm_film(case, examiner, client_for):
    radiograph = factories.create_radiograph(case, analysed=False)
    url = reverse("radiograph-edit", args=[radiograph.uuid])
    client = client_for(examiner)
    assert "in the future" in client.post(url, {"taken_on": "2099-01-01", "seen_version": 1}).text
    assert client.post(url, {"taken_on": "2024-05-06", "seen_version": 1}).status_code == 302
    assert "Now stored: 2024-05-06" in client.post(url, {"taken_on": "2024-05-07", "seen_version": 1}).text
    assert Radiograph.objects.get().taken_on == date(2024, 5, 6)
