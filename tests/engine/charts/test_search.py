"""Tests of search by chart."""

from dataclasses import replace

from matching.engine.charts import winid
from matching.engine.charts.notation import Notation
from matching.engine.charts.search import rank_charts, summarize_chart


def parse_chart(codes):
    return winid.parse_record(codes, Notation.FDI)


def compute_scores(pm, *am):
    charts = [(subject, summarize_chart(parse_chart(codes))) for subject, codes in am]
    return {candidate.subject: candidate.score for candidate in rank_charts(parse_chart(pm), charts)}


def test_rare_finding_scores_higher_than_common_finding():
    impostors = [(str(number), "18 X 13 V") for number in range(200)]
    scores = compute_scores("18 X 13 X", *impostors, ("common", "18 X"), ("rare", "13 X"))
    assert next(iter(scores)) == "rare"
    assert scores["rare"] > scores["common"] + 2


def test_match_on_adjacent_tooth_ranks_above_distant_match():
    scores = compute_scores(
        "35 V 36 V 37 X 46 V", ("exact", "36 V 37 X"), ("adjacent", "36 X 37 V"), ("distant", "46 X 36 V 37 V")
    )
    assert list(scores) == ["exact", "adjacent", "distant"]


def test_added_treatment_scores_higher_than_reversed_treatment():
    scores = compute_scores("36 MO", ("reversed", "36 X"), ("treated", "36 V"))
    assert scores["treated"] > scores["reversed"] + 2


def test_charts_of_one_subject_are_merged_in_chronological_order():
    scores = compute_scores(
        "36 X 46 O", ("two_charts", "36 V 46 O"), ("one_chart", "36 X 46 O"), ("two_charts", "36 X")
    )
    assert scores["two_charts"] == scores["one_chart"]


def test_only_subjects_with_common_confirmed_tooth_are_ranked():
    assert list(compute_scores("36 X", ("disjoint", "11 X"), ("overlapping", "36 X"))) == ["overlapping"]
    proposed = {tooth: replace(finding, confirmed=False) for tooth, finding in parse_chart("36 X").items()}
    assert not list(rank_charts(proposed, [("overlapping", summarize_chart(parse_chart("36 X")))]))
    assert not list(rank_charts(parse_chart("36 X"), []))


def test_top_contributing_teeth_are_rare_concordant_findings():
    (candidate,) = rank_charts(
        parse_chart("11 V 36 X 46 /-C"), [("one", summarize_chart(parse_chart("11 V 36 X 46 /-C")))]
    )
    assert candidate.top_contributing_teeth == (46, 36)
