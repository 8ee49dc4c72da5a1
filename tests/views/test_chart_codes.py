"""Saving a chart from WinID and NCIC codes."""

import json

import pytest
from django.urls import reverse

from matching.engine.charts.findings import Finding, Status, serialize_findings
from matching.services.records import charts
from matching.services.search import chart_search
from matching.services.storage import blob_store
from tests import casework

SOUND_MOLAR = json.dumps(serialize_findings({16: Finding(Status.SOUND)}))


@pytest.fixture
def save_chart(client_for, examiner, subject):
    def post_chart(**fields):
        data = {"version": 1, "teeth": SOUND_MOLAR, "action": "save", **fields}
        return client_for(examiner).post(reverse("am-chart", args=[subject.uuid]), data)

    return post_chart


def test_save_reads_pasted_codes(save_chart, subject):
    assert save_chart(codes="4 X\nI DO", system="Universal").status_code == 302
    saved = {tooth: str(finding) for tooth, finding in charts.get_latest_findings(subject).items()}
    assert saved == {16: "sound", 15: "missing antemortem", 64: "restored OD"}


@pytest.mark.parametrize(
    ("codes", "system", "expected_message"),
    [
        ("4 X", "", "Say what the codes are written in"),
        ("4 O I DO", "Universal", "or primary tooth"),
        ("3 MOD", "Universal", "differ from the chart at FDI 16"),
    ],
)
def test_save_with_unusable_codes_stores_nothing_and_keeps_the_input(
    save_chart, subject, codes, system, expected_message
):
    response = save_chart(codes=codes, system=system)
    assert expected_message in response.text
    assert f"{codes}</textarea>" in response.text
    assert response.context["teeth"] == SOUND_MOLAR
    assert not subject.charts.exists()


def test_chart_search_and_report_follow_the_comparison_rules(case, subject, examiner, teammate):
    upper_denture = " ".join(f"{quadrant}{position} X-T" for quadrant in (1, 2) for position in range(1, 9))
    casework.create_chart(subject, f"{upper_denture} 36 /-CG 33 /-S 43 X", examiner)
    casework.create_chart(case, f"{upper_denture} 36 /-S 33 O-E 43 X", examiner)
    (match,) = chart_search.search_by_chart(case).matches
    assert match.outcomes == {"concordant": 1, "explainable": 1, "unexplainable": 1}
    assert match.top_contributing_teeth == (43,)
    comparison = casework.sign_comparison(case, subject, examiner, teammate, "insufficient")
    report_text = casework.extract_pdf_text(blob_store.REPORTS.read(comparison.snapshots.get().report))
    assert "1 concordant, 1 explainable, 1 unexplainable, 29 not comparable" in report_text
    assert "The AM crown is not there." in report_text
