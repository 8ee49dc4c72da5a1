"""The comparison page, the signed report, and the chart editor."""

import hashlib
import json
from datetime import date

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from matching.models import Event, Fragment
from matching.services.comparison import image_annotations, review, tooth_table
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.records import fragment_links
from tests import factories
from tests.casework import create_chart, extract_pdf_text, sign_comparison, submit_first_opinion


def get_comparison_url(case, subject):
    return reverse("comparison", args=[case.uuid, subject.uuid])


def test_rejected_opinion_preserves_submitted_reasoning(client_for, case, subject, examiner, teammate):
    create_chart(subject, "36 X", examiner)
    create_chart(case, "36 V", examiner)
    data = {"conclusion": "positive", "reasoning": "Long <b>thought</b>", "reviewer": "teammate"}
    response = client_for(examiner).post(
        get_comparison_url(case, subject), {**data, "basis": EvidenceSet.load(case, subject).sha256}
    )
    assert "FDI 36" in response.text
    assert "Long &lt;b&gt;thought" in response.text
    assert not case.comparisons.exists()


def test_first_opinion_form_is_not_accepted_as_review(client_for, case, subject, examiner, teammate):
    comparison = submit_first_opinion(case, subject, examiner, teammate)
    data = {"conclusion": "positive", "reasoning": "Mine.", "reviewer": "examiner"}
    response = client_for(teammate).post(
        get_comparison_url(case, subject), {**data, "basis": EvidenceSet.load(case, subject).sha256}
    )
    assert "concluded meanwhile" in response.text
    assert comparison.opinions.count() == 1


@pytest.mark.slow
def test_report_contains_required_content_and_is_immutable(
    client_for, case, subject, examiner, teammate, viewer, outsider
):
    subject.given_names = "Maja <i>山田</i>"
    subject.save()
    factories.create_search(case, [subject], by=examiner)
    create_chart(subject, "36 O-S", examiner, source="Harbour Dental")
    create_chart(case, "36 X", examiner)
    pm, am = (owner.exhibits.get().radiographs.get() for owner in (case, subject))
    pair = image_annotations.RadiographPair(case, subject, pm, am)
    points = np.array([[20.0, 20], [100, 30], [60, 90]])
    image_annotations.save_manual_alignment(pair, points, points + 3, (0, 0), mirrored=False, by=examiner)
    point = image_annotations.add_point(pair, points[0], points[0] + 3, (0, 0), by=examiner)
    image_annotations.set_point_note(point, "Hooked root", by=examiner, version=1)
    snapshot = sign_comparison(case, subject, examiner, teammate).snapshots.get()

    pdf = client_for(viewer).get(snapshot.get_absolute_url()).content
    expected = [
        *("Positive identification", "Maja <i>山田</i>", "Examiner: examiner", "Reviewer: teammate"),
        *(pm.exhibit.sha256, am.exhibit.sha256, "Harbour Dental", "Aligned by hand", "Hooked root"),
        *("Extracted or shed since", "engine version factory", "Ranked 1", "not been validated on postmortem"),
    ]
    text = extract_pdf_text(pdf)
    assert [phrase for phrase in expected if phrase not in text] == []
    snapshot_json = client_for(viewer).get(reverse("snapshot", args=[snapshot.uuid])).content
    assert hashlib.sha256(snapshot_json).hexdigest() in text
    assert Event.objects.filter(action="exported", digest=hashlib.sha256(pdf).hexdigest()).exists()
    assert client_for(outsider).get(snapshot.get_absolute_url()).status_code == 404

    create_chart(subject, "36 X", examiner, charted_on=date(2024, 1, 1))
    signed_page = client_for(viewer).get(get_comparison_url(case, subject)).text
    assert "changed since this was signed" in signed_page
    assert "restored O, amalgam" in signed_page
    assert client_for(viewer).get(snapshot.get_absolute_url()).content == pdf


