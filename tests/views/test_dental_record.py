"""Saving the mouth, treatment histories and dental age, and reading documents beside the editors."""

import json
from datetime import date

import pytest
from django.urls import reverse
from fpdf import FPDF

from matching.engine.charts.notation import Notation
from matching.engine.charts.search import summarize_chart
from matching.models import Chart, Event, EventAction, Subject
from matching.services.comparison import record_changes
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import preferences
from matching.services.core.errors import ServiceError
from matching.services.records import charts
from matching.services.search.demographic_filter import filter_by_demographics
from matching.services.storage import blob_store
from tests import casework, factories
from tests.forms import get_form_fields

STAGES = {"Canine": "R.25", "P3": "R.25", "P4": "R.i", "M1": "A.5", "M2": "R.25"}


@pytest.fixture
def submit(client_for, examiner):
    """A function that submits the form at a URL with some of its fields changed."""
    client = client_for(examiner)
    return lambda url, **fields: client.post(url, get_form_fields(client, url) | fields)


def encode_teeth(tooth, status, *marks):
    return json.dumps({tooth: {"status": status, "surfaces": "", "marks": marks, "confirmed": True}})


def describe_findings(owner):
    return {tooth: str(finding) for tooth, finding in charts.get_latest_findings(owner).items()}


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"teeth": encode_teeth(36, "lost after death")}, "FDI 36: an AM chart cannot"),
        ({"teeth": encode_teeth(36, "sound", "burnt")}, "FDI 36: an AM chart cannot"),
        ({"features": "burnt"}, "not one of the available choices"),
        ({"teeth": encode_teeth(36, "sound"), "lower_denture": "complete"}, "has no complete denture"),
        ({"upper_label": "M. Berg"}, "Choose the type"),
    ],
)
def test_invalid_am_chart_is_refused_and_keeps_its_notes(submit, subject, fields, expected_message):
    response = submit(reverse("am-chart", args=[subject.uuid]), tooth_notes='{"11": "Notched"}', **fields)
    assert expected_message in response.text
    assert json.loads(response.context["tooth_notes"]) == {"11": "Notched"}
    assert not subject.charts.exists()


def test_older_am_chart_with_absent_crown_is_saved_unchanged(submit, case, subject):
    teeth = json.loads(encode_teeth(36, "lost after death"))
    chart = Chart.objects.create(subject=subject, teeth=teeth)
    assert submit(chart.get_absolute_url()).status_code == 302
    (entry,) = EvidenceSet.load(case, subject).list_chart_entries()
    assert entry.keys() == {"side", "date", "source", "findings"}
    assert entry["findings"] == teeth


def test_winid_j_is_a_retained_root_on_an_am_chart(submit, subject):
    submit(reverse("am-chart", args=[subject.uuid]), codes="36 J", system="FDI")
    assert describe_findings(subject) == {36: "present, retained root"}


@pytest.mark.parametrize(("next_url", "is_followed"), [("/subjects/", True), ("//example.invalid/", False)])
def test_save_returns_only_to_a_local_url(submit, subject, next_url, is_followed):
    response = submit(reverse("am-chart", args=[subject.uuid], query={"next": next_url}))
    assert response.url == (next_url if is_followed else subject.get_absolute_url())


def test_history_needs_its_notation_and_reopens_in_the_notation_of_each_user(submit, client_for, subject, teammate):
    url = reverse("am-history", args=[subject.uuid])
    response = submit(url, lines="2019-03-14 #14 MO amalgam")
    assert "Say how the teeth are numbered" in response.text
    assert "#14 MO amalgam</textarea>" in response.text

    submit(url, lines="2019-03-14 #14 MO amalgam", notation="Universal")

    assert describe_findings(subject) == {26: "restored MO, amalgam"}
    chart_url = subject.charts.get().get_absolute_url()
    for notation, label in ((Notation.FDI, 26), (Notation.UNIVERSAL, 14)):
        preferences.set_notation(teammate, notation)
        fields = get_form_fields(client_for(teammate), chart_url)
        assert (fields["notation"], fields["lines"]) == (notation, f"2019-03-14 #{label} MO amalgam")
    assert submit(chart_url, lines="2020 #26 crown").status_code == 302
    assert submit(chart_url, lines="2021 #26 extraction", version=1).status_code == 409
    assert describe_findings(subject) == {26: "restored, crown"}


def test_search_summary_interleaves_history_with_examinations(submit, subject, examiner):
    other_subject = factories.create_subject(subject.incident)
    other_chart = casework.create_chart(other_subject, "11 V", examiner)
    casework.create_chart(subject, "36 /-C 37 V", examiner, charted_on=date(2015, 1, 1))
    submit(reverse("am-history", args=[subject.uuid]), lines="2010 36 O\n2020 37 extraction", notation="FDI")

    assert describe_findings(subject) == {36: "restored, crown", 37: "missing antemortem"}
    expected = [
        (subject.pk, summarize_chart(charts.get_latest_findings(subject))),
        (other_subject.pk, other_chart.summary),
    ]
    assert sorted(charts.list_summaries(Subject.objects.all())) == expected


