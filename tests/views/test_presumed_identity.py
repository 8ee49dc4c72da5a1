"""The page that opens a one-to-one comparison."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from matching.models import Case, Comparison, Incident, Subject


@pytest.fixture
def submit_form(incident, examiner, client_for):
    Incident.objects.update(examiners_edit_subjects=True)
    client = client_for(examiner)

    def post_fields(url=None, **fields):
        data = {"incident": incident.uuid, "person-family_name": "LINDQVIST", "person-given_names": "Maja E", **fields}
        return client.post(url or reverse("confirm-identity"), data)

    return post_fields


def test_name_and_files_make_case_subject_and_comparison(submit_form, examiner):
    files = {f"{side}_files": SimpleUploadedFile(f"{side}.txt", f"{side} letter".encode()) for side in ("pm", "am")}
    response = submit_form(**files, **{"person-source": "Harbour Dental", "remains-requester": "Dr Coroner"})

    comparison = Comparison.objects.get()
    case, subject = comparison.case, comparison.subject
    assert response.url == comparison.get_absolute_url()
    reference = f"{timezone.localdate().year}-001"
    assert (case.reference, case.assignee, case.requester) == (reference, examiner, "Dr Coroner")
    assert subject.reference == f"AM-{reference}"
    assert case.exhibits.get().name == "pm.txt"
    assert subject.exhibits.values_list("name", "source").get() == ("am.txt", "Harbour Dental")


def test_refusal_creates_nothing(submit_form, case, examiner):
    assert "already has" in submit_form(**{"remains-reference": "pm-001"}).text
    Incident.objects.update(examiners_edit_subjects=False)
    assert "only an administrator can add" in submit_form().text
    assert (Case.objects.count(), Subject.objects.count()) == (1, 0)


def test_namesake_is_neither_duplicated_nor_assumed(submit_form, subject):
    assert "already on file" in submit_form().text
    assert not Case.objects.exists()

    submit_form(namesake=subject.uuid)
    assert Comparison.objects.get().subject == subject
    submit_form(namesake="another")
    assert (Case.objects.count(), Subject.objects.count()) == (2, 2)


def test_existing_case_gets_new_subject_whose_name_can_be_corrected(submit_form, case, examiner, client_for):
    submit_form(reverse("case-confirm-identity", args=[case.uuid]))
    subject = case.comparisons.get().subject
    edit_url = reverse("subject-edit", args=[subject.uuid])
    client_for(examiner).post(edit_url, {"family_name": "Lindqvist", "given_names": "Maja E", "seen_version": 1})
    assert subject.revisions.values_list("before", "after").get() == ("LINDQVIST", "Lindqvist")
    Incident.objects.update(examiners_edit_subjects=False)
    assert client_for(examiner).get(edit_url).status_code == 403
