"""What the filed reports and their previews contain."""

import re
from datetime import date

import numpy as np
import pypdfium2
import pytest
from django.urls import reverse

from matching.models import Case, ExaminationReport, Office, Opinion
from matching.services.comparison import image_annotations
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import preferences
from matching.services.maintenance import integrity
from matching.services.storage import blob_store
from tests import factories
from tests.casework import create_chart, extract_pdf_text, submit_first_opinion
from tests.forms import get_form_fields

LETTER_SIZE_POINTS = (612, 792)


@pytest.fixture
def post_opinion(case, subject, client_for):
    def post_fields(user, route_name, **fields):
        basis = EvidenceSet.load(case, subject).sha256
        data = {"basis": basis, "conclusion": "positive", "reasoning": "The roots agree.", **fields}
        return client_for(user).post(reverse(route_name, args=[case.uuid, subject.uuid]), data)

    return post_fields


def test_report_can_be_filed(case, subject, examiner, client_for, post_opinion):
    Office.objects.create(pk=1, name="County Examiner", paper="letter", allows_single_signature=True)
    Case.objects.update(requester="Dr Coroner", request_number="ME-77", examined_at="City morgue", condition="Burnt")
    preferences.set_qualifications(examiner, "DDS, D-ABFO")
    create_chart(subject, "34 V 36 MO-S 37 O-S 46 O-E", examiner)
    create_chart(case, "34 V 36 MO-S 37 X", examiner)
    pm, am, unchosen_pm = (factories.create_radiograph(owner) for owner in (case, subject, case))
    factories.create_search(case, [subject])
    client = client_for(examiner)
    client.get(reverse("radiograph-thumbnail", args=[unchosen_pm.uuid]))
    client.get(reverse("radiograph-thumbnail", args=[pm.uuid]))
    client.get(reverse("radiograph-samples", args=[pm.uuid]))

    post_opinion(examiner, "comparison", reviewer="", figures=f"{pm.uuid} {am.uuid}")

    snapshot = case.comparisons.get().snapshots.get()
    pdf = blob_store.REPORTS.read(snapshot.report)
    body, appendix = extract_pdf_text(pdf).split("Appendix")
    expected_phrases = [
        *("County Examiner", "Dr Coroner", "ME-77", "City morgue", "Burnt", "DDS, D-ABFO", "true to the best of"),
        *("are those of Maja Lindqvist", "not independently reviewed", "Figure 1", "36 restored MO, amalgam"),
        *("with nothing charted: FDI 34", "not comparable: FDI 46"),
    ]
    assert [phrase for phrase in expected_phrases if phrase not in body] == []
    assert "Figure 2" not in body
    assert not re.search("[0-9a-f]{12}", body)
    assert snapshot.sha256 in appendix
    assert "coincidental" not in body + appendix
    access_levels = [entry["by_signer"] for entry in snapshot.contents["opened_images"]]
    assert access_levels == [["In the light box"], ["Not opened"], ["On the comparison page only"]]
    with pypdfium2.PdfDocument(pdf) as document:
        assert document[0].get_size() == LETTER_SIZE_POINTS


def test_preview_is_watermarked_and_records_no_opinion(case, subject, examiner, teammate, post_opinion):
    factories.create_search(case, [subject])
    assert post_opinion(examiner, "report-preview", reviewer="").status_code == 400
    assert post_opinion(examiner, "report-preview", reviewer="teammate", figures=str(case.uuid)).status_code == 409

    pdf = post_opinion(examiner, "report-preview", reviewer="teammate", relies_on_search="on").content

    with pypdfium2.PdfDocument(pdf) as document:
        page_count = len(document)
    text = extract_pdf_text(pdf)
    assert text.count("PREVIEW, NOT SIGNED") == page_count
    assert "To be reviewed by teammate" in text
    assert "Ranked 1" in text
    assert not Opinion.objects.exists()


def test_reviewer_preview_withholds_first_opinion(case, subject, examiner, teammate, post_opinion):
    factories.create_search(case, [subject])
    pm, am = (owner.exhibits.get().radiographs.get() for owner in (case, subject))
    position = np.array([20.0, 20])
    pair = image_annotations.RadiographPair(case, subject, pm, am)
    image_annotations.add_point(pair, position, position, (0, 0), by=examiner)
    submit_first_opinion(case, subject, examiner, teammate, "excluded", "Unlike roots.")

    response = post_opinion(teammate, "report-preview", figures=f"{pm.uuid} {am.uuid}", relies_on_search="on")

    text = extract_pdf_text(response.content)
    assert "The roots agree." in text
    assert not re.search("Unlike roots|Exclusion|Ranked|Point of concordance|not part of this report", text)


def test_examination_report_is_versioned_and_verified(case, subject, examiner, teammate, client_for):
    create_chart(case, "34 V 36 MO-S", examiner, charted_on=date(2024, 1, 2))
    radiograph = factories.create_radiograph(case)
    client = client_for(examiner)
    url = reverse("examination", args=[case.uuid])
    fields = {**get_form_fields(client, url), "findings": "A worn amalgam.", "figures": radiograph.uuid}
    del fields["csrfmiddlewaretoken"]

    client.post(url, fields)
    assert "Another version has been signed" in client.post(url, fields).text

    report = ExaminationReport.objects.get()
    text = extract_pdf_text(client.get(report.get_absolute_url()).content)
    expected_phrases = ["A worn amalgam.", "lower left first molar restored MO", "Figure 1", report.sha256]
    assert [phrase for phrase in expected_phrases if phrase not in text] == []
    assert list(integrity.find_integrity_errors()) == []
    submit_first_opinion(case, subject, examiner, teammate, "possible")
    assert client_for(teammate).get(report.get_absolute_url()).status_code == 403
    ExaminationReport.objects.update(text="{}")
    assert list(integrity.find_integrity_errors()) == [f"Signed snapshot {report.uuid} has been altered."]
    ExaminationReport.objects.all().delete()
    assert "is gone" in next(integrity.find_integrity_errors())


def test_copy_is_flagged_and_not_ticked(case, subject, examiner, client_for):
    factories.create_search(case, [subject], copy=True)
    card = client_for(examiner).get(reverse("pair-card", args=[case.uuid, subject.uuid])).text
    assert "no evidence of identity" in card
    assert " checked" not in card