def test_dental_age_sets_and_clears_only_its_own_age_range(submit, case):
    url = reverse("dental-age", args=[case.uuid])
    case.found_on = date(2024, 1, 1)
    case.save()
    child = factories.create_subject(case.incident, birth_date=date(2015, 1, 1), last_seen=date(2023, 12, 1))
    factories.create_subject(case.incident, birth_date=date(2005, 1, 1), last_seen=date(2023, 12, 1))
    assert "give no estimate" in submit(url, M1="A.c").text

    submit(url, sex="M", **STAGES)
    case.refresh_from_db()
    assert (case.age_min, case.age_max) == (7, 10)
    assert list(filter_by_demographics(Subject.objects.all(), case)) == [child]

    submit(url, **dict.fromkeys(STAGES, ""))
    case.refresh_from_db()
    assert (case.dental_age, case.age_min, case.age_max) == ({}, None, None)

    case.age_min = 5
    case.save()
    submit(url, sets_age_range="", **STAGES)
    case.refresh_from_db()
    assert (case.age_min, case.age_max) == (5, None)


def test_whole_record_reaches_the_comparison_and_the_report(submit, client_for, case, subject, examiner, teammate):
    preferences.set_notation(examiner, Notation.UNIVERSAL)
    submit(reverse("am-history", args=[subject.uuid]), lines="2019-03-14 #30 MO amalgam; deep", notation="Universal")
    denture_fields = {"upper_denture": "acrylic partial", "upper_label": "M. Berg"}
    submit(reverse("am-chart", args=[subject.uuid]), **denture_fields)
    pm_fields = {"codes": "46 MO-S", "system": "FDI", "tooth_notes": '{"46": "Distal overhang"}', **denture_fields}
    submit(reverse("pm-chart", args=[case.uuid]), **pm_fields)
    submit(reverse("dental-age", args=[case.uuid]), sex="M", **STAGES)

    comparison = casework.sign_comparison(case, subject, examiner, teammate)

    page = client_for(examiner).get(comparison.get_absolute_url()).text
    report_text = " ".join(
        casework.extract_pdf_text(blob_store.REPORTS.read(comparison.snapshots.get().report)).split()
    )
    for expected in ("Distal overhang", "M. Berg", "The same type and label."):
        assert expected in page
        assert expected in report_text
    assert "2019-03-14 Universal 30: MO amalgam; deep" in report_text
    assert "9.0 years (95% interval 7.6 to 10.9)" in report_text
    assert "Sherwood and Konigsberg 2019" in report_text
    assert "FDI" not in report_text


def test_document_pages_are_shown_and_logged(client_for, subject, viewer):
    pdf = FPDF()
    pdf.add_page()
    pdf.add_page()
    ledger, letter = (
        subject.exhibits.create(sha256=blob_store.ORIGINALS.put(content), size=1, name="ledger", kind="document")
        for content in (bytes(pdf.output()), "<b>Plombé</b>".encode("utf-16"))
    )

    def get_page(exhibit, page):
        return client_for(viewer).get(reverse("exhibit-document", args=[exhibit.uuid, page])).text

    assert "Page 2 of 2" in get_page(ledger, 2)
    assert "It has no page 3." in get_page(ledger, 3)
    assert "&lt;b&gt;Plombé" in get_page(letter, 1)
    assert Event.objects.filter(action=EventAction.VIEWED, target=ledger.uuid).exists()


@pytest.mark.usefixtures("stub_pdf_reports")
def test_impossible_denture_stops_an_identification_and_edits_are_listed(submit, case, subject, examiner, teammate):
    submit(reverse("am-chart", args=[subject.uuid]), teeth=encode_teeth(36, "sound"), upper_denture="complete")
    submit(reverse("pm-chart", args=[case.uuid]), teeth=encode_teeth(36, "sound"), upper_denture="acrylic partial")
    with pytest.raises(ServiceError, match="Upper denture: A partial denture needs teeth"):
        casework.submit_first_opinion(case, subject, examiner, teammate)
    comparison = casework.sign_comparison(case, subject, examiner, teammate, "insufficient")

    submit(case.charts.get().get_absolute_url(), upper_denture="complete", tooth_notes='{"36": "Worn"}')

    assert record_changes.list_changes(comparison, EvidenceSet.load(case, subject), Notation.UNIVERSAL) == [
        "PM chart: upper denture changed from “acrylic partial” to “complete”.",
        "PM chart: note on Universal 19 changed from “Not recorded” to “Worn”.",
    ]