def test_extracted_tooth_is_displayed_as_missing_antemortem(client_for, case, subject, examiner):
    create_chart(subject, "36 X", examiner)
    text = client_for(examiner).get(get_comparison_url(case, subject)).text
    assert ">missing antemortem</td>" in text
    assert ": missing antemortem</title>" in text


def test_editor_requires_notation_to_parse_codes(client_for, case, examiner):
    client = client_for(examiner)
    url = reverse("pm-chart", args=[case.uuid])
    form = {"version": 1, "teeth": "{}", "codes": "14 X", "action": "read"}
    assert "Say what the codes are written in" in client.post(url, form).text
    teeth = client.post(url, {**form, "system": "Universal"}).context["teeth"]
    assert list(json.loads(teeth)) == ["26"]
    assert not case.charts.exists()

    client.post(url, {"version": 1, "teeth": teeth, "action": "save"})
    assert "14X" in client.get(reverse("pm-codes", args=[case.uuid])).text


def test_stale_chart_save_returns_conflict_and_preserves_input(client_for, case, examiner, teammate):
    url = create_chart(case, "36 X", examiner).get_absolute_url()
    submitted_teeth = json.dumps({"11": {"status": "sound", "surfaces": "", "marks": [], "confirmed": True}})
    assert client_for(examiner).post(url, {"version": 1, "teeth": "{}"}).status_code == 302
    response = client_for(teammate).post(url, {"version": 1, "teeth": submitted_teeth})
    assert (response.status_code, response.context["teeth"]) == (409, submitted_teeth)


def test_result_lists_subjects_without_radiographs(client_for, incident, case, subject, examiner):
    result = factories.create_search(case, [factories.create_subject(incident)]).get_absolute_url()
    create_chart(subject, "36 X", examiner)
    assert "have not been searched" in client_for(examiner).get(result).text
    create_chart(case, "36 X", examiner)
    assert get_comparison_url(case, subject) in client_for(examiner).get(result).text


def test_inaccessible_case_is_indistinguishable_from_missing_when_linking(client_for, case, examiner):
    factories.create_case(factories.create_incident(), reference="SECRET")
    client = client_for(examiner)
    url = reverse("link-fragment", args=[case.uuid])
    existing_response, missing_response = (
        client.post(url, {"reference": name, "reason": "Fits."}) for name in ("SECRET", "ABSENT")
    )
    assert all("No case of yours" in response.text for response in (existing_response, missing_response))
    assert not Fragment.objects.exists()


@pytest.mark.parametrize(
    "route_name", ["comparison", "chart-search", "choose-subject", "am-chart", "case", "subject", "worklist"]
)
def test_query_count_is_constant(route_name, client_for, incident, case, subject, examiner, teammate):
    client = client_for(examiner)
    records_by_route = {"comparison": [case, subject], "subject": [subject], "am-chart": [subject], "worklist": []}
    url = reverse(route_name, args=[record.uuid for record in records_by_route.get(route_name, [case])])
    create_chart(case, "36 X 35 V 34 V 33 V", examiner)

    def count_queries_after_adding(teeth):
        for tooth in teeth:
            other_subject = factories.create_subject(incident)
            other_case = factories.create_case(incident)
            for owner in (subject, other_subject):
                create_chart(owner, f"{tooth} X", examiner)
                factories.create_radiograph(owner)
            evidence_sha256 = EvidenceSet.load(case, subject).sha256
            tooth_table.override_outcome(
                case, subject, tooth, "explainable", by=examiner, reason="A slip.", evidence_sha256=evidence_sha256
            )
            fragment_links.link_cases(case, other_case, by=examiner, reason="Found together.")
            review.end_review(submit_first_opinion(case, other_subject, examiner, teammate, "possible"), by=examiner)
            submit_first_opinion(factories.create_case(incident), subject, teammate, examiner, "possible")
        client.get(url)  # only the first view writes a custody event
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        return len(queries)

    assert count_queries_after_adding([36]) == count_queries_after_adding([35, 34, 33])
