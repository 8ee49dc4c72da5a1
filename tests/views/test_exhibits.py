"""Uploading, downloading and listing exhibits, and applying a matched orientation."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from matching.engine.types.orientation import Orientation
from matching.models import Event, Match
from matching.services.intake import uploads
from tests import factories, sample_files

HTMX_HEADERS = {"HX-Request": "true"}


@pytest.mark.parametrize(("role", "status"), [("examiner", 200), ("viewer", 403), ("outsider", 404)])
def test_only_incident_examiners_can_upload(request, client_for, case, role, status):
    body = {"uploads": SimpleUploadedFile("<b>.txt", b"36 MOD")}
    response = client_for(request.getfixturevalue(role)).post(
        reverse("pm-upload", args=[case.uuid]), body, headers=HTMX_HEADERS
    )
    assert response.status_code == status
    assert case.exhibits.count() == (1 if status == 200 else 0)
    assert "<b>" not in response.text


def test_future_date_rejects_upload(client_for, examiner, case):
    body = {"uploads": SimpleUploadedFile("a.txt", b"36 MOD"), "taken_on": "2999-01-01"}
    response = client_for(examiner).post(reverse("pm-upload", args=[case.uuid]), body, headers=HTMX_HEADERS)
    assert (response.status_code, case.exhibits.count()) == (400, 0)
    assert "in the future" in response.text


def test_original_is_served_as_attachment_and_logged(client_for, viewer, outsider, case):
    [result] = uploads.add_file(case, 'тест".html', b"<script>1</script>", by=None)
    url = reverse("exhibit-original", args=[result.exhibit.uuid])
    response = client_for(viewer).get(url)
    assert response.getvalue() == b"<script>1</script>"
    assert (response["Content-Type"], response["Content-Disposition"][:10]) == (
        "application/octet-stream",
        "attachment",
    )
    assert Event.objects.filter(actor=viewer, action="exported").exists()
    assert client_for(outsider).get(url).status_code == 404


def test_exhibit_list_query_count_is_constant(client_for, examiner, subject, case):
    client = client_for(examiner)
    query_counts = []
    url = reverse("am-exhibits", args=[subject.uuid])
    client.get(url)
    for numbers in (range(1), range(1, 4)):
        for number in numbers:
            for owner in (subject, case):
                uploads.add_file(
                    owner,
                    "a",
                    sample_files.encode_dicom(sample_files.create_film(number), PatientName=f"Berg^{'OPQR'[number]}"),
                    by=examiner,
                )
        with CaptureQueriesContext(connection) as queries:
            page = client.get(url).text
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]
    assert page.count("The same file is also under") == page.count("Is this the same person?") == 4


def test_matched_orientation_is_applied_once(client_for, examiner, case, subject):
    factories.create_search(case, [subject], turns=1, mirrored=True)
    match = Match.objects.get()
    client = client_for(examiner)
    url = reverse("match-orient", args=[match.uuid])
    assert [client.post(url, {"version": 1}, headers=HTMX_HEADERS).status_code for _ in range(2)] == [200, 409]
    radiograph = Match.objects.get().pm.radiograph
    assert (radiograph.orientation, radiograph.side_confirmed) == (Orientation(1, mirrored=True), False)
