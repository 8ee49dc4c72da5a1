"""Importing charts from a manifest column."""

from datetime import date

import pytest

from matching.services.intake.bulk import import_plan, import_runner
from matching.services.records import charts
from tests import sample_files


def build_plan(incident, heading, *rows, side="am"):
    manifest = sample_files.encode_csv([["Reference", heading, "Chart date"], *rows])
    return import_plan.build_plan(incident, side, [], manifest)


def describe_findings(owner):
    return {tooth: str(finding) for tooth, finding in charts.get_latest_findings(owner).items()}


@pytest.mark.parametrize(
    ("heading", "expected_tooth"), [("WinID FDI", 14), ("WinID (Universal)", 26), ("Chart (NCIC)", 26)]
)
def test_heading_selects_the_notation(incident, administrator, heading, expected_tooth):
    plan = build_plan(incident, heading, ["A1", "14 MO", ""])
    (imported,) = import_runner.import_people(plan, by=administrator)
    assert describe_findings(imported.owner) == {expected_tooth: "restored MO"}


def test_heading_without_notation_is_not_guessed(incident):
    plan = build_plan(incident, "WinID", ["A1", "14 MO", ""])
    assert "To import charts, head their column" in " ".join(plan.remarks)
    assert plan.people == []


def test_dated_charts_are_imported_once(incident, administrator):
    rows = [["A1", "36 X", "2020-01-31"], ["A1", "36 O\n37 V", "2010-01-31"]]
    plan = build_plan(incident, "WinID FDI", *rows)
    assert plan.people[0].particulars == ["Chart: 1 tooth, 2020-01-31; 2 teeth, 2010-01-31"]
    (imported,) = import_runner.import_people(plan, by=administrator)
    assert describe_findings(imported.owner) == {36: "missing antemortem", 37: "sound"}
    charts.retire_chart(imported.owner.charts.get(charted_on=date(2020, 1, 31)), by=administrator, version=1)

    repeated_plan = build_plan(incident, "WinID FDI", *rows)
    list(import_runner.import_people(repeated_plan, by=administrator))

    assert "has been charted" in " ".join(repeated_plan.remarks)
    assert describe_findings(imported.owner)[36] == "restored O"


@pytest.mark.parametrize(
    ("side", "second_row", "expected_error"),
    [
        ("am", ["A2", "19 X", ""], "There is no tooth 19 in FDI"),
        ("am", ["A1", "36 O", ""], "it differs from an earlier row"),
        ("pm", ["A1", "36 X", "2020-01-31"], "a case has one chart"),
    ],
)
def test_invalid_chart_is_reported_by_row_and_column(incident, side, second_row, expected_error):
    (error,) = build_plan(incident, "WinID FDI", ["A1", "36 X", ""], second_row, side=side).errors
    assert error.startswith(f"Row 3, column “WinID FDI”: {expected_error}")
