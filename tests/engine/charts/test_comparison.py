"""Tests of chart comparison, merging and proposal."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from matching.engine.charts import winid
from matching.engine.charts.comparison import Outcome, compare_charts, compare_findings
from matching.engine.charts.findings import NO_INFORMATION, Finding, Status, merge_latest_findings
from matching.engine.charts.notation import Notation
from matching.engine.charts.proposal import propose_findings
from matching.engine.types.dentition import Dentition, Jaw, Restoration, Tooth

TREATMENT_STAGES = ["U", "V", "O-S", "MO-S", "MOD-SR", "MODFL-CR", "X"]


def parse_chart(codes):
    return winid.parse_record(codes, Notation.FDI)


def parse_finding(code):
    return parse_chart(f"16 {code}").get(16, NO_INFORMATION)


def compare_tooth(am, pm, tooth):
    return next(row for row in compare_charts(parse_chart(am), parse_chart(pm)) if row.tooth == tooth)


def test_outcome_follows_order_of_treatment_stages():
    for (am_stage, am), (pm_stage, pm) in product(enumerate(TREATMENT_STAGES), repeat=2):
        if am_stage == pm_stage:
            expected = Outcome.CONCORDANT
        elif am_stage < pm_stage:
            expected = Outcome.EXPLAINABLE
        else:
            expected = Outcome.UNEXPLAINABLE
        assert compare_findings(parse_finding(am), parse_finding(pm))[0] is expected, (am, pm)


@pytest.mark.parametrize(
    ("am", "pm", "outcome"),
    [
        ("/", "V", Outcome.NOT_COMPARABLE),
        ("MOD", "/", Outcome.NOT_COMPARABLE),
        ("MOD", "J", Outcome.NOT_COMPARABLE),
        ("X", "J", Outcome.UNEXPLAINABLE),
        ("O-R", "J-R", Outcome.CONCORDANT),
        ("/-R", "O", Outcome.UNEXPLAINABLE),
        ("MO", "DO", Outcome.UNEXPLAINABLE),
        ("MO-S", "MO-E", Outcome.EXPLAINABLE),
        ("MO-S", "/-S", Outcome.CONCORDANT),
        ("MOD", "/-C", Outcome.EXPLAINABLE),
        ("/-C", "MOD", Outcome.UNEXPLAINABLE),
        ("/-C", "MODFL-C", Outcome.CONCORDANT),
        ("X", "X-P", Outcome.EXPLAINABLE),
    ],
)
def test_finding_pair_has_expected_outcome(am, pm, outcome):
    assert compare_findings(parse_finding(am), parse_finding(pm))[0] is outcome


def test_unconfirmed_finding_is_not_comparable():
    for am, pm in product(map(parse_finding, TREATMENT_STAGES), repeat=2):
        assert compare_findings(replace(am, confirmed=False), pm)[0] is Outcome.NOT_COMPARABLE
        assert compare_findings(am, replace(pm, confirmed=False))[0] is Outcome.NOT_COMPARABLE


def test_primary_to_permanent_succession_is_irreversible():
    assert compare_tooth("55 O", "15 V", 55).outcome is Outcome.EXPLAINABLE
    assert compare_tooth("15 V", "55 O", 55).outcome is Outcome.UNEXPLAINABLE
    assert compare_tooth("15 V", "15 V 55 O", 55).outcome is Outcome.NOT_COMPARABLE


def test_match_on_adjacent_tooth_adds_numbering_hint():
    assert "numbering" in compare_tooth("36 MOD 37 V", "36 V 37 MOD", 36).reason
    assert "numbering" not in compare_tooth("36 MOD 37 MOD", "36 V 37 MOD", 36).reason


def test_merge_updates_findings_and_retains_earlier_information():
    proposed = {14: Finding(Status.SOUND, confirmed=False)}
    merged = merge_latest_findings([parse_chart("16 V 15 MO 14 O 13 V"), parse_chart("16 X 15 /-R"), proposed])
    assert merged == parse_chart("16 X 15 MO-R 14 O 13 V")


def test_proposal_includes_only_numbered_teeth_and_preserves_confirmed_findings():
    outline = np.zeros((3, 2))
    dentition = Dentition(
        tuple(Tooth(outline, Jaw.LOWER, fdi) for fdi in (35, 36, 37, None)), (Restoration(outline, 1),)
    )
    stale = {48: Finding(Status.SOUND, confirmed=False)}
    assert propose_findings([dentition, Dentition((Tooth(outline, Jaw.LOWER, 36),))], parse_chart("37 O") | stale) == {
        35: Finding(Status.SOUND, confirmed=False),
        36: Finding(Status.RESTORED, confirmed=False),
        37: parse_finding("O"),
    }
